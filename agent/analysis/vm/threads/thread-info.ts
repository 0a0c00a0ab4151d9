import type { Address } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import { isFrame, type StackEntry } from '../../../hotspot/threads/frames/frame-reader.js';
import type { Frames } from '../../../hotspot/threads/frames/stack-walk.js';
import type { JavaThread } from '../../../hotspot/threads/java-threads.js';
import type { ThreadFacts } from '../../../hotspot/threads/thread-objects.js';
import type { Blocker } from './blocker.js';

export interface ThreadInfo {
  readonly name: string;
  /** Its java.lang.Thread, or 0. */
  readonly object: Address;
  /** Absent where that object cannot be read. */
  readonly facts?: ThreadFacts;
  readonly isVirtual: boolean;
  /** The VM's thread that it is, or that carries it. */
  readonly platform?: JavaThread;
  /** The kernel's id for a thread that is no Java thread. */
  readonly nativeId?: number;
  /** The virtual thread that is mounted on it. */
  readonly carries?: ThreadInfo;
  /** Innermost first. A monitor that it is still waiting to lock is not among those of its frames. */
  readonly stack: readonly StackEntry[];
  /** For an unmounted virtual thread, the first one whose frames are at the same instructions. It may be this one. */
  readonly model?: ThreadInfo;
  readonly awaited?: Blocker;
}

/** A stack with the thread's methods and lines, and perhaps another thread's locals and monitors. It is cheap to get. */
export const callsOf = (thread: ThreadInfo): readonly StackEntry[] => (thread.model ?? thread).stack;

export function withoutAwaitedMonitor(
  stack: readonly StackEntry[],
  awaited: Blocker | undefined,
): readonly StackEntry[] {
  const [top] = stack;
  const isEntering =
    awaited?.how === 'waiting to lock' && top && isFrame(top) && [awaited.object, 0].includes(top.monitors[0]);
  return isEntering ? stack.with(0, { ...top, monitors: top.monitors.slice(1) }) : stack;
}

/** The frames that a walk gives. The task is told why they end early. */
export function entriesOf(name: string, walk: () => Frames, task: Task): StackEntry[] {
  const what = `the stack of "${name}"`;
  const { entries = [{ gap: 'the stack cannot be read' }], failure } = task.attempt(what, walk) ?? {};
  if (failure) task.recover(what, failure);
  return entries;
}
