import { probe } from '../../formats/errors.js';
import { Task } from '../../formats/task.js';
import { type Address, alignDown, contains, WORD } from '../../memory/address.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import type { Space } from '../gc/heap-model.js';
import { type JavaThread, javaThreads } from '../threads/java-threads.js';

/** Whether some thread may have been halfway through changing the heap. */
export const someThreadRuns = resolver((vm): boolean =>
  javaThreads(vm, new Task()).some((thread) => probe(() => thread.isRunning) ?? true),
);

function isInNativeFrames({ image, memory }: Vm, thread: JavaThread, address: Address): boolean {
  const sp = Number(thread.registers?.[image.core.cpu.sp] ?? 0);
  const end = thread.fields.struct('_anchor').pointer('_last_Java_sp');
  if (!contains(thread.stack, sp) || !contains(thread.stack, end)) return false;
  for (let slot = alignDown(sp, WORD); slot < end; slot += WORD) if (memory.word(slot) === address) return true;
  return false;
}

/** A collection allocates for the thread that asked for it, which is still blocked when it gets the bare address. */
export const wasHandedToThread = (vm: Vm, address: Address): boolean =>
  javaThreads(vm, new Task()).some((thread) => probe(() => isInNativeFrames(vm, thread, address)));

/** The VM clears a new object's memory before it writes the header, so until then it is zeros or the remains of others. */
export const mayHoldUnfinishedObject = (vm: Vm, space: Space): boolean =>
  someThreadRuns(vm) && (space.generation !== 'old' || space.humongous !== undefined);
