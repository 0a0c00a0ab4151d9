// The `triage` command: what is wrong with this JVM, gravest first.

import { type Triage, triage } from '../../../agent/analysis/triage/triage.js';
import { findingRow } from '../../../agent/analysis/triage/wording.js';
import { badInput } from '../../../agent/base/errors.js';
import type { Task } from '../../../agent/base/task.js';
import { checkOutput } from '../../../agent/io/output-file.js';
import { writeOutput } from '../../../agent/io/write-output.js';
import { OUTPUT_PARAMETERS } from '../arguments.js';
import type { Row } from '../columns.js';
import { defineQuery, type Summary } from '../query.js';
import { checkOrder } from '../snapshots-and-diffs/diff.js';
import { reportPage } from './report.js';
import { notCheckedLines, verdictOf } from './verdict.js';

/** The text aims to fit a terminal of 24 lines by 80 columns, with room for the prompt. */
const SCREEN = { lines: 22, columns: 80 } as const;
const BEST_GZIP = 9;
const INDENT = ' '.repeat('medium  '.length);

const heightOf = (lines: readonly string[]): number =>
  lines.reduce((sum, line) => sum + Math.max(1, Math.ceil(line.length / SCREEN.columns)), 0);

function* textOf(result: Triage, rows: Iterable<Row>, showsAll: boolean, verdict: string): Generator<string> {
  const blocks = Array.from(rows, ({ severity, finding, next }) => [
    `${`${severity}`.padEnd(INDENT.length)}${finding}`,
    `${INDENT}${next}`,
  ]);
  const isClear = result.findings.every(({ severity }) => severity === 'low');
  const ending = [
    '',
    ...(isClear || showsAll || result.sameProcess === false ? [verdict] : []),
    ...(isClear || showsAll ? [`Checked: ${result.checked.join(', ') || 'nothing'}.`] : []),
    ...notCheckedLines(result.notChecked),
  ];
  let shown = blocks.length;
  const note = (): string[] =>
    shown < blocks.length ? [`... and ${blocks.length - shown} more; --all shows them`] : [];
  const lines = (): string[] => [
    ...blocks.slice(0, shown).flat(),
    ...note(),
    ...(ending.length > 1 ? ending.slice(shown > 0 ? 0 : 1) : []),
  ];
  while (!showsAll && shown > 1 && heightOf(lines()) > SCREEN.lines) shown--;
  yield* lines();
}

export const FINDING_KINDS = { severity: 'text', kind: 'text', finding: 'text', next: 'text' } as const;

export function triageSummary(result: Triage, task: Task): Summary {
  const { findings, checked, notChecked, sameProcess } = result;
  return {
    verdict: verdictOf(result, task.problems.length > 0),
    findings: findings.length,
    checked,
    notChecked,
    sameProcess,
  };
}

export const triageQuery = defineQuery({
  name: 'triage',
  describe: 'look at everything, and say what is wrong, gravest first; with a later image, also what grew',
  example: 'core --html report.html',
  parameters: {
    later: {
      type: 'string',
      positional: true,
      describe: 'a later image of the same program, which is then the one examined',
    },
    quick: { type: 'boolean', describe: 'only what needs no walk of the heap' },
    all: { type: 'boolean', describe: 'print more than a screenful, and what was checked' },
    html: {
      type: 'string',
      effect: 'writes files',
      describe: 'also write a report to this file, as one page that loads nothing',
    },
    'with-contents': {
      type: 'boolean',
      describe: 'let the report have string contents, arguments, properties and the environment',
    },
    force: OUTPUT_PARAMETERS.force,
  },
  kinds: FINDING_KINDS,
  needs: 'any',
  restsOn: 'paths',
  run(context, { later, quick, all = false, html, force, 'with-contents': withContents = false }) {
    const { task, target, open } = context;
    if (html === undefined && (withContents || force))
      throw badInput('--with-contents and --force go with --html FILE');
    if (html !== undefined && quick) throw badInput('the report needs a walk of the heap; leave out --quick');
    const images = later === undefined ? [target] : [target, later];
    if (html !== undefined) for (const image of images) checkOutput({ path: html, force }, image);
    checkOrder(images, images.map(open));
    const result = triage(open(later ?? target), task, {
      earlier: later === undefined ? undefined : context.image,
      stage: quick ? 'structures' : undefined,
    });
    if (html !== undefined) {
      const page = reportPage(context.withTarget(later ?? target), result, images, withContents);
      writeOutput({ path: html, force }, { gzip: { level: BEST_GZIP } }, (sink) => sink(Buffer.from(page)));
    }
    const summary = { ...triageSummary(result, task), html };
    return {
      summary,
      columns: ['severity', 'kind', 'finding', 'next'],
      rows: result.findings.map((each) => findingRow(each, images)),
      text: (rows) => [
        ...textOf(result, rows, all, verdictOf(result, task.problems.length > 0)),
        ...(html === undefined ? [] : [`The report is in ${html}.`]),
      ],
    };
  },
});
