// Threads as rows, and those rows in jstack's layout.

import { vmOf } from '../../../agent/analysis/image.js';
import { type ImageThread, isVmThread } from '../../../agent/analysis/image-threads.js';
import { applicationFrame } from '../../../agent/analysis/threads/frames.js';
import { type Activity, activityOf } from '../../../agent/analysis/threads/input-output.js';
import { cpuUseOfThread } from '../../../agent/analysis/vm/threads/cpu-use.js';
import { hex } from '../../../agent/base/address.js';
import { objectReader } from '../../../agent/hotspot/oops/readers.js';
import { compilationOf, describeCompilation } from '../../../agent/hotspot/threads/compilation.js';
import { hasExited } from '../../../agent/hotspot/threads/java-threads.js';
import { isLockWait, labelOf, type Wait } from '../../../agent/java/threads.js';
import { type ImageEntry, mixedEntriesOf } from '../../../agent/model/frames.js';
import { isRuntimeLibrary } from '../../../agent/process/libc.js';
import type { Context } from '../query.js';
import { folded } from './folding.js';
import { type FrameOptions, type FrameRow, frameRows, type LockRow, placeRow } from './frame-rows.js';
import { dumpThreadHeader, otherThreadHeader, paddedAddress, threadHeader } from './jstack-headers.js';
import { frameText, objectText, stackLines } from './stack-lines.js';

export type WaitRow = {
  kind: Wait['kind'];
  address: string;
  holders: string[];
  endedHolder?: string;
  queuedIn?: string;
  inferred?: boolean;
};

export type ThreadRow = {
  name: string;
  /** Its name, or else its id. */
  label: string;
  state: string;
  waitsIn?: string;
  /** What a RUNNABLE thread really does. */
  activity?: Activity;
  id: string | null;
  daemon: boolean | null;
  priority?: number;
  virtual: boolean;
  nativeId: number | null;
  /** Null if the image does not have it. With --group, the sum of all. */
  cpuMs: number | null;
  cpuPercent: number | null;
  contextSwitches?: number;
  kernelState?: string;
  /** The VM's JavaThread. */
  address: string | null;
  object: string | null;
  /** The id of the virtual thread that it carries. */
  carries?: string;
  /** Its first line in a thread dump. */
  header: string;
  /** The innermost Java frame. Without one, the innermost that is outside the C and C++ runtimes. */
  top: string;
  /** The innermost frame of the application. Without one it is a library's, or the JDK's that began the wait, or `top`. */
  applicationFrame: string;
  frames: FrameRow[];
  synchronizers?: LockRow[];
  /** Monitors that it owns, that another thread waits for, and that none of its frames shows. */
  otherMonitors?: LockRow[];
  /** The thread that holds what it waits for. */
  blockedBy?: string;
  waitsFor?: WaitRow;
  /** A thread that waits for something of this one's that no frame shows, such as a read lock. */
  holdsUp?: { kind: Wait['kind']; address: string; waiter: string };
  deadlocked?: true;
  /** False for a thread that runs no Java code, which only --mixed lists. */
  java?: false;
  compiling?: string;
  /** Its native thread has ended without detaching from the VM. */
  exited?: true;
  /** With --group. */
  count?: number;
  names?: string[];
};

type NativeCells = Pick<
  ThreadRow,
  'nativeId' | 'cpuMs' | 'cpuPercent' | 'contextSwitches' | 'kernelState' | 'header' | 'compiling' | 'exited'
>;

/** What only the VM and the kernel know of a thread. */
function nativeCells({ image, task }: Context, thread: ImageThread): NativeCells {
  if (!isVmThread(thread)) return { nativeId: null, cpuMs: null, cpuPercent: null, header: dumpThreadHeader(thread) };
  const vm = vmOf(image);
  const { name, platform, nativeId } = thread;
  const compiling =
    platform && task.attempt(`the thread "${name}"`, () => compilationOf(objectReader(vm, task), platform, name));
  const cpu = cpuUseOfThread(vm, thread, task);
  const native = task.attempt(`the thread "${name}"`, () => ({
    id: platform?.tid ?? nativeId,
    header: nativeId === undefined ? threadHeader(vm, thread, cpu) : otherThreadHeader(thread, cpu),
  }));
  return {
    nativeId: native?.id ?? null,
    cpuMs: cpu?.cpuMs ?? null,
    cpuPercent: cpu?.cpuPercent ?? null,
    contextSwitches: cpu?.contextSwitches,
    kernelState: cpu?.kernelState,
    header: native?.header ?? `"${name}"`,
    compiling: compiling && describeCompilation(compiling),
    exited: (platform && native?.id && hasExited(vm, native.id)) || undefined,
  };
}

