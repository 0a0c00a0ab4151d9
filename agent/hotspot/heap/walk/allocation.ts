// A thread can be stopped after it has taken memory for an object, and before it has written the header. This tells
// such an unfinished allocation from damage. See HotSpot's gc/shared/memAllocator.cpp.

import { type Range, sizeOf } from '../../../base/address.js';
import { totalSize } from '../../../base/ranges.js';
import type { Task } from '../../../base/task.js';
import { partialResolver, type Vm } from '../../../typedb/vm.js';
import type { Space } from '../../gc/heap-model.js';
import type { OopReader } from '../../oops/oop-reader.js';
import { type JavaThread, javaThreads } from '../../threads/java-threads.js';
import { allocationResults, certainAllocationResults } from './collect-for-allocation.js';
import type { WalkRange } from './walk-range.js';

/** The threads that may have been halfway through changing the heap. */
export const activeMutators = partialResolver((vm, task): JavaThread[] => [
  ...javaThreads(vm, task).filter(
    (thread) => vm.image.wasRunning || (task.attempt("a thread's state", () => thread.isRunning) ?? true),
  ),
  ...allocationResults(vm, task).flatMap(({ thread, isCertain }) => (isCertain ? [] : thread)),
]);

/** The VM clears a new object's memory before it writes the header, so until then it is zeros or the remains of others. */
export const mayHoldUnfinishedObject = (vm: Vm, space: Space, task: Task): boolean =>
  (space.generation !== 'old' || space.humongous !== undefined) && activeMutators(vm, task).length > 0;

/** A gap up to this size could be only an object or two, so little is lost if it is wrongly taken for an allocation. */
const SHORT_GAP = 256;

/** Whether memory without a header is an allocation under way, which is no object yet. `earlier` counts those already met. */
export function isAllocationInFlight(
  { vm, layout }: OopReader,
  gap: Range,
  range: WalkRange,
  earlier: number,
  task: Task,
): boolean {
  const { space } = range;
  if (gap.end === range.end && range.endsInFlight) return true;
  if (!mayHoldUnfinishedObject(vm, space, task)) return false;
  const mutators = activeMutators(vm, task);
  // Other threads can allocate after one that has yet to write its header.
  if (!space.humongous && sizeOf(gap) <= SHORT_GAP) return earlier < mutators.length;
  if (gap.end !== range.end || gap.end < space.top) return false;
  // Java code can allocate in eden by itself, but leaves humongous objects to the VM.
  if (space.humongous && mutators.every((thread) => task.attempt("a thread's state", () => thread.isInJava)))
    return false;
  return task.attempt('the newest object', () => vm.memory.u32(gap.start + layout.klassOffset)) === 0;
}

/** Memory that a collection allocated for threads which have not yet woken. A walk steps over it. */
export const awaitedBytes = (vm: Vm, task: Task): number => totalSize(certainAllocationResults(vm, task));
