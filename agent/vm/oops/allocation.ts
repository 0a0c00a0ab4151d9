import { probe } from '../../formats/errors.js';
import type { Task } from '../../formats/task.js';
import { type Address, alignDown, contains, type Range, WORD } from '../../memory/address.js';
import { partialResolver, type Vm } from '../../typedb/vm.js';
import type { Space } from '../gc/heap-model.js';
import { type JavaThread, javaThreads } from '../threads/java-threads.js';
import type { ObjectReader } from './object-reader.js';
import type { WalkRange } from './walk-ranges.js';

/** The threads that may have been halfway through changing the heap. */
export const heapChangers = partialResolver((vm, task): JavaThread[] =>
  javaThreads(vm, task).filter((thread) => task.attempt("a thread's state", () => thread.isRunning) ?? true),
);

function nativeFrameWords({ image, memory }: Vm, thread: JavaThread): Address[] {
  const sp = alignDown(Number(thread.registers?.[image.core.cpu.sp] ?? 0), WORD);
  const end = thread.fields.struct('_anchor').pointer('_last_Java_sp');
  if (!contains(thread.stack, sp) || !contains(thread.stack, end)) return [];
  const words: Address[] = [];
  for (let slot = sp; slot < end; slot += WORD) words.push(memory.word(slot));
  return words;
}

/** A collection allocates for the thread that asked for it, which is still blocked when it gets the bare address. */
const handedToThreads = partialResolver(
  (vm, task) => new Set(javaThreads(vm, task).flatMap((thread) => probe(() => nativeFrameWords(vm, thread)) ?? [])),
);

/** The VM clears a new object's memory before it writes the header, so until then it is zeros or the remains of others. */
export const mayHoldUnfinishedObject = (vm: Vm, space: Space, task: Task): boolean =>
  (space.generation !== 'old' || space.humongous !== undefined) && heapChangers(vm, task).length > 0;

/** Whether memory without a header is the newest allocation, which nothing follows and which is no object yet. */
export function isNewestAllocation({ vm, layout }: ObjectReader, gap: Range, range: WalkRange, task: Task): boolean {
  const { space } = range;
  if (gap.end !== range.end) return false;
  if (range.endsInFlight) return true;
  if (gap.end < space.top) return false;
  if (handedToThreads(vm, task).has(gap.start)) return true;
  if (!mayHoldUnfinishedObject(vm, space, task)) return false;
  // Java code can allocate in eden by itself, but leaves humongous objects to the VM.
  if (space.humongous && heapChangers(vm, task).every((thread) => probe(() => thread.isInJava))) return false;
  return probe(() => vm.memory.u32(gap.start + layout.klassOffset)) === 0;
}
