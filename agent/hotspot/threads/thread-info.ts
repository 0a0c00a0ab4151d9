// What is known of one thread of a HotSpot VM, whether it is a platform thread or a virtual one.

import type { Task } from '../../base/task.js';
import { type Blocker, isFrame, type ThreadSnapshot } from '../../java/threads.js';
import type { StackEntry } from './frames/frame-reader.js';
import type { Frames } from './frames/stack-walk.js';
import type { JavaThread } from './java-threads.js';

/** A thread, with what only the VM knows of it. */
export interface ThreadInfo extends ThreadSnapshot {
  /** Its JavaThread or, for a mounted virtual thread, that of its carrier. */
  readonly platform?: JavaThread;
  /** The kernel's id, for a thread that runs no Java code and so has no JavaThread. */
  readonly nativeId?: number;
  readonly carries?: ThreadInfo;
  readonly stack: readonly StackEntry[];
  readonly model?: ThreadInfo;
}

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
