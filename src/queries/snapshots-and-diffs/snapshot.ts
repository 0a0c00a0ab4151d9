// The `snapshot` command: copies a running JVM, or rewrites an image as a snapshot.

import { existsSync } from 'node:fs';
import { vmOf } from '../../../agent/analysis/image.js';
import { badInput } from '../../../agent/base/errors.js';
import { type Capture, captureProcess } from '../../../agent/capture/capture.js';
import { onlyJvm } from '../../../agent/capture/process/jvm-list.js';
import { captureSeries } from '../../../agent/capture/series.js';
import { redactImage, whatStays } from '../../../agent/export/redact/redact.js';
import { writeSnapshot } from '../../../agent/export/snapshot/write-snapshot.js';
import { checkOutput } from '../../../agent/io/output-file.js';
import { OUTPUT_PARAMETERS, outputOf, PAUSE_PARAMETERS, parseSeconds, pauseOptions } from '../arguments.js';
import { type AnswerOf, defineQuery, sumOf } from '../query.js';
import { REDACT_PARAMETERS, redactOptions } from './redact.js';

const KINDS = {
  file: 'text',
  takenAt: 'text',
  bytes: 'bytes',
  pauseMs: 'count',
  attempts: 'count',
  trigger: 'text',
} as const;
const OF_A_PROCESS = {
  ...PAUSE_PARAMETERS,
  when: {
    type: 'string',
    merge: (conditions: string[]) => conditions.join(','),
    describe:
      "wait until this holds, or one of several: 'heap>80%', 'rss>90%', 'rss>4g', 'cpu>95%', 'threads>2000', 'fds>90%'",
  },
  sample: { type: 'string', describe: "seconds for which the threads' use of CPU is measured first (default 1)" },
  count: { type: 'count', describe: 'take a numbered series of this many' },
  every: { type: 'string', describe: 'seconds from one snapshot of the series to the next' },
} as const;

/** A condition tends to go on holding, and snapshots with no time between them would show nothing new. */
const SECONDS_BETWEEN_TRIGGERS = 5;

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

function seriesAnswer(captures: ReturnType<typeof captureSeries>): AnswerOf<typeof KINDS> {
  const rows = captures.map((capture) => ({ ...withRoundedPauses(capture) }));
  const pauses = {
    pauseMs: Math.max(...rows.map(({ pauseMs }) => pauseMs)),
    totalPauseMs: sumOf(rows, 'totalPauseMs'),
  };
  return {
    summary: { count: rows.length, bytes: sumOf(rows, 'bytes'), ...withRoundedPauses(pauses) },
    columns: ['file', 'takenAt', 'bytes', 'pauseMs', 'attempts', ...(rows[0].trigger ? (['trigger'] as const) : [])],
    rows,
  };
}

export const snapshot = defineQuery({
  name: 'snapshot',
  describe: 'copy a running JVM, or shrink a core, into a small self-contained core',
  example: '4242 -o before.core.gz --max-pause 500',
  target: { name: 'source', describe: 'the process id of a JVM, or an image (default: the only JVM in sight)' },
  mayLackTarget: true,
  parameters: {
    ...OUTPUT_PARAMETERS,
    ...OF_A_PROCESS,
    ...REDACT_PARAMETERS,
    full: { type: 'boolean', describe: 'keep the parts of the heap that hold no objects' },
  },
  kinds: KINDS,
  sizes: ['memoryLimit'],
  needs: 'vm',
  effects: ['writes files', 'pauses a process'],
  restsOn: 'copy',
  run(context, args): AnswerOf<typeof KINDS> {
    const { target, open, task } = context;
    const { output: path, count, every, sample, full, when } = args;
    const output = outputOf(context, args);
    const redact = redactOptions(args);
    const stillHas = redact && whatStays('snapshot', redact);
    if (target !== '' && !isProcess(target)) {
      const misplaced = Object.entries(args).find(([name, value]) => name in OF_A_PROCESS && value !== undefined);
      if (misplaced) throw badInput(`--${misplaced[0]} is for a running JVM, and ${target} is not a process id`);
      checkOutput(output, target);
      const vm = vmOf(open(target));
      const bytes = redact ? redactImage(vm, output, task, redact) : writeSnapshot(vm, output, task);
      const summary = { file: path, bytes, sourceBytes: vm.image.core.source.size, stillHas };
      return { summary, columns: [], rows: [] };
    }
    const options = {
      ...pauseOptions(args),
      full,
      redact,
      when: when?.split(/,|\s+or\s+/i),
      sampleSeconds: sample === undefined ? undefined : parseSeconds('sample', sample),
    };
    const pid = target === '' ? onlyJvm() : Number(target);
    if (count === undefined && every === undefined) {
      const capture = captureProcess(pid, output, task, options);
      return { summary: { file: path, pid, ...withRoundedPauses(capture), stillHas }, columns: [], rows: [] };
    }
    if (count === undefined || (every === undefined && when === undefined && count > 1))
      throw badInput('a series needs both --count N and --every SECONDS');
    const everySeconds = parseSeconds('every', every ?? `${count > 1 ? SECONDS_BETWEEN_TRIGGERS : 0}`);
    const answer = seriesAnswer(captureSeries(pid, output, task, { ...options, count, everySeconds }));
    return { ...answer, summary: { ...answer.summary, stillHas } };
  },
});
