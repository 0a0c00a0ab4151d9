// The page that `triage --html` writes.

import { type Outline, outlineOf } from '../../../agent/analysis/heap/paths/outline.js';
import { heapLimitOf, isDump } from '../../../agent/analysis/image.js';
import { footprintOf, type Sizes } from '../../../agent/analysis/memory/footprint.js';
import { findingRow } from '../../../agent/analysis/triage/wording.js';
import { hex } from '../../../agent/base/address.js';
import { forHint, ImageError } from '../../../agent/base/errors.js';
import { formatBytes, grouped, percent, plural } from '../../../agent/base/figures.js';
import { groupsOf } from '../../../agent/base/groups.js';
import type { Task } from '../../../agent/base/task.js';
import { cardMap, type MapCell } from '../inspector/drawings.js';
import type { Context, Query } from '../query.js';
import { histo } from '../the-heap/classes.js';
import { processQuery } from '../what-happened/process.js';
import type { ThreadRow } from '../what-happened/thread-rows.js';
import { threads } from '../what-happened/threads.js';
import { crashEvidence, type Evidence, evidenceOf, shortened, stackOfRow, type Table, tableOf } from './evidence.js';
import { type Content, Html, html } from './html.js';
import { SCRIPT, STYLE } from './report-assets.js';
import { factsOf, type Subject, titleOf } from './subject.js';
import { notCheckedLines, verdictOf } from './verdict.js';

const CARD_CELLS = 128 * 16;
const MOST_STACKS = 200;
const MOST_LINES = 60;
const PERCENT = 100;
const LARGEST_CLASSES = 15;
const SIZES = ['reserved', 'committed', 'resident'] as const;
const CARD_KEYS = {
  clean: 'old, clean',
  marked: 'old, marked',
  young: 'young',
  none: 'blank: free or not committed',
} as const;
const ABOUT_CARDS: readonly string[] = ['card-hot-spot', 'young-pauses'];

const widthOf = (part: number, whole: number): Html => html`style="width:${((PERCENT * part) / whole).toFixed(3)}%"`;

function table({ columns, rows }: Table): Html {
  const side = (index: number): string => (columns[index].isNumeric ? 'number' : 'words');
  const heading = columns.map(({ name }, index) => html`<th class="${side(index)}">${name}</th>`);
  const lines = rows.map(
    (cells) => html`<tr>${cells.map((cell, index) => html`<td class="${side(index)}">${cell}</td>`)}</tr>`,
  );
  return html`<div class="scrolls"><table><tr>${heading}</tr>${lines}</table></div>`;
}

const preformatted = (lines: readonly string[]): Html => html`<pre>${lines.map((line) => html`${line}\n`)}</pre>`;

const evidence = ({ title, lines = [], table: rows }: Evidence): Html =>
  html`<h3>${title}</h3>${rows ? table(rows) : preformatted(lines)}`;

function findings(context: Context, { result, names, paths }: Subject, withContents: boolean): Content {
  const { findings: all, checked, notChecked } = result;
  return [
    all.map((each) => {
      const { severity, finding, next } = findingRow(each, names, withContents);
      const pieces = evidenceOf(context, paths.at(-2), each).map(evidence);
      const below =
        pieces.length > 0 &&
        html`<details class="evidence" ${severity !== 'low' && 'open'}><summary>Evidence</summary>${pieces}</details>`;
      return html`<div class="finding ${severity}"><b>${severity}</b><div><p>${finding}</p>${below}<code>${next}</code></div></div>`;
    }),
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
    return html`<div class="part" ${widthOf(bytes, parentBytes)}><button title="${title}" tabindex="${address === undefined ? 0 : -1}">${name} &middot; ${formatBytes(bytes)}</button><div class="parts">${below}</div></div>`;
  };
  return html`<p class="faint">Each part alone keeps alive those below it. Click one to zoom in, and one above it to zoom out. The arrow keys move among them, Enter zooms in, and Escape out.</p><div id="picture">${part(whole, whole.bytes)}</div><p id="pointed"></p>`;
}

function memory({ vm, task }: Context): Content {
  const { categories, isEstimated } = footprintOf(vm, task);
  const sizes = (row: Sizes): Html[] =>
    SIZES.map((key) => html`<td class="number ${key}">${formatBytes(row[key])}</td>`);
  const largest = Math.max(1, ...categories.map(({ resident }) => resident));
  const rows = categories.map(
    (row) =>
      html`<tr><td>${row.category}</td>${sizes(row)}<td><div class="bar" ${widthOf(row.resident, largest)}></div></td></tr>`,
  );
  const [reserved, committed, resident] = SIZES.map((key) => categories.reduce((sum, row) => sum + row[key], 0));
  const limits = [
    ['The heap is limited to', forHint(() => heapLimitOf(vm))],
    ['The container is limited to', vm.image.snapshot?.capture?.memoryLimit],
  ] as const;
  return html`<table class="sizes"><tr><th>Category</th>${SIZES.map((key) => html`<th class="number ${key}">${key}</th>`)}<th></th></tr>${rows}<tr class="total"><td>total</td>${sizes({ reserved, committed, resident })}<td></td></tr></table>
<p class="faint">${limits.map(([words, bytes]) => bytes && `${words} ${formatBytes(bytes)}. `)}${isEstimated && 'A core does not record what was resident, so that is estimated.'}</p>`;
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
  const keys = Object.entries(CARD_KEYS).map(
    ([kind, meaning]) => html` <span class="legend"><span class="key ${kind}"></span>${meaning}</span>`,
  );
  return html`<p class="faint">A square is ${formatBytes(cardsPerCell * cardSize)} of the heap, in address order.${keys}</p><div class="cards">${cells.map(cardCell)}</div>`;
}

