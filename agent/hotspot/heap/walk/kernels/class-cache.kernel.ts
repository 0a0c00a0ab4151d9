// The hash table that gives an object's class id and size from its header. An entry has the header's class bits in 8 bytes, the id
// in 4, the size of an array's element in 1, and in 3 the size without elements, plus the padding. An empty entry is all zeros.

import { CACHE_BITS, CACHE_SIZE, CLASS_CACHE, KLASS_MASK, KLASS_OFFSET, PADDING } from './memory-map';

const ID: u32 = CLASS_CACHE + 8;
const SHAPE: u32 = CLASS_CACHE + 12;
/** 2^32 divided by the golden ratio, for Fibonacci hashing. */
const GOLDEN: u32 = 0x9e3779b1;

/** The offset of the entry for the object at `at`, or else of the empty one where it would go. */
export function entryAt(at: u32, klassOffset: u32, klassMask: u64): u32 {
  const key = load<u64>(at + klassOffset) & klassMask;
  let entry = u32((u32(key) * GOLDEN) >> (32 - CACHE_BITS)) << 4;
  // V8 checks the stack at the top of each loop, so the usual case stays out of it.
  if (load<u64>(entry, CLASS_CACHE) !== key) {
    while (load<u64>(entry, CLASS_CACHE) !== key && load<u32>(entry, SHAPE) !== 0)
      entry = (entry + 16) & (CACHE_SIZE - 1);
  }
  return entry;
}

export function classIdIn(entry: u32): u32 {
  return load<u32>(entry, ID);
}

/**
 * 0 for an empty entry. It has no branch, since instances and arrays come in no order that a processor could predict: what an
 * instance has in place of a length is multiplied by 0. A negative length gives a size that fits nowhere.
 */
export function sizeAt(entry: u32, lengthAt: u32, padding: u64): u64 {
  return (u64(load<u32>(entry, SHAPE) >> 8) + u64(load<u32>(lengthAt)) * u64(load<u8>(entry, SHAPE))) & ~padding;
}

/** Whether an object of a known class fits in so many bytes. */
export function fits(size: u64, room: u32): bool {
  return size - 1 < u64(room);
}

/** Adds the class of the object at `at`. Gives false if it was there already. */
export function cacheClass(at: u32, id: u32, baseSize: u32, elementSize: u32): bool {
  const klassOffset = load<u32>(KLASS_OFFSET);
  const klassMask = load<u64>(KLASS_MASK);
  const entry = entryAt(at, klassOffset, klassMask);
  if (load<u32>(entry, SHAPE) !== 0) return false;
  store<u64>(entry, load<u64>(at + klassOffset) & klassMask, CLASS_CACHE);
  store<u32>(entry, id, ID);
  store<u32>(entry, ((baseSize + load<u32>(PADDING)) << 8) | elementSize, SHAPE);
  return true;
}
