// The `snapshot` command: copies a running JVM, or rewrites an image as a snapshot.

import { existsSync } from 'node:fs';
import { vmOf } from '../../../agent/analysis/image.js';
import { badInput } from '../../../agent/base/errors.js';
import { type Capture, captureProcess } from '../../../agent/capture/capture.js';
import { captureSeries } from '../../../agent/capture/series.js';
import { writeSnapshot } from '../../../agent/export/snapshot/write-snapshot.js';
import { checkOutput } from '../../../agent/io/output-file.js';
import { OUTPUT_PARAMETERS, outputOf } from '../arguments.js';
import { type AnswerOf, defineQuery, sumOf } from '../query.js';

const KINDS = { file: 'text', takenAt: 'text', bytes: 'bytes', pauseMs: 'count', attempts: 'count' } as const;
const OF_A_PROCESS = {
  'max-pause': { type: 'count', describe: 'fail and write nothing rather than stop the JVM for more milliseconds' },
  'no-stop': { type: 'boolean', describe: 'copy the JVM while it runs; answers from that image are approximate' },
  sample: { type: 'string', describe: "seconds for which the threads' use of CPU is measured first (default 1)" },
  count: { type: 'count', describe: 'take a numbered series of this many' },
  every: { type: 'string', describe: 'seconds from one snapshot of the series to the next' },
} as const;

const rounded = (milliseconds: number): number => Number(milliseconds.toFixed(1));
const withRoundedPauses = <T extends Pick<Capture, 'pauseMs' | 'totalPauseMs'>>(capture: T): T => ({
  ...capture,
  pauseMs: rounded(capture.pauseMs),
  totalPauseMs: rounded(capture.totalPauseMs),
});

function isProcess(target: string): boolean {
  if (!/^\d+$/.test(target)) return false;
  if (existsSync(target) && existsSync(`/proc/${target}`))
    throw badInput(
      `${target} is both a process and a file; write ./${target} for the file, or run from another folder`,
    );
  return !existsSync(target);
}

function parseSeconds(option: string, text: string): number {
  const seconds = /^(\d+\.?\d*|\.\d+) *s?$/i.exec(text.trim())?.[1];
  if (seconds === undefined) throw badInput(`--${option} takes seconds, such as 60 or 0.5, and "${text}" is not that`);
  return Number(seconds);
}

function seriesAnswer(captures: ReturnType<typeof captureSeries>): AnswerOf<typeof KINDS> {
  const rows = captures.map((capture) => ({ ...withRoundedPauses(capture) }));
  const pauses = {
    pauseMs: Math.max(...rows.map(({ pauseMs }) => pauseMs)),
    totalPauseMs: sumOf(rows, 'totalPauseMs'),
  };
  return {
    summary: { count: rows.length, bytes: sumOf(rows, 'bytes'), ...withRoundedPauses(pauses) },
    columns: ['file', 'takenAt', 'bytes', 'pauseMs', 'attempts'],
    rows,
  };
}

export const snapshot = defineQuery({
  name: 'snapshot',
  describe: 'copy a running JVM, or shrink a core, into a small self-contained core',
  example: '4242 -o before.core.gz --max-pause 500',
  target: { name: 'source', describe: 'the process id of a JVM, or an image' },
  parameters: {
    ...OUTPUT_PARAMETERS,
    ...OF_A_PROCESS,
    full: { type: 'boolean', describe: 'keep the parts of the heap that hold no objects' },
  },
  kinds: KINDS,
  needs: 'vm',
  effects: ['writes files', 'pauses a process'],
  restsOn: 'copy',
  run(context, args): AnswerOf<typeof KINDS> {
    const { target, open, task } = context;
    const { output: path, count, every, sample, full, 'max-pause': maxPauseMs, 'no-stop': noStop } = args;
    const output = outputOf(context, args);
    if (!isProcess(target)) {
      const misplaced = Object.entries(args).find(([name, value]) => name in OF_A_PROCESS && value !== undefined);
      if (misplaced) throw badInput(`--${misplaced[0]} is for a running JVM, and ${target} is not a process id`);
      checkOutput(output, target);
      const vm = vmOf(open(target));
      const summary = { file: path, bytes: writeSnapshot(vm, output, task), sourceBytes: vm.image.core.source.size };
      return { summary, columns: [], rows: [] };
    }
    if (maxPauseMs === 0 && !noStop) throw badInput('no copy fits in --max-pause 0; allow more, or use --no-stop');
    const options = {
      maxPauseMs,
      noStop,
      full,
      sampleSeconds: sample === undefined ? undefined : parseSeconds('sample', sample),
    };
    if (count === undefined && every === undefined) {
      const capture = captureProcess(Number(target), output, task, options);
      return { summary: { file: path, ...withRoundedPauses(capture) }, columns: [], rows: [] };
    }
    if (count === undefined || (every === undefined && count > 1))
      throw badInput('a series needs both --count N and --every SECONDS');
    const everySeconds = parseSeconds('every', every ?? '0');
    return seriesAnswer(captureSeries(Number(target), output, task, { ...options, count, everySeconds }));
  },
});
