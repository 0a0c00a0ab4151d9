import { type Address, WORD } from '../../../base/address.js';
import { resolver, type Vm } from '../../../typedb/vm.js';
import { objectLayout } from '../../oops/layout.js';
import { readFlag } from '../../runtime/flags/layout.js';

const FORWARDED = 3;
const TAG_MASK = 7;

/** A full collection gives these bits of a mark word to a live object, and any collection to one that has a new address. */
export const isForwarded = ({ memory }: Vm, object: Address): boolean => (memory.u8(object) & FORWARDED) === FORWARDED;

/** The address in a forwarded mark word. */
export const forwardeeOf = ({ memory }: Vm, object: Address): Address =>
  memory.word(object) - (memory.u8(object) & TAG_MASK);

/** From 24 a full collection writes a count of words from the heap's start instead (FullGCForwarding), below the class's bits. */
export const fullForwardeeOf = resolver((vm): ((object: Address) => Address) => {
  if (!readFlag(vm, 'UseCompactObjectHeaders')) return (object) => forwardeeOf(vm, object);
  const { memory } = vm;
  const { start } = vm.statics('Universe').follow('_collectedHeap').struct('_reserved').asRange();
  const { hasCompactHeaders, klassShift } = objectLayout(vm);
  const highLimit = 2 ** (hasCompactHeaders ? klassShift : 32);
  return (object) => start + WORD * ((memory.u32(object + 4) % highLimit) * 2 ** 30 + (memory.u32(object) >>> 2));
});
