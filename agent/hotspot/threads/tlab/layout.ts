// A TLAB is a piece of the heap that one thread allocates from without a lock. This reads its bounds. See
// gc/shared/threadLocalAllocBuffer.hpp.

import type { Address, Range } from '../../../base/address.js';
import { alignUp, WORD } from '../../../base/address.js';
import { fact } from '../../../typedb/fact.js';
import { isAmong, optionalField } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { objectLayout } from '../../classes/headers/layout.js';
import { hasVirtualThreads } from '../layout.js';

/** The room that is kept for the filler object that retires a buffer. */
function fillerReserve(vm: Vm): number {
  const exported = optionalField(vm, 'CollectedHeap', '_lab_alignment_reserve', { since: 25 });
  if (exported) return WORD * vm.memory.word(exported.address);
  const { alignment, arrayLengthOffset } = objectLayout(vm);
  // A filler was an int[] until JDK-8284435, which came with virtual threads, let it be a bare object.
  if (!hasVirtualThreads(vm)) return arrayLengthOffset + Int32Array.BYTES_PER_ELEMENT;
  return alignment > WORD ? 0 : 2 * WORD;
}

/** The room that is kept for prefetching past the last object. 27 keeps none. */
function prefetchReserve(vm: Vm): number {
  const name = '_reserve_for_allocation_prefetch';
  const isInBuffer = optionalField(vm, 'ThreadLocalAllocBuffer', name, { since: 11, until: 26 });
  if (!isInBuffer && isAmong(vm, { since: 27 })) return 0;
  return WORD * vm.statics(isInBuffer ? 'ThreadLocalAllocBuffer' : 'Abstract_VM_Version').number(name);
}

/** A thread-local allocation buffer. Its true end lies a little past the end that the thread uses. */
export interface Tlab extends Range {
  readonly address: Address;
  readonly top: Address;
}

/** Gives the buffer of a JavaThread. */
export const tlabReader = fact<(thread: VMObject) => Tlab>({
  name: 'allocation buffers',
  source: 'assumed',
  check: "one unexported word follows a buffer's end",
  read(vm) {
    const reserve = alignUp(Math.max(fillerReserve(vm), prefetchReserve(vm)), objectLayout(vm).alignment);
    // From JEP 331 on, sampling can lower `_end`, and the unexported `_allocation_end` after it keeps the full one.
    const fullEnd = vm.types.offset('ThreadLocalAllocBuffer', '_end') + WORD * wordsAfterEnd(vm);
    return (thread) => {
      const tlab = thread.struct('_tlab');
      const { address } = tlab;
      return {
        address,
        start: tlab.pointer('_start'),
        top: tlab.pointer('_top'),
        end: vm.memory.word(address + fullEnd) + reserve,
      };
    };
  },
  holds: (vm) => wordsAfterEnd(vm) === 1 || isAmong(vm, { until: 10 }),
});

/** 1 where a word lies between `_end` and `_desired_size`, or else 0. */
function wordsAfterEnd({ types }: Vm): number {
  const distance =
    types.offset('ThreadLocalAllocBuffer', '_desired_size') - types.offset('ThreadLocalAllocBuffer', '_end');
  return distance === 2 * WORD ? 1 : 0;
}
