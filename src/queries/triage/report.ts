// The page that `triage --html` writes.

import { basename } from 'node:path';
import { dumpRelease } from '../../../agent/analysis/dump-facts.js';
import { type Outline, outlineOf } from '../../../agent/analysis/heap/paths/outline.js';
import { isDump, takenAtOf } from '../../../agent/analysis/image.js';
import { footprintOf } from '../../../agent/analysis/memory/footprint.js';
import type { Triage } from '../../../agent/analysis/triage/triage.js';
import { findingRow } from '../../../agent/analysis/triage/wording.js';
import { hex } from '../../../agent/base/address.js';
import { forHint, ImageError } from '../../../agent/base/errors.js';
import { formatBytes, grouped, percent, plural } from '../../../agent/base/figures.js';
import { groupsOf } from '../../../agent/base/groups.js';
import type { Task } from '../../../agent/base/task.js';
import { collectorOf } from '../../../agent/hotspot/runtime/layout.js';
import { releaseSummary } from '../../../agent/typedb/layout.js';
import { cardMap, type MapCell } from '../inspector/drawings.js';
import type { Context } from '../query.js';
import { processQuery } from '../what-happened/process.js';
import { type ThreadRow, threadLines } from '../what-happened/thread-rows.js';
import { threads } from '../what-happened/threads.js';
import { type Content, Html, html } from './html.js';
import { SCRIPT, STYLE } from './report-assets.js';
import { notCheckedLines, verdictOf } from './verdict.js';

const CARD_CELLS = 128 * 16;
const MOST_STACKS = 60;
const MOST_LINES = 60;
const PERCENT = 100;

const widthOf = (part: number, whole: number): Html => html`style="width:${((PERCENT * part) / whole).toFixed(3)}%"`;

function findings(
  { findings: all, checked, notChecked }: Triage,
  images: readonly string[],
  withContents: boolean,
): Content {
  const rows = all.map((each) => findingRow(each, images, withContents));
  return [
    rows.map(
      ({ severity, finding, next }) =>
        html`<div class="finding ${severity}"><b>${severity}</b><div><p>${finding}</p><code>${next}</code></div></div>`,
    ),
    [`Checked: ${checked.join(', ')}.`, ...notCheckedLines(notChecked)].map(
      (line) => html`<p class="faint">${line}</p>`,
    ),
  ];
}

function heapPicture({ heap, task }: Context): Content {
  const whole = outlineOf(heap, task);
  const part = ({ name, bytes, address, children }: Outline, parentBytes: number): Html => {
    const title = `${name} retains ${formatBytes(bytes)}, ${percent(bytes, whole.bytes)}${address === undefined ? '' : `, at ${hex(address)}`}`;
    const below = children.map((child) => part(child, bytes));
    return html`<div class="part" ${widthOf(bytes, parentBytes)}><button title="${title}">${name} &middot; ${formatBytes(bytes)}</button><div class="parts">${below}</div></div>`;
  };
  return html`<p class="faint">Each part alone keeps alive those below it. Click one to zoom in, and one above it to zoom out.</p><div id="picture">${part(whole, whole.bytes)}</div><p id="pointed"></p>`;
}

function memory({ vm, task }: Context): Content {
  const { categories, isEstimated } = footprintOf(vm, task);
  const rows = categories.map(({ category, resident, committed, reserved }) => {
    const sizes = [reserved, committed, resident].map((bytes) => html`<td>${formatBytes(bytes)}</td>`);
    return html`<tr><td>${category}</td>${sizes}<td><div class="bar" ${widthOf(resident, categories[0].resident)}></div></td></tr>`;
  });
  return html`<table class="sizes"><tr><th>Category</th><th>Reserved</th><th>Committed</th><th>Resident${isEstimated && ' (estimated)'}</th></tr>${rows}</table>`;
}

function cardCell({ cards, marked, young, isOld, space }: MapCell): Html {
  if (cards === 0) return html`<i class="none"></i>`;
  // Collectors ignore marks outside the old generation, so those are not drawn as hot.
  if (!isOld)
    return young > 0 || space !== 'free' ? html`<i class="young" title="${space}"></i>` : html`<i class="none"></i>`;
  if (marked === 0) return html`<i></i>`;
  return html`<i class="marked" style="opacity:${(0.4 + (0.6 * marked) / cards).toFixed(2)}" title="${marked} of ${cards} cards"></i>`;
}

function cardPicture(context: Context): Content {
  const { cells, cardsPerCell, cardSize } = cardMap.run(context, { cells: CARD_CELLS }).summary;
  const keys = html`<span class="key"></span>old, clean<span class="key marked"></span>old, marked<span class="key young"></span>young`;
  return html`<p class="faint">A square is ${formatBytes(cardsPerCell * cardSize)} of the heap, in address order.${keys}</p><div class="cards">${cells.map(cardCell)}</div>`;
}

