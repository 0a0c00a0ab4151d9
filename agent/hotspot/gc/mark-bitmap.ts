// Reads the bitmap in which a collector marks live objects. See HotSpot's gc/shared/markBitMap.hpp.

import type { AddressSpace } from '../../process/address-space.js';
import type { MarkBitmapLayout } from './g1/layout.js';
import type { Liveness } from './heap-model.js';

/** Liveness from a collector's bitmap, which has one bit for each address at which an object can start. */
export function markBitmap(memory: AddressSpace, { bits, heapStart, bytesPerBit }: MarkBitmapLayout): Liveness {
  return {
    copyMarks(start, end, into) {
      const firstWord = Math.floor((start - heapStart) / bytesPerBit / 32);
      const { buffer, byteOffset, byteLength } = into.subarray(
        0,
        Math.ceil((end - heapStart) / bytesPerBit / 32) - firstWord,
      );
      memory.readInto(bits + 4 * firstWord, new Uint8Array(buffer, byteOffset, byteLength));
      return { first: heapStart + 32 * firstWord * bytesPerBit, bytesPerBit };
    },
    nextLive(address, limit) {
      const end = (limit - heapStart) / bytesPerBit;
      for (let bit = Math.ceil((address - heapStart) / bytesPerBit); bit < end; ) {
        const word = Math.floor(bit / 32);
        const rest = memory.u32(bits + 4 * word) >>> (bit - 32 * word);
        if (rest !== 0) return Math.min(limit, heapStart + (bit + 31 - Math.clz32(rest & -rest)) * bytesPerBit);
        bit = 32 * word + 32;
      }
      return limit;
    },
  };
}
