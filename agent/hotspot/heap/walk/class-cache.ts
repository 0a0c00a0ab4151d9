// A small hash table from the class word in an object's header to the class's id and size. The hot loops use it in place of
// a Map.

import { alignUp } from '../../../base/address.js';
import type { JavaClass } from '../../../java/classes.js';
import { resolver } from '../../../typedb/vm.js';
import type { OopReader } from '../../oops/oop-reader.js';

// log2 of the number of entries.
const CACHE_BITS = 14;
/** A class cache entry: the header's class word, its upper half if it is wide, the class id, and the class's shape. */
export const ENTRY = { key: 0, upperKey: 1, id: 2, shape: 3, words: 4 } as const;
/** A shape is an instance's size, or for an array a negative number with the size of its header and the shift of its elements. */
export const ARRAY_SHAPE = { tag: 1 << 31, headerShift: 8, headerMask: 0xff, elementShiftMask: 3 } as const;
/** 2^32 divided by the golden ratio, for Fibonacci hashing. */
const GOLDEN = 0x9e3779b1 | 0;

export const cacheEntryOf = (key: number): number => (Math.imul(key, GOLDEN) >>> (32 - CACHE_BITS)) * ENTRY.words;

/** It outlasts a walk, since a heap may be walked in thousands of parts. */
export const classCache = resolver(() => new Int32Array(ENTRY.words << CACHE_BITS));

/**
 * Adds the class of the object at this offset of a window. Mirrors and stack chunks are left out, since their sizes do not
 * follow from their class and length.
 */
export function cacheClass({ vm, layout }: OopReader, words: Int32Array, at: number, type: JavaClass): void {
  if (!type.isLoaded || !(type.isArray || type.kind === 'instance')) return;
  const word = (at + layout.klassOffset) >> 2;
  const key = (words[word] >>> layout.klassShift) | 0;
  const shape = type.isArray
    ? ARRAY_SHAPE.tag | (type.baseSize << ARRAY_SHAPE.headerShift) | type.elementShift
    : alignUp(type.baseSize, layout.alignment);
  classCache(vm).set([key, words[word + 1], type.id, shape], cacheEntryOf(key));
}
