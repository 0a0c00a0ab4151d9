// Hands large results to another thread in shared memory, which is used again once that thread has taken them.
//
// Transferring buffers would be simpler. But once a thread has transferred one, V8 checks at each use of any typed array whether
// it is detached, and the loops of the graph take a third longer.

import { alignUp } from '../base/address.js';
import { type Arrays, copyInto, type NumberArray } from '../base/column.js';

/** Its pages take no memory until they are written. */
const LEAST_SIZE = 1 << 24;
const ALIGNMENT = 8;

/** Says whether a parcel is in use. */
export type Receipt = Int32Array;

export class Parcels {
  private readonly all: Receipt[] = [];

  /** Copies the arrays to a free parcel. They are valid until its receipt is given to `release`. */
  pack<A extends Arrays>(arrays: A): A & { readonly receipt: Receipt } {
    const size = Object.values(arrays).reduce((sum, { byteLength }) => sum + alignUp(byteLength, ALIGNMENT), ALIGNMENT);
    let receipt = this.all.find((each) => each.buffer.byteLength >= size && Atomics.load(each, 0) === 0);
    if (!receipt) {
      receipt = new Int32Array(new SharedArrayBuffer(Math.max(size, LEAST_SIZE)), 0, 1);
      this.all.push(receipt);
    }
    Atomics.store(receipt, 0, 1);
    let end = ALIGNMENT;
    const packed = Object.entries(arrays).map(([name, array]) => {
      const Type = array.constructor as new (buffer: ArrayBufferLike, start: number, length: number) => NumberArray;
      const copy = new Type(receipt.buffer, end, array.length);
      copyInto(copy, array, 0);
      end += alignUp(array.byteLength, ALIGNMENT);
      return [name, copy];
    });
    return { ...Object.fromEntries(packed), receipt };
  }
}

export function release(receipt: Receipt): void {
  Atomics.store(receipt, 0, 0);
}
