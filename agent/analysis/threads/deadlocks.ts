// Finds the cycles among the waits of threads.

import { isLockWait, type ThreadSnapshot, type Wait } from '../../java/threads.js';

type Waits<T extends ThreadSnapshot> = ReadonlyMap<T, Wait<T>>;

const canBeEndless = ({ isTimed, isInferred, mayGetWorker, holders }: Wait): boolean =>
  !isTimed && !isInferred && !mayGetWorker && holders.length > 0;

/** The threads that will wait for ever, because their waits lead into a cycle. */
function doomedThreads<T extends ThreadSnapshot>(waits: Waits<T>): Set<T> {
  const doomed = new Set<T>();
  for (const [thread, wait] of waits) if (canBeEndless(wait)) doomed.add(thread);
  const isDoomed = (holder: T): boolean => doomed.has(holder);
  // Each thread that can go on may free others, so this repeats until nothing changes.
  for (let size = -1; size !== doomed.size; ) {
    size = doomed.size;
    for (const thread of doomed) {
      const wait = waits.get(thread) as Wait<T>;
      // One holder that never lets go is enough to block a lock. Any one worker can run a task.
      if (!(isLockWait(wait) ? wait.holders.some(isDoomed) : wait.holders.every(isDoomed))) doomed.delete(thread);
    }
  }
  return doomed;
}

/**
 * Picks one holder for each thread that waits. Of several, such as the readers of a lock, it is one that is doomed itself. A worker
 * that waits for its own pool gets the next worker, so that a cycle goes through all of them.
 */
function mainHolders<T extends ThreadSnapshot>(waits: Waits<T>, doomed: ReadonlySet<T>): Map<T, T> {
  const main = new Map<T, T>();
  for (const [thread, wait] of waits) {
    const { holders } = wait;
    const own = isLockWait(wait) || thread.isVirtual ? -1 : holders.indexOf(thread);
    const holder =
      own >= 0 ? holders[(own + 1) % holders.length] : (holders.find((each) => doomed.has(each)) ?? holders.at(0));
    if (holder) main.set(thread, holder);
  }
  return main;
}

export interface WaitGraph<T> {
  /** For each thread that waits, the one whom it mainly waits for. */
  readonly holders: ReadonlyMap<T, T>;
  /** The threads whose waits lead into a deadlock. */
  readonly doomed: ReadonlySet<T>;
  /** The cycles that nothing can end. */
  readonly deadlocks: T[][];
}

export function waitGraphOf<T extends ThreadSnapshot>(waits: Waits<T>): WaitGraph<T> {
  const doomed = doomedThreads(waits);
  const holders = mainHolders(waits, doomed);
  return { holders, doomed, deadlocks: deadlocks(holders).filter((cycle) => cycle.every((each) => doomed.has(each))) };
}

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