function stacks(context: Context): Content {
  const { summary, rows } = threads.run(context, { group: true });
  // A thread that joins another is only waiting for its end.
  const isHeldUp = ({ blockedBy, waitsFor }: ThreadRow): boolean =>
    blockedBy !== undefined && waitsFor?.kind !== 'join';
  const urgency = (row: ThreadRow): number => Number(Boolean(row.deadlocked)) + Number(isHeldUp(row));
  const crashed = crashEvidence(context);
  const groups = ([...rows] as ThreadRow[])
    .filter(({ name, count = 1 }) => count > 1 || name !== crashed[0]?.title)
    .sort((a, b) => urgency(b) - urgency(a));
  const stack = (row: ThreadRow): Html => {
    const { name, count = 1, state, blockedBy, deadlocked, top } = row;
    const verb = isHeldUp(row) ? 'blocked by' : 'waits for the end of';
    const wait =
      blockedBy !== undefined &&
      html` <span class="${urgency(row) > 0 ? 'warning' : 'faint'}">${deadlocked ? 'deadlocked with' : verb} "${blockedBy}"</span>`;
    return html`<details class="stack" ${deadlocked && 'open'}><summary><b>${name}</b>${count > 1 && ` and ${grouped(count - 1)} more`} ${state}${wait} <span class="faint">${top}</span></summary>${preformatted(shortened(stackOfRow(row), MOST_LINES))}</details>`;
  };
  const cut = groups.length > MOST_STACKS && `; the first ${MOST_STACKS} are shown`;
  return [
    html`<p class="faint">${plural(summary.threads, 'thread')} have ${plural(groups.length + crashed.length, 'stack')}${cut}.</p>`,
    html`<p><input id="search" type="search" placeholder="Search the stacks" aria-label="Search the stacks"> <span id="found" class="faint" role="status"></span></p>`,
    crashed.map(
      ({ title, lines = [] }) =>
        html`<details class="stack" open><summary><b>${title}</b> <span class="warning">crashed</span></summary>${preformatted(shortened(lines, 2 * MOST_LINES))}</details>`,
    ),
    groups.slice(0, MOST_STACKS).map(stack),
  ];
}

/** `shown` gets the names of the sections that have any rows. */
function settings(context: Context, shown: string[]): Content {
  const { rows } = processQuery.run(context, {
    only: isDump(context.image) ? ['properties'] : ['arguments', 'properties', 'environment'],
  });
  return groupsOf(rows, ({ section }) => section).map(([section, own]) => {
    shown.push(`${section}`);
    return html`<details><summary>${section}</summary><table>${own.map(({ name, value }) => html`<tr><td>${name}</td><td>${value}</td></tr>`)}</table></details>`;
  });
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
export function reportPage(context: Context, subject: Subject, withContents: boolean): string {
  const { image, task } = context;
  const { result } = subject;
  const cardPart = !isDump(image) && { 'Card map': () => cardPicture(context) };
  const isAboutCards = result.findings.some(({ kind, severity }) => ABOUT_CARDS.includes(kind) && severity !== 'low');
  const contents = ['string contents'];
  const parts: Record<string, () => Content> = {
    Findings: () => findings(context, subject, withContents),
    ...(isAboutCards && cardPart),
    Threads: () => stacks(context),
    'What retains the heap': () => heapPicture(context),
    'The largest classes': () => table(tableOf(histo as Query, context, {}, LARGEST_CLASSES)),
    ...(!isDump(image) && { Footprint: () => memory(context) }),
    ...(withContents && { Process: () => settings(context, contents) }),
    ...cardPart,
  };
  const sections = Object.entries(parts).map(
    ([title, draw], index) => html`<h2 id="part${index}">${title}</h2>${orReason(title, draw, task)}\n`,
  );
  const links = Object.keys(parts).map((title, index) => html`<a href="#part${index}">${title}</a> `);
  const title = titleOf(subject);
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
<p>${verdictOf(result, problems.length > 0)} <span class="faint">${factsOf(context, subject)}</span></p>
${problems.map(({ kind, message }) => html`<p class="warning">Partial (${kind}): ${message}</p>`)}
<nav>${links}</nav>
${sections}
<p class="faint">Made by coldspot. ${withContents ? `Beside names, it has ${contents.join(', ')}.` : 'It has the names of classes, fields, threads, files and peers, and no string contents, arguments, properties or environment.'}</p>
<script>${new Html(SCRIPT)}</script>
</html>
`.markup;
}
