// Puts together the list of all threads, platform and virtual, with their locks and waits.

import type { Address } from '../../../base/address.js';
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
import type { Wait } from '../../../java/threads.js';
import { partialResolver, type Vm } from '../../../typedb/vm.js';
import { withThreadsInHeap } from '../../threads/in-heap.js';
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
  const newReader = (): ((thread: Address) => ThreadInfo | undefined) => {
    const unmounted = new UnmountedThreads(FrameReader.of(objectReader(vm, task)), task);
    return (thread) => unmounted.read(thread);
  };
  return withThreadsInHeap(heapSourceOf(vm), runningThreads(vm, task), newReader, task);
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
