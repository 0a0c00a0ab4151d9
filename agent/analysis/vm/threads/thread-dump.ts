// Puts together the list of all threads, platform and virtual, with their locks and waits.

import { type Address, hex } from '../../../base/address.js';
import { reportedElsewhere } from '../../../base/errors.js';
import { Task } from '../../../base/task.js';
import { hasBegunInitialization } from '../../../hotspot/classes/layout.js';
import { heapSourceOf } from '../../../hotspot/heap/heap-source.js';
import { classTable, objectReader } from '../../../hotspot/oops/readers.js';
import { FrameReader } from '../../../hotspot/threads/frames/frame-reader.js';
import { REGISTERS_MISSING } from '../../../hotspot/threads/missing-registers.js';
import { runningThreads } from '../../../hotspot/threads/running-threads.js';
import type { ThreadInfo } from '../../../hotspot/threads/thread-info.js';
import { UnmountedThreads } from '../../../hotspot/threads/unmounted-threads.js';
import { HotSpotLocks } from '../../../hotspot/threads/vm-locks.js';
import { OWNABLE } from '../../../java/concurrent/locks.js';
import { isVirtualThread } from '../../../java/thread-objects.js';
import type { Wait } from '../../../java/threads.js';
import { partialResolver, type Vm } from '../../../typedb/vm.js';
import { instancesOf } from '../../heap/find-objects.js';
import { findWaits } from '../../threads/waits.js';

export interface ThreadDump {
  readonly threads: readonly ThreadInfo[];
  /** The java.util.concurrent locks that each thread object owns. */
  readonly synchronizers: ReadonlyMap<Address, readonly Address[]>;
}

/** Every thread. Unmounted virtual threads, and the locks that a thread owns, are known only to the heap. */
export const threadDump = partialResolver((vm, task) =>
  // Missing registers do not make this partial: no thread or lock that matters is held only in a register.
  task.disregarding(REGISTERS_MISSING, (own) => dumpThreads(vm, own)),
);

function dumpThreads(vm: Vm, task: Task): ThreadDump {
  const threads = [...runningThreads(vm, task)];
  const synchronizers = new Map<Address, Address[]>();
  task.attempt('virtual threads and locks', () => {
    const objects = objectReader(vm, task);
    const unmounted = new UnmountedThreads(FrameReader.of(objects), task);
    const known = new Set(threads.map(({ object }) => object));
    const wanted = objects.classes.loaded.filter(
      (type) =>
        type.internalName === 'java/lang/VirtualThread' ||
        task.attempt(`the class ${type.name}`, () => type.extends(OWNABLE)),
    );
    for (const { address, type } of instancesOf(heapSourceOf(vm), wanted, task)) {
      try {
        if (isVirtualThread(objects, address)) {
          const thread = known.has(address) ? undefined : unmounted.read(address);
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

/** The VM loads the class VirtualThread as it starts, but initializes it only for the first virtual thread. */
const usesVirtualThreads = (vm: Vm, task: Task): boolean =>
  classTable(vm, task).loaded.some(
    ({ internalName, address }) => internalName === 'java/lang/VirtualThread' && hasBegunInitialization(vm, address),
  );

export const mayHaveVirtualThreads = (vm: Vm): boolean =>
  reportedElsewhere(() => usesVirtualThreads(vm, Task.reportedElsewhere())) ?? false;

/** It walks the heap only if there may be virtual threads. */
export const everyThread = (vm: Vm, task: Task): readonly ThreadInfo[] =>
  usesVirtualThreads(vm, task) ? threadDump(vm, task).threads : runningThreads(vm, task);

export type ThreadWait = Wait<ThreadInfo>;

/** For each of these threads that waits for another, what it waits for. */
export function waitsOf(vm: Vm, threads: readonly ThreadInfo[], task: Task): Map<ThreadInfo, ThreadWait> {
  const objects = objectReader(vm, task);
  return findWaits(objects, threads, new HotSpotLocks(objects, threads, task), task);
}
