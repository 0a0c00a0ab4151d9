import { probe } from '../../formats/errors.js';
import type { Address } from '../../memory/address.js';
import type { ObjectReader } from '../../vm/oops/object-reader.js';
import { isFrame } from '../../vm/threads/frames.js';
import { OWNABLE, type ThreadInfo } from './thread-dump.js';

/** For each thread that waits for a monitor or a lock, the thread that holds it. */
export function blockers(objects: ObjectReader, threads: readonly ThreadInfo[]): Map<ThreadInfo, ThreadInfo> {
  const byObject = new Map(threads.map((thread) => [thread.object, thread]));
  // Owners are read from the frames, since the mark word and the monitor encode them differently in each release.
  const monitorOwners = new Map<Address, ThreadInfo>();
  for (const thread of threads) {
    const hasReleased = thread.facts?.waitsIn === 'on object monitor' && thread.awaited?.how !== 'waiting to lock';
    for (const monitor of thread.stack.filter(isFrame).flatMap(({ monitors }) => monitors)) {
      // Where it is not known which monitor a waiter has released, none of them is taken to be its own.
      if (!hasReleased || (thread.awaited && monitor !== thread.awaited.object)) monitorOwners.set(monitor, thread);
    }
  }
  const holders = new Map<ThreadInfo, ThreadInfo>();
  for (const thread of threads) {
    const { how, object } = thread.awaited ?? {};
    if (object === undefined || how?.startsWith('waiting on')) continue;
    const holder =
      how === 'parking to wait for'
        ? probe(() =>
            objects.classOf(object).extends(OWNABLE)
              ? byObject.get(objects.reference(object, 'exclusiveOwnerThread') || -1)
              : undefined,
          )
        : monitorOwners.get(object);
    if (holder && (holder !== thread || how === 'parking to wait for')) holders.set(thread, holder);
  }
  return holders;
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
