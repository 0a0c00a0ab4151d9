// `triage --pid`: takes a snapshot of a running JVM and, unless that shows what is wrong, a second one to compare with it.

import { closeSync, fstatSync, readSync } from 'node:fs';
import { type Triage, type TriageOptions, triage } from '../../../agent/analysis/triage/triage.js';
import { badInput, ImageError } from '../../../agent/base/errors.js';
import { Task } from '../../../agent/base/task.js';
import { type Capture, type CaptureOptions, captureTarget } from '../../../agent/capture/capture.js';
import { onlyJvm } from '../../../agent/capture/process/jvm-list.js';
import { LiveProcess } from '../../../agent/capture/process/live-process.js';
import { openTemporary, temporaryFolder } from '../../../agent/capture/room.js';
import { suffixedPath } from '../../../agent/capture/series.js';
import { checkOutput, type OutputOptions } from '../../../agent/io/output-file.js';
import { pathOfDescriptor } from '../../../agent/io/scratch.js';
import { writeOutput } from '../../../agent/io/write-output.js';
import type { Context } from '../query.js';

export const SECONDS_BETWEEN = 5;
const PIECE_SIZE = 1 << 20;
const STREAM_GZIP = { gzip: { level: 1 } } as const;

export interface LiveOptions extends CaptureOptions, Pick<TriageOptions, 'stage'> {
  /** Where the first snapshot is kept. Without it none is. */
  readonly output?: OutputOptions;
  /** From the first snapshot to the second. With 0 there is no second. */
  readonly everySeconds: number;
}

/** `path` opens it for as long as this command runs. `name` is its file, or the file that -o could have made. */
type Snapshot = Capture & { readonly path: string; readonly name: string };

export interface LiveTriage {
  readonly pid: number;
  readonly result: Triage;
  readonly snapshots: readonly Snapshot[];
}

export function parsePid(text: string): number {
  if (text === '') return onlyJvm();
  if (/^\d+$/.test(text.trim())) return Number(text);
  throw badInput(`--pid takes a process id, and "${text}" is not one; "coldspot ps" lists the JVMs`);
}

function stream(fd: number, output: OutputOptions): void {
  const piece = Buffer.allocUnsafe(PIECE_SIZE);
  writeOutput(output, STREAM_GZIP, (sink) => {
    for (let done = 0, { size } = fstatSync(fd); done < size; ) {
      const count = readSync(fd, piece, 0, piece.length, done);
      sink(piece.subarray(0, count));
      done += count;
    }
  });
}

class Examination {
  private readonly temporaries: number[] = [];
  private readonly target: LiveProcess;

  constructor(
    private readonly context: Context,
    private readonly pid: number,
    private readonly options: LiveOptions,
  ) {
    this.target = new LiveProcess(pid);
  }

  run(firstName: string, laterName: string | undefined): LiveTriage {
    const { pid, target, options } = this;
    const { open, task } = this.context;
    const first = this.take(firstName);
    const firstLook = new Task(task.progress);
    const result = triage(open(first.path), firstLook, options);
    if (laterName !== undefined && !result.findings.some(({ severity }) => severity === 'high')) {
      const waitMs = Date.parse(first.takenAt) + 1000 * options.everySeconds - Date.now();
      target.letRun(waitMs, (done, total) => task.progress('Waiting to see what changes', done, total));
      const later = this.takeIfPossible(laterName);
      if (later)
        return {
          pid,
          result: triage(open(later.path), task, { ...options, earlier: open(first.path) }),
          snapshots: [first, later],
        };
    }
    task.absorb(firstLook);
    return { pid, result, snapshots: [first] };
  }

  /** The images stay open, through descriptors of their own. */
  close(): void {
    for (const fd of this.temporaries) closeSync(fd);
    this.target.close();
  }

  /** Unless it is for a file, the snapshot has no name and no index, so that not even a kill leaves anything behind. */
  private take(name: string): Snapshot {
    const { target, options } = this;
    const { open, task } = this.context;
    const { output } = options;
    if (output && output.fd === undefined)
      return { ...captureTarget(target, { ...output, path: name }, task, options), path: name, name };
    const fd = openTemporary(temporaryFolder());
    this.temporaries.push(fd);
    const capture = captureTarget(target, { path: 'the snapshot', fd }, task, options);
    if (output) stream(fd, output);
    open(pathOfDescriptor(fd), { index: false });
    return { ...capture, path: pathOfDescriptor(fd), name };
  }

  private takeIfPossible(name: string): Snapshot | undefined {
    try {
      return this.take(name);
    } catch (error) {
      if (!(error instanceof ImageError)) throw error;
      this.context.task.report({
        kind: 'series-cut',
        message: `what grows was not checked. For a second snapshot, ${error.message}`,
      });
      return undefined;
    }
  }
}

export function triageProcess(context: Context, pid: number, options: LiveOptions): LiveTriage {
  const { output, everySeconds } = options;
  const isStreamed = output?.fd !== undefined;
  const firstName = output && !isStreamed ? output.path : `jvm-${pid}.core`;
  // Standard output takes only one file.
  const laterName = everySeconds > 0 && !isStreamed ? suffixedPath(firstName, 'later') : undefined;
  if (output) checkOutput(output);
  if (output && laterName) checkOutput({ ...output, path: laterName });
  const examination = new Examination(context, pid, options);
  try {
    return examination.run(firstName, laterName);
  } finally {
    examination.close();
  }
}

/** Says what was done to the JVM, and where the snapshots are. */
export function liveLines({ pid, snapshots }: LiveTriage, { output }: LiveOptions): string[] {
  const names = snapshots.map(({ name }) => name);
  const pauses = snapshots.map(({ totalPauseMs }) => Math.ceil(totalPauseMs));
  const paused = pauses.some(Boolean) ? `paused for ${pauses.join(' and ')} ms` : 'not paused';
  if (!output) return [`Process ${pid} was ${paused}. Nothing was kept; -o ${names[0]} would.`];
  return [`Process ${pid} was ${paused}. Kept: ${output.fd === undefined ? names.join(' and ') : output.path}.`];
}
