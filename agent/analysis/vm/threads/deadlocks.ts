import type { Address } from '../../../base/address.js';
import { Task } from '../../../base/task.js';
import type { ObjectReader } from '../../../hotspot/oops/object-reader.js';
import { MonitorOwners } from './monitor-owners.js';
import { OWNABLE, type ThreadInfo } from './thread-dump.js';

/** For each thread that waits for a monitor or a lock, the thread that holds it. The task is told of owners that cannot be read. */
export function blockers(
  objects: ObjectReader,
  threads: readonly ThreadInfo[],
  task: Task = new Task(),
): Map<ThreadInfo, ThreadInfo> {
  const byObject = new Map(threads.map((thread) => [thread.object, thread]));
  const monitors = new MonitorOwners(objects, threads, task);
  const lockOwner = (lock: Address): ThreadInfo | undefined =>
    objects.classOf(lock).extends(OWNABLE)
      ? byObject.get(objects.reference(lock, 'exclusiveOwnerThread') || -1)
      : undefined;
  const holders = new Map<ThreadInfo, ThreadInfo>();
  for (const thread of threads) {
    const { how, object } = thread.awaited ?? {};
    if (object === undefined || how?.startsWith('waiting on')) continue;
    const isParked = how === 'parking to wait for';
    const holder = isParked
      ? task.attempt(`the lock that "${thread.name}" waits for`, () => lockOwner(object))
      : monitors.ownerOf(object, thread);
    if (holder && (holder !== thread || isParked)) holders.set(thread, holder);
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
