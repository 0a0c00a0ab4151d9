import { probe } from '../../formats/errors.js';
import { objectLayout } from '../../layout/object-layout.js';
import { alignDown, contains, type Range, rangeAt, WORD } from '../../memory/address.js';
import { partialResolver, type Vm } from '../../typedb/vm.js';
import { heapOf } from '../gc/heap.js';
import { type JavaThread, javaThreads } from '../threads/java-threads.js';
import { threadFacts } from '../threads/thread-objects.js';
import { objectReader } from './object-reader.js';

/**
 * Memory that a collection has allocated for the thread that asked for it, which has not yet woken. It is not cleared,
 * so what it held before may well parse as objects.
 */
export interface Grant extends Range {
  readonly thread: JavaThread;
  /** Otherwise others have allocated since, and these may be the remains of an earlier request. */
  readonly isCertain: boolean;
}

function certaintyOf(vm: Vm, { start, end }: Range): 'certain' | 'possible' | undefined {
  const { spaces } = heapOf(vm);
  const space = rangeAt(spaces, start);
  if (!space || end <= start) return undefined;
  if (!space.humongous && end === space.top) return 'certain';
  // A collection leaves eden empty, and a humongous object starts a region.
  if (start !== space.start) return undefined;
  if (space.role === 'eden') return end < space.top ? 'possible' : undefined;
  const isHumongous = space.humongous === 'start' && rangeAt(spaces, end - 1)?.humongous;
  // G1 clears just the header of a humongous one.
  return isHumongous && vm.memory.u32(start + objectLayout(vm).klassOffset) === 0 ? 'certain' : undefined;
}

/** The request for a collection lies in its thread's native frames, and has the size in words just before the result. */
function grantTo(vm: Vm, thread: JavaThread): Grant | undefined {
  const sp = alignDown(Number(thread.registers?.[vm.image.core.cpu.sp] ?? 0), WORD);
  const end = thread.fields.struct('_anchor').pointer('_last_Java_sp');
  if (!contains(thread.stack, sp) || !contains(thread.stack, end)) return undefined;
  const ownBuffer = thread.fields.struct('_tlab').pointer('_start');
  let possible: Grant | undefined;
  for (let slot = sp + WORD; slot < end; slot += WORD) {
    const start = vm.memory.word(slot);
    const range = { start, end: start + WORD * vm.memory.word(slot - WORD) };
    const certainty = start === ownBuffer ? undefined : certaintyOf(vm, range);
    if (certainty === 'certain') return { ...range, thread, isCertain: true };
    if (certainty) possible = { ...range, thread, isCertain: false };
  }
  return possible;
}

export const grants = partialResolver((vm, task): Grant[] =>
  javaThreads(vm, task).flatMap(
    (thread) =>
      probe(() => {
        const grant = thread.isBlocked && !heapOf(vm).mustBeTraced ? grantTo(vm, thread) : undefined;
        // A thread that sleeps or parks is blocked too, and its frames can hold the remains of a request.
        return grant && threadFacts(objectReader(vm, task), thread.object).state === 'RUNNABLE' ? grant : [];
      }) ?? [],
  ),
);

/** The memory that is known to hold no objects yet. */
export const certainGrants = partialResolver((vm, task): Range[] =>
  grants(vm, task).filter(({ isCertain }) => isCertain),
);
