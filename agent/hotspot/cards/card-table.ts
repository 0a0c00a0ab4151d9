import { type Address, hex, type Range } from '../../base/address.js';
import type { AddressSpace } from '../../process/address-space.js';
import { resolver } from '../../typedb/vm.js';
import { type CardTableLayout, cardTableLayout } from './layout.js';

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
    return this.memory.u8(this.addressOf(index));
  }

  /** The values of the cards that a heap range touches. */
  valuesIn({ start, end }: Range): Uint8Array {
    const first = this.indexOf(start);
    return this.memory.bytes(this.addressOf(first), end > start ? this.indexOf(end - 1) + 1 - first : 0);
  }

  stateName(value: number): string {
    return this.layout.stateNames.get(value) ?? `unknown (${hex(value)})`;
  }
}

export const cardTableOf = resolver((vm) => new CardTable(vm.memory, cardTableLayout(vm)));
