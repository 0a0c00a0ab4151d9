// Counts the objects of batches, and their bytes, by class.

import { type Kernels, withKernels } from '../io/kernels.js';
import type { ObjectBatch } from './heap-walk.js';

/** So many objects are copied to the kernel at a time, which stay in the processor's first cache. */
const AT_ONCE = 1 << 11;
const SUMS_PER_CLASS = 4;
/** A sum is a count of 32 bits, which is enough for one part of a heap, and after 8 bytes a double for the bytes. */
const SUM_SIZE = 16;

export class ClassTally {
  private readonly kernels: Kernels;
  private readonly arrays: Record<'sizes' | 'sums', Float64Array> & Record<'classIds' | 'list', Int32Array>;
  /** The address after the last entry of `list`, which has the offsets of the sums that are in use. */
  private listEnd: number;

  /** It takes the class ids below `classCount`. */
  constructor(readonly classCount: number) {
    ({ kernels: this.kernels, arrays: this.arrays } = withKernels({
      classIds: [Int32Array, AT_ONCE],
      sizes: [Float64Array, AT_ONCE],
      sums: [Float64Array, 2 * SUMS_PER_CLASS * classCount],
      list: [Int32Array, SUMS_PER_CLASS * classCount],
    } as const));
    this.listEnd = this.arrays.list.byteOffset;
  }

  add(batch: ObjectBatch): void {
    const { classIds, sizes, sums } = this.arrays;
    for (let first = 0; first < batch.count; first += AT_ONCE) {
      const end = Math.min(batch.count, first + AT_ONCE);
      classIds.set(batch.classIds.subarray(first, end));
      sizes.set(batch.sizes.subarray(first, end));
      this.listEnd = this.kernels.addToTally(
        classIds.byteOffset,
        sizes.byteOffset,
        end - first,
        sums.byteOffset,
        this.listEnd,
      );
    }
  }

  /** Empties the tally into triples of a class id, a count and a number of bytes. A class can have several. */
  moveInto(triples: number[]): void {
    const { sums, list } = this.arrays;
    const counts = new Uint32Array(sums.buffer, sums.byteOffset, 2 * sums.length);
    for (let index = 0; list.byteOffset + 4 * index < this.listEnd; index++) {
      const sum = list[index] / SUM_SIZE;
      triples.push(Math.floor(sum / SUMS_PER_CLASS), counts[4 * sum], sums[2 * sum + 1]);
      sums[2 * sum] = 0;
      sums[2 * sum + 1] = 0;
    }
    this.listEnd = list.byteOffset;
  }
}
