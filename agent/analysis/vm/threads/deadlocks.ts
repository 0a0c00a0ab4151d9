import { Task } from '../../../base/task.js';
import type { ObjectReader } from '../../../hotspot/oops/object-reader.js';
import type { ThreadInfo } from './thread-info.js';
import type { Wait } from './waits.js';
import { waitsOf } from './waits.js';

/** The threads that wait for ever, because their waits lead into a cycle. */
function stuckThreads(waits: ReadonlyMap<ThreadInfo, Wait>): Set<ThreadInfo> {
  const stuck = new Set([...waits].filter(([, { isTimed }]) => !isTimed).map(([thread]) => thread));
  for (let size = -1; size !== stuck.size; ) {
    size = stuck.size;
    for (const thread of stuck)
      if (!waits.get(thread)?.holders.some((holder) => stuck.has(holder))) stuck.delete(thread);
  }
  return stuck;
}

/** For each thread that waits, one holder: of several, one that will never let go. */
export function mainHolders(waits: ReadonlyMap<ThreadInfo, Wait>): Map<ThreadInfo, ThreadInfo> {
  const stuck = stuckThreads(waits);
  const holders = new Map<ThreadInfo, ThreadInfo>();
  for (const [thread, wait] of waits) {
    const holder = wait.holders.find((each) => stuck.has(each)) ?? wait.holders.at(0);
    if (holder) holders.set(thread, holder);
  }
  return holders;
}

/** The cycles in which no thread gives up by itself. */
export const deadlocksAmong = (waits: ReadonlyMap<ThreadInfo, Wait>): ThreadInfo[][] =>
  deadlocks(mainHolders(waits)).filter((cycle) => !cycle.some((thread) => waits.get(thread)?.isTimed));

/**
 * For each thread that waits with no timeout, or for a lock, the thread that it waits for. The task is told of holders that
 * cannot be read.
 */
export function blockers(
  objects: ObjectReader,
  threads: readonly ThreadInfo[],
  task: Task = new Task(),
): Map<ThreadInfo, ThreadInfo> {
  return mainHolders(new Map([...waitsOf(objects, threads, task)].filter(([, { isTimed }]) => !isTimed)));
}

/** The cycles in which each thread waits for the next. */
export function deadlocks(holders: ReadonlyMap<ThreadInfo, ThreadInfo>): ThreadInfo[][] {
  const cycles: ThreadInfo[][] = [];
  const seen = new Set<ThreadInfo>();
  for (const first of holders.keys()) {
    const path: ThreadInfo[] = [];
    let thread: ThreadInfo | undefined = first;
    for (; thread && !seen.has(thread); thread = holders.get(thread)) {
      seen.add(thread);
      path.push(thread);
    }
    if (thread && path.includes(thread)) cycles.push(path.slice(path.indexOf(thread)));
  }
  return cycles;
}
