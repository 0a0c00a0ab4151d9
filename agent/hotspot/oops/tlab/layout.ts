import { type Address, alignUp, WORD } from '../../../base/address.js';
import { resolver } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { objectLayout } from '../layout.js';

/** Gives the true end of a thread-local allocation buffer, which lies a little past the end that the thread uses. */
export const tlabEnd = resolver((vm): ((tlab: VMObject) => Address) => {
  const { types } = vm;
  const { alignment, arrayLengthOffset } = objectLayout(vm);
  const prefetch = vm.statics(
    types.findField('ThreadLocalAllocBuffer', '_reserve_for_allocation_prefetch')
      ? 'ThreadLocalAllocBuffer'
      : 'Abstract_VM_Version',
  );
  // There is room for the filler object that retires it, and for prefetching past its last object.
  const exportedFiller = types.findField('CollectedHeap', '_lab_alignment_reserve');
  const hasBareFillers = types.findField('JavaThread', '_vthread') !== undefined;
  const filler = exportedFiller
    ? WORD * vm.memory.word(exportedFiller.address)
    : hasBareFillers
      ? alignment > WORD
        ? 0
        : 2 * WORD
      : arrayLengthOffset + 4;
  const reserve = alignUp(Math.max(filler, WORD * prefetch.number('_reserve_for_allocation_prefetch')), alignment);
  // From 11, sampling can lower `_end`, and the unexported field after it keeps the full one.
  const end = types.offset('ThreadLocalAllocBuffer', '_end');
  const fullEnd = types.offset('ThreadLocalAllocBuffer', '_desired_size') - end === 2 * WORD ? end + WORD : end;
  return (tlab) => vm.memory.word(tlab.address + fullEnd) + reserve;
});