export function threadRow(context: Context, thread: ImageThread, options: FrameOptions): ThreadRow {
  const { image, task } = context;
  const { name, facts, isVirtual, platform, object, carries, awaited, nativeId } = thread;
  const mixed = options.mixed
    ? task.attempt(`the stack of "${name}"`, () => mixedEntriesOf(image, thread, task))
    : undefined;
  const frames = frameRows(context, mixed ?? thread.stack, awaited, options);
  const top =
    frames.find(({ method }) => method !== null) ??
    frames.find(({ library }) => library && !isRuntimeLibrary(library)) ??
    frames.find(({ gap }) => !gap);
  const native = nativeCells(context, thread);
  const own = applicationFrame(thread) as ImageEntry | undefined;
  const textOf = (frame: FrameRow | undefined): string => (frame ? frameText({ ...frame, module: undefined }) : '');
  return {
    name,
    label: labelOf(thread),
    state: facts?.state ?? 'UNKNOWN',
    waitsIn: facts?.waitsIn,
    activity: activityOf(thread),
    id: facts ? `${facts.id}` : null,
    daemon: facts?.isDaemon ?? null,
    priority: facts?.priority,
    virtual: isVirtual,
    nativeId: native.nativeId,
    cpuMs: native.cpuMs,
    cpuPercent: native.cpuPercent,
    contextSwitches: native.contextSwitches,
    kernelState: native.kernelState,
    address: platform ? hex(platform.address) : null,
    object: object === 0 ? null : hex(object),
    carries: carries?.facts && `${carries.facts.id}`,
    header: native.header,
    top: textOf(top),
    applicationFrame: textOf(own ? placeRow(context, own) : top),
    // Only a thread that runs no Java code has a `nativeId` of its own. A Java thread's is read from its JavaThread.
    java: nativeId === undefined ? undefined : false,
    compiling: native.compiling,
    exited: native.exited,
    frames,
  };
}

/**
 * The lines about waits that jstack does not print. They leave out the owners of monitors and plain locks, whose own stacks
 * show that.
 */
export function* remarkLines({
  waitsFor,
  holdsUp,
  exited,
  activity,
}: Pick<ThreadRow, 'waitsFor' | 'holdsUp' | 'exited' | 'activity'>): Generator<string> {
  if (activity === 'io') yield '   Waits for I/O';
  if (exited) yield '   Its native thread has exited without calling DetachCurrentThread';
  if (holdsUp)
    yield `   Holds up "${holdsUp.waiter}", which waits for the ${holdsUp.kind} <${paddedAddress(holdsUp.address)}>`;
  if (!waitsFor) return;
  const { kind, address, holders, endedHolder, queuedIn, inferred } = waitsFor;
  const names = firstNames(holders);
  const object = `the ${kind === 'connection' ? 'connection pool' : kind} <${paddedAddress(address)}>`;
  if (queuedIn)
    yield `   Waits for ${object}, ${inferred ? 'probably ' : ''}for a task that is still queued in the pool <${paddedAddress(queuedIn)}>`;
  else if (!isLockWait(waitsFor))
    yield `   Waits for ${object}, and so ${holders.length > 0 ? `${inferred ? 'probably ' : ''}for ${names}` : 'for a thread that is not known'}`;
  else if (endedHolder !== undefined)
    yield `   Waits for the ${kind} <${paddedAddress(address)}> of "${endedHolder}", which has ended`;
  else if (kind === 'join') yield `   Waits for ${names} to end`;
  else if (kind !== 'monitor' && kind !== 'lock')
    yield `   Waits for ${names}, because of the ${kind} <${paddedAddress(address)}>`;
}

const NAMES_SHOWN = 5;

const firstNames = (names: readonly string[]): string =>
  [...names.slice(0, NAMES_SHOWN).map((name) => `"${name}"`), ...(names.length > NAMES_SHOWN ? ['...'] : [])].join(
    ', ',
  );

export function* threadLines(row: ThreadRow): Generator<string> {
  const { state, waitsIn, names, synchronizers } = row;
  yield row.header;
  if (names && names.length > 1) yield `   ${names.length} threads have this stack: ${firstNames(names)}`;
  if (row.java !== false) yield `   java.lang.Thread.State: ${state}${waitsIn ? ` (${waitsIn})` : ''}`;
  if (row.cpuPercent) yield `   Used ${row.cpuPercent}% of a core just before the snapshot`;
  if (row.compiling) yield `   Compiling: ${row.compiling}`;
  if (row.carries) yield `   Carrying virtual thread #${row.carries}`;
  yield* stackLines(row.frames.some(({ kind }) => kind === 'machine') ? folded(row.frames) : row.frames);
  yield* remarkLines(row);
  for (const lock of row.otherMonitors ?? [])
    yield `   Also owns the monitor ${objectText(lock)}, which no frame shows`;
  yield '';
  if (!synchronizers?.length) return;
  yield '   Locked ownable synchronizers:';
  for (const lock of synchronizers) yield `\t- ${objectText(lock)}`;
  yield '';
}
