import { badInput, type ImageError, probe } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import type { OutputOptions } from '../../io/output-file.js';
import { checkOutput, checkRoom, isGzipName, writeFailure } from '../../io/output-file.js';
import { Spool } from '../../io/spool.js';
import { Aftermath } from '../../process/live/aftermath.js';
import { memoryLimitOf } from '../../process/live/control-group.js';
import { LiveProcess } from '../../process/live/live-process.js';
import { waitUntil } from '../../process/live/proc-status.js';
import { Stopper } from '../../process/live/stopper.js';
import type { Copied } from './attempt.js';
import { MOST_ATTEMPTS, TORN } from './attempt.js';
import { bytesToCopy } from './copy.js';
import { addFramePointers } from './frame-pointers.js';
import { LiveJvm } from './live-jvm.js';
import { planPieces } from './pieces.js';
import { copyRunning } from './running-copy.js';
import { copyStopped } from './stopped-copy.js';
import { fullSymbolTables, writeWithExtras } from './write-snapshot.js';

export interface CaptureOptions {
  /** Fail, and write nothing, rather than keep the JVM stopped for longer. */
  readonly maxPauseMs?: number;
  /** Copy the JVM while it runs. */
  readonly noStop?: boolean;
  /** Keep the parts of the heap that hold no objects. */
  readonly full?: boolean;
}

export interface Capture {
  readonly bytes: number;
  /** The longest time for which the process was stopped. */
  readonly pauseMs: number;
  readonly totalPauseMs: number;
  readonly attempts: number;
  /** In ISO 8601. */
  readonly takenAt: string;
}

const FIRST_RETRY_MS = 10;
/** A heap grows while its room is prepared. */
const GROWTH = { factor: 1.05, bytes: 1 << 23 } as const;
/** Of a typical heap. */
const GZIP_SHARE = 0.25;

const endedEarly = ({ pid }: LiveProcess): ImageError =>
  badInput(`process ${pid} ended before it was copied, so nothing was written`);

/** Takes one snapshot of a JVM. */
class Capturer {
  private readonly spool: Spool;
  private attempts = 0;

  constructor(
    private readonly jvm: LiveJvm,
    private readonly stopper: Stopper | undefined,
    private readonly output: OutputOptions,
    private readonly isFull: boolean,
    private readonly task: Task,
  ) {
    this.spool = new Spool(output.path, jvm.target.memory.pageSize);
  }

  run(): Capture {
    const { jvm, task } = this;
    const { core, takenAt, wasRunning, flaw } = this.copyAndSettle();
    if (flaw) task.report(flaw);
    const { target } = jvm;
    // The copy is whole even if the process ends now.
    const residentSizes = probe(() => target.residentSizes()) ?? [];
    const capture = { takenAt, wasRunning, residentSizes, memoryLimit: memoryLimitOf(target.pid) };
    const vm = jvm.open(core);
    try {
      addFramePointers(vm.image);
      const extras = { capture, symbols: fullSymbolTables(vm), problems: flaw?.kind === TORN ? [flaw] : [] };
      const bytes = writeWithExtras(vm, extras, this.output, task);
      if (target.hasEnded)
        task.report({
          kind: 'process-ended',
          message: `process ${target.pid} ended after it was copied; the snapshot is whole`,
        });
      const pauses = this.stopper?.pauses ?? [];
      const totalPauseMs = pauses.reduce((sum, pause) => sum + pause, 0);
      const { attempts } = this;
      return {
        bytes,
        pauseMs: Math.max(0, ...pauses),
        totalPauseMs,
        attempts,
        takenAt: new Date(takenAt).toISOString(),
      };
    } finally {
      vm.close();
    }
  }

  close(): void {
    this.spool.close();
  }

  /** What a stop did to the JVM's parents or terminal is said even if the copy fails. */
  private copyAndSettle(): Copied {
    const aftermath = new Aftermath(this.jvm.target);
    const troubles = (): string[] => (this.stopper?.pauses.length ? aftermath.settle() : []);
    let copied: Copied;
    try {
      copied = this.copy();
    } catch (error) {
      const more = troubles();
      if (error instanceof Error) error.message = [error.message, ...more].join('. Also, ');
      throw error;
    }
    for (const message of troubles()) this.task.report({ kind: 'left-stopped', message });

    return copied;
  }

  private copy(): Copied {
    const { jvm, spool, stopper, isFull } = this;
    for (;;) {
      const attempt = { jvm, spool, isFull, number: ++this.attempts };
      const isLast = attempt.number === MOST_ATTEMPTS;
      this.prepareRoom();
      const { collections } = jvm;
      const copied = stopper ? copyStopped(attempt, stopper) : copyRunning(attempt);
      // The memory of a process that has ended reads as nothing, which would pass for guard pages.
      if (jvm.target.hasEnded) throw endedEarly(jvm.target);
      if (copied && (isLast || !copied.flaw)) return copied;
      // The best time for a running copy is just after a collection.
      const waitMs = FIRST_RETRY_MS * 2 ** (attempt.number - 1);
      waitUntil(() => !stopper && jvm.collections !== collections, waitMs);
    }
  }

  /** It also runs the code that plans a copy, which is then compiled by the time of the pause. */
  private prepareRoom(): void {
    const { jvm, spool, output, task } = this;
    const view = jvm.view();
    const bytes = bytesToCopy(planPieces(jvm.target.memory, view.mappings, jvm.choose(view, this.isFull)));
    const room = GROWTH.factor * bytes + GROWTH.bytes;
    const outputBytes = isGzipName(output.path) ? GZIP_SHARE * bytes : bytes;
    checkRoom(output, Math.max(0, room - spool.preparedBytes) + outputBytes);
    spool.prepare(room, (done, total) => task.progress('Preparing room for the copy', done, total));
  }
}

/** Copies a JVM's memory, stopping it for as short a time as can be, and then writes a snapshot of it. */
export function captureProcess(pid: number, output: OutputOptions, task: Task, options: CaptureOptions = {}): Capture {
  checkOutput(output);
  const target = new LiveProcess(pid);
  try {
    return captureTarget(target, output, task, options);
  } finally {
    target.close();
  }
}

export function captureTarget(
  target: LiveProcess,
  output: OutputOptions,
  task: Task,
  options: CaptureOptions,
): Capture {
  const resources: { close(): void }[] = [];
  const owned = <T extends { close(): void }>(resource: T): T => {
    resources.unshift(resource);
    return resource;
  };
  try {
    const jvm = owned(new LiveJvm(target));
    const stopper = options.noStop ? undefined : owned(new Stopper(target, options.maxPauseMs));
    return owned(new Capturer(jvm, stopper, output, options.full ?? false, task)).run();
  } catch (error) {
    if (target.hasEnded) throw endedEarly(target);
    throw writeFailure(output.path, error);
  } finally {
    for (const resource of resources) resource.close();
  }
}
