import { probe } from '../../formats/errors.js';

import { alignDown, contains, type Range, rangeAt, WORD } from '../../memory/address.js';
import { partialResolver } from '../../typedb/vm.js';
import { heapOf } from '../gc/heap.js';
import { type JavaThread, javaThreads } from '../threads/java-threads.js';
import { threadFacts } from '../threads/thread-objects.js';
import { type ObjectReader, objectReader } from './object-reader.js';

/**
 * Memory that a collection has allocated for the thread that asked for it, which has not yet woken. It is not cleared,
 * so what it held before may well parse as objects.
 */
export interface Grant extends Range {
  readonly thread: JavaThread;
  /** Otherwise the request may be an earlier one, whose remains are still on the stack. */
  readonly isCertain: boolean;
}

/** A header of this very size is that of the finished object, or else of a like one that was there before. */
function looksFinished(objects: ObjectReader, { start, end }: Range): boolean {
  const type = objects.classInHeader(start);
  return type !== undefined && objects.sizeOf(start, type) === end - start;
}

function certaintyOf(objects: ObjectReader, { start, end }: Range): 'certain' | 'possible' | undefined {
  const { vm, layout } = objects;
  const { spaces } = heapOf(vm);
  const space = rangeAt(spaces, start);
  if (!space || end <= start) return undefined;
  if (!space.humongous && end === space.top) return looksFinished(objects, { start, end }) ? 'possible' : 'certain';
  // A collection leaves eden empty, and a humongous object starts a region.
  if (start !== space.start) return undefined;
  if (space.role === 'eden') return end < space.top ? 'possible' : undefined;
  const isHumongous = space.humongous === 'start' && rangeAt(spaces, end - 1)?.humongous;
  // G1 clears just the header of a humongous one.
  return isHumongous && vm.memory.u32(start + layout.klassOffset) === 0 ? 'certain' : undefined;
}

/** The request for a collection lies in its thread's native frames, and has the size in words just before the result. */
function grantTo(objects: ObjectReader, thread: JavaThread): Grant | undefined {
  const { vm } = objects;
  const sp = alignDown(Number(thread.registers?.[vm.image.core.cpu.sp] ?? 0), WORD);
  const end = thread.fields.struct('_anchor').pointer('_last_Java_sp');
  if (!contains(thread.stack, sp) || !contains(thread.stack, end)) return undefined;
  const ownBuffer = thread.fields.struct('_tlab').pointer('_start');
  let possible: Grant | undefined;
  for (let slot = sp + WORD; slot < end; slot += WORD) {
    const start = vm.memory.word(slot);
    const range = { start, end: start + WORD * vm.memory.word(slot - WORD) };
    const certainty = start === ownBuffer ? undefined : certaintyOf(objects, range);
    if (certainty === 'certain') return { ...range, thread, isCertain: true };
    if (certainty) possible = { ...range, thread, isCertain: false };
  }
  return possible;
}

export const grants = partialResolver((vm, task): Grant[] =>
  javaThreads(vm, task).flatMap(
    (thread) =>
      probe(() => {
        if (!thread.isBlocked || heapOf(vm).mustBeTraced) return [];
        const objects = objectReader(vm, task);
        const grant = grantTo(objects, thread);
        // A thread that sleeps or parks is blocked too, and has asked for nothing.
        return grant && threadFacts(objects, thread.object).state === 'RUNNABLE' ? grant : [];
      }) ?? [],
  ),
);

/** The memory that is known to hold no objects yet. */
export const certainGrants = partialResolver((vm, task): Range[] =>
  grants(vm, task).filter(({ isCertain }) => isCertain),
);
