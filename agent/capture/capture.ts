// Takes a snapshot of a running JVM: prepares room, measures its threads, copies its memory, and writes the file.

import { closeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { badInput, forHint, type ImageError } from '../base/errors.js';
import { Task } from '../base/task.js';
import { waitUntil } from '../base/waiting.js';
import { type RedactOptions, resolveName } from '../export/redact/policy.js';
import { writeRedactedSnapshot } from '../export/redact/redact-vm.js';
import { fullSymbolTables, writeWithExtras } from '../export/snapshot/write-snapshot.js';
import { encodeActivity } from '../formats/elf/activity-note.js';
import { classTable } from '../hotspot/oops/readers.js';
import { memoryLimitOf } from '../io/control-group.js';
import { checkOutput, createUnnamed, type OutputOptions, writeFailure } from '../io/output-file.js';
import { withMemoryGuard } from '../io/resources.js';
import { type Copied, MOST_ATTEMPTS, TORN } from './attempt.js';
import { type Condition, parseCondition } from './conditions/condition.js';
import { type Trigger, Watch } from './conditions/watch.js';
import { bytesToCopy } from './copy.js';
import { addFramePointers } from './frame-pointers.js';
import { LiveJvm } from './live-jvm.js';
import { sampleActivity } from './process/activity.js';
import { descriptorsOf } from './process/descriptors.js';
import { LiveProcess } from './process/live-process.js';
import { Stopper } from './process/stopper.js';
import { checkRoom, openTemporary, spoolFolder } from './room.js';
import { copyRunning } from './running-copy.js';
import { Spool } from './spool.js';
import { copyStopped, rehearse } from './stopped-copy.js';

export interface CaptureOptions {
  /** Fail, and write nothing, rather than keep the JVM stopped for longer. */
  readonly maxPauseMs?: number;
  /** Copy the JVM while it runs. */
  readonly noStop?: boolean;
  /** Keep the parts of the heap that hold no objects. */
  readonly full?: boolean;
  /** For how long the threads' use of CPU is measured before the pause. With 0, only their totals are recorded. */
  readonly sampleSeconds?: number;
  /** Write it redacted. The whole copy is only ever in a file that has no name. */
  readonly redact?: RedactOptions;
  /** Wait until one of these conditions holds, such as `heap>80%`. */
  readonly when?: readonly string[];
}

export interface Capture {
  readonly bytes: number;
  /** The longest time for which the process was stopped. */
  readonly pauseMs: number;
  readonly totalPauseMs: number;
  readonly attempts: number;
  /** In ISO 8601. */
  readonly takenAt: string;
  /** With `when`: the condition that held, and the value that met it. */
  readonly trigger?: string;
  /** What the snapshot lacks, and why. No answer about the JVM's memory depends on it. */
  readonly leftOut?: { readonly descriptors: string };
}

export const SAMPLE_SECONDS = 1;
const FIRST_RETRY_MS = 10;
const END_OF_PAUSE_MS = 200;
/** The spool is prepared a little larger than is needed now, since the heap grows until the pause. */
const GROWTH = { factor: 1.05, bytes: 1 << 23 } as const;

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
    private readonly options: CaptureOptions,
    private readonly task: Task,
    private readonly trigger: Trigger | undefined,
  ) {
    const { pid, memory } = jvm.target;
    this.spool = new Spool(spoolFolder(output), { pid, pageSize: memory.pageSize }, (growth, size) =>
      checkRoom(output, growth, size),
    );
  }

  run(): Capture {
    const { jvm, task, trigger } = this;
    const { sampleSeconds = trigger?.isUrgent ? 0 : SAMPLE_SECONDS } = this.options;
    // The container's files are gone once the JVM has been killed.
    const memoryLimit = memoryLimitOf(jvm.target.pid);
    // This comes before the CPU is measured. Inside the JVM's container, our own work would otherwise show as throttling of
    // the JVM.
    this.prepareRoom();
    if (this.stopper && !this.mayNotWait) rehearse(jvm, this.isFull);
    const sampled = sampleActivity(jvm.target, 1000 * sampleSeconds, (done, total) =>
      task.progress("Measuring the threads' use of CPU", done, total),
    );
    const { core, takenAt, wasRunning, flaw } = this.copy();
    const activity = { ...sampled, descriptors: descriptorsOf(jvm.target) };
    this.stopper?.close();
    this.spool.endCopying();
    if (flaw) task.report(flaw);
    const { target } = jvm;
    // The copy is whole even if the process ends now.
    const residentSizes = forHint(() => target.residentSizes()) ?? [];
    const capture = { takenAt, wasRunning, residentSizes, memoryLimit };
    const vm = jvm.open({ ...core, notes: [...core.notes, encodeActivity(activity)] });
    try {
      addFramePointers(vm.image);
      const extras = { capture, symbols: fullSymbolTables(vm), problems: flaw?.kind === TORN ? [flaw] : [] };
      const { redact } = this.options;
      const bytes = redact
        ? writeRedactedSnapshot(vm, this.output, task, redact, { extras, create: createUnnamed })
        : writeWithExtras(vm, extras, this.output, task, { create: createUnnamed });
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
        ...(trigger && { trigger: trigger.description }),
        ...(typeof activity.descriptors === 'string' && { leftOut: { descriptors: activity.descriptors } }),
      };
    } finally {
      vm.close();
    }
  }

  close(): void {
    this.spool.close();
  }

  private get isFull(): boolean {
    return this.options.full ?? false;
  }

  /** A JVM that is about to die is better served by an early pause than by a short one. */
  private get mayNotWait(): boolean {
    return this.trigger?.isUrgent === true && this.options.maxPauseMs === undefined;
  }

  private copy(): Copied {
    const { jvm, spool, stopper, isFull } = this;
    for (;;) {
      const attempt = { jvm, spool, isFull, number: ++this.attempts };
      const isLast = attempt.number === MOST_ATTEMPTS;
      this.prepareRoom();
      // A JVM that is short of heap is nearly always in a collection, and a stop at a random moment would meet one.
      if (stopper) waitUntil(() => !jvm.isInPause, END_OF_PAUSE_MS);
      const { collections } = jvm;
      const copied = stopper ? copyStopped(attempt, stopper) : copyRunning(attempt);
      // Every read of a process that has ended fails, which would look like unreadable pages and not like an error.
      if (jvm.target.hasEnded) throw endedEarly(jvm.target);
      if (copied && (isLast || !copied.flaw)) return copied;
      // The best time for a running copy is just after a collection.
      const waitMs = stopper && this.trigger?.isUrgent ? 0 : FIRST_RETRY_MS * 2 ** (attempt.number - 1);
      waitUntil(() => !stopper && jvm.collections !== collections, waitMs);
    }
  }

  private prepareRoom(): void {
    const { jvm, spool, task } = this;
    const bytes = bytesToCopy(jvm.plan(jvm.view(), this.isFull));
    const room = GROWTH.factor * bytes + GROWTH.bytes;
    spool.prepare(room, (done, total) => task.progress('Preparing room for the copy', done, total), this.mayNotWait);
  }
}