function stacks(context: Context): Content {
  const { summary, rows } = threads.run(context, { group: true });
  const urgency = ({ deadlocked, blockedBy }: ThreadRow): number =>
    Number(Boolean(deadlocked)) + Number(blockedBy !== undefined);
  const groups = ([...rows] as ThreadRow[]).sort((a, b) => urgency(b) - urgency(a));
  const stack = (row: ThreadRow): Html => {
    const { name, count = 1, state, blockedBy, deadlocked, top } = row;
    const lines = [...threadLines(row)].filter(Boolean);
    const shown = [...lines.slice(0, MOST_LINES), ...(lines.length > MOST_LINES ? ['...'] : [])].map(
      (line) => html`${line.replace('\t', '    ')}\n`,
    );
    const wait =
      blockedBy !== undefined &&
      html` <span class="warning">${deadlocked ? 'deadlocked with' : 'blocked by'} "${blockedBy}"</span>`;
    return html`<details ${deadlocked && 'open'}><summary><b>${name}</b>${count > 1 && ` and ${grouped(count - 1)} more`} ${state}${wait} <span class="faint">${top}</span></summary><pre>${shown}</pre></details>`;
  };
  const cut = groups.length > MOST_STACKS && `; the first ${MOST_STACKS} are shown`;
  return [
    html`<p class="faint">${plural(summary.threads, 'thread')} have ${plural(groups.length, 'stack')}${cut}.</p>`,
    groups.slice(0, MOST_STACKS).map(stack),
  ];
}

function settings(context: Context): Content {
  const { rows } = processQuery.run(context, {
    only: isDump(context.image) ? ['properties'] : ['arguments', 'properties', 'environment'],
  });
  return groupsOf(rows, ({ section }) => section).map(
    ([section, own]) =>
      html`<details><summary>${section}</summary><table>${own.map(({ name, value }) => html`<tr><td>${name}</td><td>${value}</td></tr>`)}</table></details>`,
  );
}

/** A part that cannot be read says so in its place. */
function orReason(title: string, draw: () => Content, task: Task): Content {
  try {
    return draw();
  } catch (error) {
    if (!(error instanceof ImageError)) throw error;
    if (error.kind !== 'unsupported') task.recover(`the report's part "${title}"`, error);
    return html`<p class="faint">Not shown: ${error.message}.</p>`;
  }
}

/** Unless contents are asked for, the page has names from the image, but no text of its strings. */
export function reportPage(context: Context, result: Triage, images: readonly string[], withContents: boolean): string {
  const { image, task } = context;
  const parts: Record<string, () => Content> = {
    Findings: () => findings(result, images, withContents),
    'What retains the heap': () => heapPicture(context),
    ...(!isDump(image) && { Footprint: () => memory(context), 'Card map': () => cardPicture(context) }),
    Threads: () => stacks(context),
    ...(withContents && { Process: () => settings(context) }),
  };
  const sections = Object.entries(parts).map(
    ([title, draw], index) => html`<h2 id="part${index}">${title}</h2>${orReason(title, draw, task)}\n`,
  );
  const links = Object.keys(parts).map((title, index) => html`<a href="#part${index}">${title}</a> `);
  const takenAt = takenAtOf(image);
  const facts = [
    ...(isDump(image)
      ? [`JDK ${dumpRelease(image).release}`, 'heap dump']
      : [
          forHint(() => `JDK ${releaseSummary(image).release}`),
          forHint(() => collectorOf(image).name),
          `process ${image.image.core.pid}`,
        ]),
    takenAt && `taken at ${new Date(takenAt).toJSON()}`,
  ];
  const title = images.map((path) => basename(path)).join(' → ');
  const { problems } = task;
  const digest = process.getBuiltinModule('node:crypto').createHash('sha256').update(SCRIPT).digest('base64');
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${digest}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>coldspot: ${title}</title>
<style>${new Html(STYLE)}</style>
<h1>${title}</h1>
<p>${verdictOf(result, problems.length > 0)} <span class="faint">${facts.filter(Boolean).join(' · ')}</span></p>
${problems.map(({ kind, message }) => html`<p class="warning">Partial (${kind}): ${message}</p>`)}
<nav>${links}</nav>
${sections}
<p class="faint">Made by coldspot. ${withContents ? 'It has' : 'It has the names of classes, fields and threads, and no'} string contents, arguments, properties ${withContents ? 'and' : 'or'} environment.</p>
<script>${new Html(SCRIPT)}</script>
</html>
`.markup;
}
