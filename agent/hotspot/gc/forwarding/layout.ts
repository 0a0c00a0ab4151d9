// When a collector moves an object, it writes the new address into the old copy's mark word. This reads such forwarding
// pointers. See oops/markWord.hpp.

import { type Address, WORD } from '../../../base/address.js';
import { isAmong } from '../../../typedb/layout.js';
import { resolver, type Vm } from '../../../typedb/vm.js';
import { objectLayout } from '../../classes/headers/layout.js';
import { reservedHeap } from '../layout.js';

/** markWord::marked_value, in the lock bits. */
const FORWARDED = 3;
const LOCK_BITS = 2;
const TAG_MASK = 7;

/**
 * Whether the lock bits of an object's mark word say "marked". A full collection sets them on each live object, and any
 * collection on one that has a new address.
 */
export const isForwarded = ({ memory }: Vm, object: Address): boolean => (memory.u8(object) & FORWARDED) === FORWARDED;

/** The address in a forwarded mark word. */
export const forwardeeOf = ({ memory }: Vm, object: Address): Address =>
  memory.word(object) - (memory.u8(object) & TAG_MASK);

/** From 24 a full collection writes a count of words from the heap's start instead (FullGCForwarding), below the class's bits. */
export const fullForwardeeOf = resolver((vm): ((object: Address) => Address) => {
  if (!isAmong(vm, { since: 24 })) return (object) => forwardeeOf(vm, object);
  const { memory } = vm;
  const { start } = reservedHeap(vm);
  const { hasCompactHeaders, klassShift } = objectLayout(vm);
  const highLimit = 2 ** (hasCompactHeaders ? klassShift : 32);
  return (object) => {
    const low = memory.u32(object) >>> LOCK_BITS;
    const high = memory.u32(object + 4) % highLimit;
    return start + WORD * (high * 2 ** (32 - LOCK_BITS) + low);
  };
});
