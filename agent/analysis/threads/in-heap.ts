// What only a walk of the heap tells about threads: the virtual ones that are not running, and the locks that each thread owns.

import { type Address, hex } from '../../base/address.js';
import type { Task } from '../../base/task.js';
import { OWNABLE } from '../../java/concurrent/locks.js';
import type { HeapSource } from '../../java/heap-source.js';
import { isVirtualThread } from '../../java/thread-objects.js';
import type { ThreadSnapshot } from '../../java/threads.js';
import { instancesOf } from '../heap/find-objects.js';

export interface ThreadsAndLocks<T extends ThreadSnapshot> {
  readonly threads: readonly T[];
  /** The java.util.concurrent locks that each thread object owns. */
  readonly synchronizers: ReadonlyMap<Address, readonly Address[]>;
}

/**
 * Adds to the `known` threads. `newReader` gives the function that reads any other virtual thread, or that gives undefined for one
 * that has not started or has ended.
 */
export function withThreadsInHeap<T extends ThreadSnapshot>(
  heap: HeapSource,
  known: readonly T[],
  newReader: () => (thread: Address) => T | undefined,
  task: Task,
): ThreadsAndLocks<T> {
  const threads = [...known];
  const synchronizers = new Map<Address, Address[]>();
  task.attempt('virtual threads and locks', () => {
    const objects = heap.objects(task);
    const read = newReader();
    const listed = new Set(known.map(({ object }) => object));
    const wanted = objects.classes.loaded.filter(
      (type) =>
        type.internalName === 'java/lang/VirtualThread' ||
        task.attempt(`the class ${type.name}`, () => type.extends(OWNABLE)),
    );
    for (const { address, type } of instancesOf(heap, wanted, task)) {
      try {
        if (isVirtualThread(objects, address)) {
          const thread = listed.has(address) ? undefined : read(address);
          if (thread) threads.push(thread);
        } else {
          const owner = objects.reference(address, 'exclusiveOwnerThread');
          if (owner !== 0 && !synchronizers.get(owner)?.push(address)) synchronizers.set(owner, [address]);
        }
      } catch (error) {
        task.recover(`the ${type.name} at ${hex(address)}`, error);
      }
    }
  });
  return { threads, synchronizers };
}
