import { probe } from '../../formats/errors.js';
import type { Task } from '../../formats/task.js';
import type { Range } from '../../memory/address.js';
import { partialResolver, type Vm } from '../../typedb/vm.js';
import type { Space } from '../gc/heap-model.js';
import { type JavaThread, javaThreads } from '../threads/java-threads.js';
import { grants } from './grants.js';
import type { ObjectReader } from './object-reader.js';
import type { WalkRange } from './walk-ranges.js';

/** The threads that may have been halfway through changing the heap. */
export const heapChangers = partialResolver((vm, task): JavaThread[] => [
  ...javaThreads(vm, task).filter((thread) => task.attempt("a thread's state", () => thread.isRunning) ?? true),
  ...grants(vm, task).flatMap(({ thread, isCertain }) => (isCertain ? [] : thread)),
]);

/** The VM clears a new object's memory before it writes the header, so until then it is zeros or the remains of others. */
export const mayHoldUnfinishedObject = (vm: Vm, space: Space, task: Task): boolean =>
  (space.generation !== 'old' || space.humongous !== undefined) && heapChangers(vm, task).length > 0;

/** Whether memory without a header is the newest allocation, which nothing follows and which is no object yet. */
export function isNewestAllocation({ vm, layout }: ObjectReader, gap: Range, range: WalkRange, task: Task): boolean {
  const { space } = range;
  if (gap.end !== range.end) return false;
  if (range.endsInFlight) return true;
  if (gap.end < space.top || !mayHoldUnfinishedObject(vm, space, task)) return false;
  // Java code can allocate in eden by itself, but leaves humongous objects to the VM.
  if (space.humongous && heapChangers(vm, task).every((thread) => probe(() => thread.isInJava))) return false;
  return probe(() => vm.memory.u32(gap.start + layout.klassOffset)) === 0;
}