/** Copies a JVM's memory, stopping it for as short a time as can be, and then writes a snapshot of it. */
export function captureProcess(pid: number, output: OutputOptions, task: Task, options: CaptureOptions = {}): Capture {
  checkOutput(output);
  const conditions = options.when?.map(parseCondition);
  const target = new LiveProcess(pid);
  try {
    return captureTarget(target, output, task, options, watchFor(target, output, options, conditions)?.wait(task));
  } finally {
    target.close();
  }
}

/** A mistyped name would otherwise show only once the JVM has been paused, and that copy would be lost. */
function checkKeptNames({ first }: LiveJvm, { redact }: CaptureOptions): void {
  for (const name of redact?.keep ?? []) resolveName(classTable(first, Task.forGuess()).loaded, name);
}

/** Undefined if there is nothing to wait for. The wait may last for days, so an output that cannot be written is refused now. */
export function watchFor(
  target: LiveProcess,
  output: OutputOptions,
  options: CaptureOptions,
  conditions: readonly Condition[] = [],
): Watch | undefined {
  if (conditions.length === 0) return undefined;
  const jvm = new LiveJvm(target);
  try {
    const watch = new Watch(jvm, conditions);
    checkKeptNames(jvm, options);
    closeSync(openTemporary(spoolFolder(output)));
    const bytes = bytesToCopy(jvm.plan(jvm.view(), false));
    checkRoom(output, bytes, bytes);
    return watch;
  } catch (error) {
    throw writeFailure(output.path, error);
  } finally {
    // This closes the JDK's files. The watch reads only memory and /proc.
    jvm.close();
  }
}

export function captureTarget(
  target: LiveProcess,
  output: OutputOptions,
  task: Task,
  options: CaptureOptions,
  trigger?: Trigger,
): Capture {
  const resources: { close(): void }[] = [];
  const owned = <T extends { close(): void }>(resource: T): T => {
    resources.unshift(resource);
    return resource;
  };
  const guarded = new Task(withMemoryGuard(task.progress));
  try {
    checkRoom(output, 0, 0);
    const jvm = owned(new LiveJvm(target));
    checkKeptNames(jvm, options);
    const stopper = options.noStop ? undefined : owned(new Stopper(target, options.maxPauseMs));
    return owned(new Capturer(jvm, stopper, output, options, guarded, trigger)).run();
  } catch (error) {
    if (target.hasEnded) throw endedEarly(target);
    throw writeFailure(output.fd === undefined ? output.path : `in ${tmpdir()}`, error);
  } finally {
    for (const resource of resources) resource.close();
    task.absorb(guarded);
  }
}
