// The card table has a byte for each small piece of the heap, which a store of a reference marks. A young collection scans
// only the marked pieces of the old generation. See gc/shared/cardTable.hpp.

import { type Address, hex, type Range } from '../../../base/address.js';
import type { AddressSpace } from '../../../process/address-space.js';
import { resolver } from '../../../typedb/vm.js';
import { type CardTableLayout, CLEAN_CARD, cardTableLayout } from './layout.js';

/** One byte for each card of the heap. Cards are numbered from the heap's first address. */
export class CardTable {
  readonly cardSize: number;

  constructor(
    private readonly memory: AddressSpace,
    readonly layout: CardTableLayout,
  ) {
    this.cardSize = layout.cardSize;
  }

  /** The addresses of the cards themselves. */
  get storage(): Range {
    return { start: this.layout.byteMap, end: this.addressOf(this.indexOf(this.layout.heap.end)) };
  }

  indexOf(heapAddress: Address): number {
    return Math.floor((heapAddress - this.layout.heap.start) / this.cardSize);
  }

  addressOf(index: number): Address {
    return this.layout.byteMap + index;
  }

  heapRangeOf(index: number): Range {
    const start = this.layout.heap.start + index * this.cardSize;
    return { start, end: start + this.cardSize };
  }

  valueOf(index: number): number {
    const value = this.memory.u8(this.addressOf(index));
    const { refinementByteMap } = this.layout;
    return value === CLEAN_CARD && refinementByteMap !== undefined ? this.memory.u8(refinementByteMap + index) : value;
  }

  /** The values of the cards that a heap range touches. */
  valuesIn({ start, end }: Range): Uint8Array {
    const first = this.indexOf(start);
    const count = end > start ? this.indexOf(end - 1) + 1 - first : 0;
    const values = this.memory.bytes(this.addressOf(first), count);
    const { refinementByteMap } = this.layout;
    if (refinementByteMap === undefined) return values;
    // G1 has two tables from JEP 522 on. They are merged here as G1 itself merges them when a pause begins.
    const refining = this.memory.bytes(refinementByteMap + first, count);
    for (let index = 0; index < count; index++) if (values[index] === CLEAN_CARD) values[index] = refining[index];
    return values;
  }

  stateName(value: number): string {
    return this.layout.stateNames.get(value) ?? `unknown (${hex(value)})`;
  }
}

export const cardTableOf = resolver((vm) => new CardTable(vm.memory, cardTableLayout(vm)));
