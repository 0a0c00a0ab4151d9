// The `triage` command: what is wrong with this JVM, gravest first.

import { resolve } from 'node:path';
import type { Stage } from '../../../agent/analysis/triage/rule.js';
import { type Triage, triage } from '../../../agent/analysis/triage/triage.js';
import { findingRow } from '../../../agent/analysis/triage/wording.js';
import { badInput } from '../../../agent/base/errors.js';
import type { Task } from '../../../agent/base/task.js';
import { checkOutput } from '../../../agent/io/output-file.js';
import { writeOutput } from '../../../agent/io/write-output.js';
import { OUTPUT_PARAMETERS, outputOf, PAUSE_PARAMETERS, parseSeconds, pauseOptions } from '../arguments.js';
import type { Row } from '../columns.js';
import { type Context, defineQuery, type Summary } from '../query.js';
import { checkOrder } from '../snapshots-and-diffs/diff.js';
import { type LiveOptions, liveLines, parsePid, SECONDS_BETWEEN, triageProcess } from './first-minute.js';
import { reportPage } from './report.js';
import type { Subject } from './subject.js';
import { ticketLines } from './ticket.js';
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

const OF_A_PROCESS = {
  ...PAUSE_PARAMETERS,
  output: {
    ...OUTPUT_PARAMETERS.output,
    required: false,
    effect: 'writes files',
    describe: 'with --pid: keep the snapshot in this file, or - for standard output',
  },
  gzip: OUTPUT_PARAMETERS.gzip,
  every: {
    type: 'string',
    isForShell: true,
    describe: `with --pid: seconds to the second snapshot, or 0 for none (default ${SECONDS_BETWEEN})`,
  },
} as const;

/** What was examined, and what that adds to the answer. */
interface Examined extends Subject {
  readonly summary?: Summary;
  readonly lines?: readonly string[];
}

function ofImages({ open, task }: Context, paths: readonly string[], stage: Stage | undefined): Examined {
  const images = paths.map((path) => open(path));
  checkOrder(paths, images);
  const result = triage(images[images.length - 1], task, { earlier: images.at(-2), stage });
  return { result, paths, names: paths };
}

function ofProcess(context: Context, pid: number, options: LiveOptions): Examined {
  const live = triageProcess(context, pid, options);
  const { result, snapshots } = live;
  const isKept = options.output !== undefined && options.output.fd === undefined;
  const facts = snapshots.map(({ name, takenAt, pauseMs }) => ({
    file: isKept ? name : null,
    takenAt,
    pauseMs: Math.ceil(pauseMs),
  }));
  return {
    result,
    paths: snapshots.map(({ path }) => path),
    names: snapshots.map(({ name }) => name),
    summary: { pid, snapshots: facts },
    lines: liveLines(live, options),
  };
}

export const triageQuery = defineQuery({
  name: 'triage',
  describe: 'look at everything, and say what is wrong, gravest first; with a later image, also what grew',
  example: 'core --html report.html',
  mayLackTarget: true,
  parameters: {
    later: {
      type: 'string',
      isImage: true,
      positional: true,
      describe: 'a later image of the same program, which is then the one examined',
    },
    quick: { type: 'boolean', describe: 'only what needs no walk of the heap' },
    all: { type: 'boolean', isForShell: true, describe: 'print more than a screenful, and what was checked' },
    html: {
      type: 'string',
      effect: 'writes files',
      describe: 'also write a report to this file, as one page that loads nothing',
    },
    'with-contents': {
      type: 'boolean',
      isForShell: true,
      describe: 'let the report or the Markdown have string contents, arguments, properties and the environment',
    },
    force: OUTPUT_PARAMETERS.force,
    pid: {
      type: 'string',
      mayBeBare: true,
      effect: 'pauses a process',
      describe: 'examine this running JVM, or the only one in sight, in place of an image',
    },
    ...OF_A_PROCESS,
  },
  kinds: FINDING_KINDS,
  needs: 'any',
  canHideContents: true,
  restsOn: 'paths',
  run(context, args) {
    const { later, quick, all = false, html, force, 'with-contents': withContents = false, pid, output, every } = args;
    const { task, target } = context;
    if ((target === '') === (pid === undefined))
      throw badInput('give either an image, or --pid PID for a running JVM; "coldspot ps" lists those');
    const misplaced = Object.entries(args).find(([name, value]) => name in OF_A_PROCESS && value !== undefined);
    if (misplaced && pid === undefined) throw badInput(`--${misplaced[0]} goes with --pid PID`);
    if (html === undefined && force && output === undefined) throw badInput('--force goes with --html FILE');
    if (html === undefined && withContents && !context.wantsWholeValues)
      throw badInput('--with-contents goes with --html FILE or --format markdown');
    if (html !== undefined && quick) throw badInput('the report needs a walk of the heap; leave out --quick');
    if (html !== undefined && output !== undefined && resolve(html) === resolve(output))
      throw badInput('--html and -o name the same file; give two names');
    const images = later === undefined ? [target] : [target, later];
    if (html !== undefined) for (const image of images) checkOutput({ path: html, force }, image);
    const stage = quick ? 'structures' : undefined;
    const { result, paths, names, ...more } =
      pid === undefined
        ? ofImages(context, images, stage)
        : ofProcess(context, parsePid(pid), {
            ...pauseOptions(args),
            stage,
            output: output === undefined ? undefined : outputOf(context, { ...args, output }),
            everySeconds: parseSeconds('every', every ?? `${SECONDS_BETWEEN}`),
          });
    const subject = { result, paths, names };
    const examined = context.withTarget(paths[paths.length - 1]);
    if (html !== undefined) {
      const page = reportPage(examined, subject, withContents);
      writeOutput({ path: html, force }, { gzip: { level: BEST_GZIP } }, (sink) => sink(Buffer.from(page)));
    }
    const summary = { ...triageSummary(result, task), html, ...more.summary };
    return {
      summary,
      columns: ['severity', 'kind', 'finding', 'next'],
      rows: result.findings.map((each) => findingRow(each, names, !context.hidesContents)),
      markdown: (rows) => ticketLines(examined, subject, [...rows].length, withContents),
      text: (rows) => [
        ...textOf(result, rows, all, verdictOf(result, task.problems.length > 0)),
        ...(more.lines ?? []),
        ...(html === undefined ? [] : [`The report is in ${html}.`]),
      ],
    };
  },
});
