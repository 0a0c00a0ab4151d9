// When a thread cannot allocate, it asks for a collection, and the collector allocates the memory for it. This finds such
// memory while the thread is still asleep, from the request on its stack. See VM_CollectForAllocation in
// gc/shared/gcVMOperations.hpp.

import { alignDown, contains, type Range, rangeAt, WORD } from '../../../base/address.js';
import { threadFacts } from '../../../java/thread-objects.js';
import { partialResolver } from '../../../typedb/vm.js';
import { heapOf } from '../../gc/heap.js';
import type { OopReader } from '../../oops/oop-reader.js';
import { objectReader } from '../../oops/readers.js';
import { flagIsOn } from '../../runtime/flags/flags.js';
import { type JavaThread, javaThreads } from '../../threads/java-threads.js';
import { tlabReader } from '../../threads/tlab/layout.js';
import { startsRun } from './resynchronise.js';

/**
 * VM_CollectForAllocation::_result: memory that a collection has allocated for the thread that asked for it, which has not yet put it to use. It is not
 * cleared, so what it held before may well parse as objects.
 */
export interface AllocationResult extends Range {
  readonly thread: JavaThread;
  /** False if the request may be an earlier one, whose remains are still on the stack. */
  readonly isCertain: boolean;
}

/** The used part of each thread's allocation buffer. */
type Buffers = readonly Range[];

/** Memory that has been put to use is filled with objects to its very end, unless it is still a thread's buffer. */
function isUnformatted(objects: OopReader, range: Range, buffers: Buffers): boolean {
  if (buffers.some(({ start }) => contains(range, start))) return false;
  let address = range.start;
  while (address < range.end) {
    const type = objects.plausibleClass(address);
    if (!type) return true;
    address += objects.sizeOf(address, type);
  }
  return address > range.end;
}

function startsEdenUnformatted(objects: OopReader, range: Range, buffers: Buffers): boolean {
  const space = rangeAt(heapOf(objects.vm).spaces, range.start);
  return (
    space?.role === 'eden' &&
    space.start === range.start &&
    range.end <= space.top &&
    isUnformatted(objects, range, buffers)
  );
}

function certaintyOf(objects: OopReader, range: Range, buffers: Buffers): 'certain' | 'possible' | undefined {
  const { vm, layout } = objects;
  const { start, end } = range;
  const { spaces, collector } = heapOf(vm);
  const space = rangeAt(spaces, start);
  if (!space || end <= start) return undefined;
  // G1 allocates it in a fresh region. Its full regions end in retired buffers, whose bounds linger on stacks.
  if (collector.name === 'G1' && start !== space.start) return undefined;
  if (!space.humongous && end === space.top) return isUnformatted(objects, range, buffers) ? 'certain' : 'possible';
  // A collection leaves eden empty, and a humongous object starts a region.
  if (start !== space.start) return undefined;
  if (space.role === 'eden') {
    if (end > space.top) return undefined;
    const next = buffers
      .filter((buffer) => buffer.end >= end)
      .reduce((least, buffer) => Math.min(least, buffer.end), space.top);
    const isFollowed = buffers.some((buffer) => buffer.start === end) || startsRun(objects, end, { end: next, space });
    return isFollowed && isUnformatted(objects, range, buffers) ? 'certain' : 'possible';
  }
  const isHumongous = space.humongous === 'start' && rangeAt(spaces, end - 1)?.humongous;
  // G1 clears just the header of a humongous one.
  return isHumongous && vm.memory.u32(start + layout.klassOffset) === 0 ? 'certain' : undefined;
}

/** The words of the frames in which a thread runs the VM's own code. */
function nativeWords({ vm }: OopReader, thread: JavaThread): number[] {
  const sp = alignDown(thread.registerState.sp, WORD);
  const end = thread.lastJavaSp;
  if (!contains(thread.stack, sp) || !contains(thread.stack, end)) return [];
  return Array.from({ length: (end - sp) / WORD }, (_, index) => vm.memory.word(sp + WORD * index));
}

/** The request for a collection has the size in words just before the result. */
function requestedResult(objects: OopReader, thread: JavaThread, buffers: Buffers): AllocationResult | undefined {
  const ownBuffer = tlabReader(objects.vm)(thread.fields).start;
  const words = nativeWords(objects, thread);
  let possible: AllocationResult | undefined;
  for (let index = 1; index < words.length; index++) {
    const range = { start: words[index], end: words[index] + WORD * words[index - 1] };
    // The VM's allocation code leaves many such pairs of a size and an address on a stack. So if the thread has woken, more
    // evidence is needed.
    const isCandidate =
      range.start !== ownBuffer && (thread.isBlocked || startsEdenUnformatted(objects, range, buffers));
    const certainty = isCandidate ? certaintyOf(objects, range, buffers) : undefined;
    if (certainty === 'certain') return { ...range, thread, isCertain: true };
    if (certainty) possible = { ...range, thread, isCertain: false };
  }
  return possible;
}

export const allocationResults = partialResolver((vm, task): AllocationResult[] => {
  if (heapOf(vm).mustBeTraced) return [];
  const objects = objectReader(vm, task);
  const threads = javaThreads(vm, task);
  const what = 'the memory that a thread is allocating';
  const bufferOf = ({ fields }: JavaThread): Range => {
    const { start, top } = tlabReader(vm)(fields);
    return { start, end: top };
  };
  const buffers = (flagIsOn(vm, 'UseTLAB') ? threads : [])
    .flatMap((thread) => task.attempt(what, () => bufferOf(thread)) ?? [])
    .filter(({ start }) => start !== 0);
  const resultFor = (thread: JavaThread): AllocationResult | undefined => {
    // A thread that sleeps or parks is blocked too, and has asked for nothing.
    const mayHaveAsked = (thread.isBlocked || thread.isInVm) && thread.lastJavaSp !== 0;
    const current = mayHaveAsked ? thread.object : 0;
    return current !== 0 && threadFacts(objects, current).state === 'RUNNABLE'
      ? requestedResult(objects, thread, buffers)
      : undefined;
  };
  return threads.flatMap((thread) => task.attempt(what, () => resultFor(thread)) ?? []);
});

/** The memory that is known to hold no objects yet. */
export const certainAllocationResults = partialResolver((vm, task): Range[] =>
  allocationResults(vm, task).filter(({ isCertain }) => isCertain),
);
