// The threads of either kind of image, and their waits.

import type { Address } from '../base/address.js';
import { resolveOnceWithProblems } from '../base/resolver.js';
import type { Task } from '../base/task.js';
import { objectReader } from '../hotspot/oops/readers.js';
import type { JavaFrame } from '../hotspot/threads/frames/frame-reader.js';
import { runningThreads } from '../hotspot/threads/running-threads.js';
import type { ThreadInfo } from '../hotspot/threads/thread-info.js';
import { classesOf } from '../hprof/classes.js';
import type { Dump } from '../hprof/dump.js';
import { type DumpFrame, type DumpThread, describeDumpThread, listedThreads } from '../hprof/threads.js';
import type { VmLocks, Wait } from '../java/threads.js';
import { isDump, type JavaImage, javaHeapOf } from './image.js';
import { allWaits, findHandOffs, type HandOffs } from './threads/hand-offs.js';
import { type ThreadsAndLocks, withThreadsInHeap } from './threads/in-heap.js';
import { PoolFinder, type PoolUse } from './threads/pool-use.js';
import type { Stacks } from './threads/stacks.js';
import { findWaits } from './threads/waits.js';
import { callsOfMethod } from './vm/calls.js';
import { frameObjects } from './vm/threads/frame-objects.js';
import { otherThreads } from './vm/threads/other-threads.js';
import { everyThread, threadDump, waitsOf } from './vm/threads/thread-dump.js';

export type ImageThread = ThreadInfo | DumpThread;

/** Whether a thread is from a core or a snapshot. */
export const isVmThread = (thread: ImageThread): thread is ThreadInfo => !('serial' in thread);

const NO_STACK = [{ gap: "this JDK's dumps do not have the stacks of virtual threads" }];

const threadsOfDump = resolveOnceWithProblems((dump: Dump, task): ThreadsAndLocks<DumpThread> => {
  const read = (object: Address): DumpThread | undefined => {
    const thread = describeDumpThread(dump, object, 0, () => NO_STACK, task);
    return thread.facts?.state === 'NEW' || thread.facts?.state === 'TERMINATED' ? undefined : thread;
  };
  return withThreadsInHeap(javaHeapOf(dump), [...listedThreads(dump, task).values()], () => read, task);
});

/** The threads that are known without a walk of the heap. */
export const quickThreadsOf = (image: JavaImage, task: Task): readonly ImageThread[] =>
  isDump(image) ? [...listedThreads(image, task).values()] : runningThreads(image, task);

/** Every thread, and the locks that each owns. It walks the heap. */
export const threadsAndLocksOf = (image: JavaImage, task: Task): ThreadsAndLocks<ImageThread> =>
  isDump(image) ? threadsOfDump(image, task) : threadDump(image, task);

/** Every thread. It walks the heap only if there may be virtual threads. */
export function everyThreadOf(image: JavaImage, task: Task): readonly ImageThread[] {
  if (!isDump(image)) return everyThread(image, task);
  return classesOf(image).chunkClass ? threadsOfDump(image, task).threads : quickThreadsOf(image, task);
}

/** The threads that run no Java code. A dump has none. */
export const otherThreadsOf = (image: JavaImage, task: Task): readonly ThreadInfo[] =>
  isDump(image) ? [] : otherThreads(image, task);

/** A dump does not say who holds a monitor, or who is initializing a class. */
const UNKNOWN_LOCKS: VmLocks<ImageThread> = {
  monitorOwner: () => undefined,
  initializerOf: () => undefined,
  nativeWaitOf: () => undefined,
  hasExited: () => false,
};

/** Some threads of an image, with the means to look into their frames. */
export function stacksOf(image: JavaImage, threads: readonly ImageThread[], task: Task): Stacks<ImageThread> {
  const stacks = { objects: javaHeapOf(image).objects(task), threads, task };
  if (isDump(image))
    return { ...stacks, referencesIn: (_, frame) => (frame as DumpFrame).references, callsIn: () => undefined };
  return {
    ...stacks,
    referencesIn: (thread, frame) => frameObjects(objectReader(image, task), thread as ThreadInfo, frame as JavaFrame),
    callsIn: (frame) => callsOfMethod(image, (frame as JavaFrame).method),
  };
}

export interface ThreadWaits extends HandOffs<ImageThread> {
  /** The pools that the threads work for, or wait for. */
  readonly pools: readonly PoolUse<ImageThread>[];
}

/** For each of these threads that waits for another, what it waits for. */
export function waitsAmong(image: JavaImage, threads: readonly ImageThread[], task: Task): ThreadWaits {
  const stacks = stacksOf(image, threads, task);
  const locks: Map<ImageThread, Wait<ImageThread>> = isDump(image)
    ? findWaits(stacks.objects, threads, UNKNOWN_LOCKS, task)
    : waitsOf(image, threads.filter(isVmThread), task);
  const pools = new PoolFinder(stacks).ofThreads();
  const { waits, resting } = findHandOffs(stacks, pools, locks);
  return { waits: allWaits(locks, waits), resting, pools };
}

/** Whether a thread waits for a monitor, and the image does not say for which, or who has it. */
export const waitsForUnknownMonitor = (thread: ImageThread): boolean =>
  !isVmThread(thread) && thread.facts?.state === 'BLOCKED';
