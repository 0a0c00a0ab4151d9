// Finds the cycles among the waits of threads.

import type { ThreadSnapshot, Wait } from '../../java/threads.js';

type Waits<T extends ThreadSnapshot> = ReadonlyMap<T, Wait<T>>;

/** The threads that will wait for ever, because their waits lead into a cycle. */
function stuckThreads<T extends ThreadSnapshot>(waits: Waits<T>): Set<T> {
  const stuck = new Set([...waits].filter(([, { isTimed }]) => !isTimed).map(([thread]) => thread));
  // A thread can go on once none of its holders is stuck. That may free others, so this repeats until nothing changes.
  for (let size = -1; size !== stuck.size; ) {
    size = stuck.size;
    for (const thread of stuck)
      if (!waits.get(thread)?.holders.some((holder) => stuck.has(holder))) stuck.delete(thread);
  }
  return stuck;
}

/** Picks one holder for each thread that waits. Of several, such as the readers of a lock, it is one that is stuck itself. */
export function mainHolders<T extends ThreadSnapshot>(waits: Waits<T>): Map<T, T> {
  const stuck = stuckThreads(waits);
  const holders = new Map<T, T>();
  for (const [thread, wait] of waits) {
    const holder = wait.holders.find((each) => stuck.has(each)) ?? wait.holders.at(0);
    if (holder) holders.set(thread, holder);
  }
  return holders;
}

/** The cycles in which no thread waits with a timeout. */
export const deadlocksAmong = <T extends ThreadSnapshot>(
  waits: Waits<T>,
  holders: ReadonlyMap<T, T> = mainHolders(waits),
): T[][] => deadlocks(holders).filter((cycle) => !cycle.some((thread) => waits.get(thread)?.isTimed));

/** The cycles in a map from each waiting thread to the thread that it waits for. */
export function deadlocks<T>(holders: ReadonlyMap<T, T>): T[][] {
  const cycles: T[][] = [];
  const seen = new Set<T>();
  for (const first of holders.keys()) {
    const path: T[] = [];
    let thread: T | undefined = first;
    for (; thread && !seen.has(thread); thread = holders.get(thread)) {
      seen.add(thread);
      path.push(thread);
    }
    if (thread && path.includes(thread)) cycles.push(path.slice(path.indexOf(thread)));
  }
  return cycles;
}
