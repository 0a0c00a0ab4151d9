// Reads OtherRegionsTable, G1's remembered set through JDK 17. The cards of each source region are first kept in a
// sparse table. If there are too many they get a bitmap, and in the end just one bit stands for the whole region. See
// HotSpot's gc/g1/heapRegionRemSet.hpp.

import type { Address } from '../../../../base/address.js';
import { hex, WORD } from '../../../../base/address.js';
import { bounded, ImageError } from '../../../../base/errors.js';
import type { AddressSpace } from '../../../../process/address-space.js';
import type { SetVisitor } from './visitor.js';
import { visitBits } from './visitor.js';

export interface OtherRegionsLayout {
  /** These three are offsets in a HeapRegionRemSet. */
  readonly coarseMap: number;
  readonly firstFine: number;
  readonly sparseTable: number;
  /** sizeof(BitMap), and where its pointer is. Its size in bits follows that. */
  readonly bitmap: { readonly size: number; readonly bits: number };
  /** In an RSHashTable. Its buckets follow its entries. */
  readonly sparse: { readonly capacity: number; readonly entries: number };
  /** A SparsePRTEntry starts with its region and its link. Without a count, its cards end at -1. */
  readonly entry: {
    readonly size: number;
    readonly cards: number;
    readonly cardSize: 2 | 4;
    readonly count?: number;
    readonly capacity: number;
  };
  readonly cardsPerRegion: number;
  /** By the address of a HeapRegion. */
  readonly regionIndexes: ReadonlyMap<Address, number>;
}

const NONE = -1;
const INT = 4;

function readSparse(memory: AddressSpace, layout: OtherRegionsLayout, table: Address, visitor: SetVisitor): void {
  const { sparse, entry, cardsPerRegion } = layout;
  const capacity = bounded(memory.word(table + sparse.capacity), 'hash buckets');
  const [entries, buckets] = [0, WORD].map((offset) => memory.word(table + sparse.entries + offset));
  visitor.overhead(INT * capacity);
  for (let bucket = 0, seen = 0; bucket < capacity; bucket++) {
    for (
      let index = memory.i32(buckets + INT * bucket);
      index !== NONE;
      index = memory.i32(entries + index * entry.size + INT)
    ) {
      const start = entries + index * entry.size;
      const region = memory.i32(start);
      const count = entry.count === undefined ? entry.capacity : memory.i32(start + entry.count);
      if (index < 0 || ++seen > capacity || (region & (capacity - 1)) !== bucket || count > entry.capacity)
        throw new ImageError('corrupt', `the sparse table at ${hex(table)} has an entry out of place`, start);
      visitor.container('sparse', region * cardsPerRegion, entry.size);
      for (let each = 0; each < count; each++) {
        const at = start + entry.cards + each * entry.cardSize;
        const card = entry.cardSize === INT ? memory.i32(at) : memory.u16(at);
        if (card !== NONE) visitor.cards(region * cardsPerRegion + card, 1);
      }
    }
  }
}

/** A PerRegionTable is its region, its bitmap, a count, and the next one. */
function readFine(memory: AddressSpace, layout: OtherRegionsLayout, first: Address, visitor: SetVisitor): void {
  const { bitmap, cardsPerRegion, regionIndexes } = layout;
  const next = WORD + bitmap.size + WORD;
  for (let table = first, seen = 0; table !== 0; table = memory.word(table + next)) {
    const region = regionIndexes.get(memory.word(table));
    const pointer = table + WORD + bitmap.bits;
    if (memory.word(pointer + WORD) !== cardsPerRegion || ++seen > 1 << 24)
      throw new ImageError('corrupt', `no fine table is at ${hex(table)}`, table);
    // Entries outlive their source, which G1 may have given back.
    if (region === undefined) continue;
    const bits = memory.bytes(memory.word(pointer), cardsPerRegion / 8);
    visitor.container('fine', region * cardsPerRegion, next + 2 * WORD + bits.length);
    visitBits(bits, region * cardsPerRegion, visitor);
  }
}

export function readOtherRegions(
  memory: AddressSpace,
  layout: OtherRegionsLayout,
  set: Address,
  visitor: SetVisitor,
): void {
  const { cardsPerRegion } = layout;
  readSparse(memory, layout, memory.word(set + layout.sparseTable), visitor);
  readFine(memory, layout, memory.word(set + layout.firstFine), visitor);
  const pointer = set + layout.coarseMap + layout.bitmap.bits;
  const regions = bounded(memory.word(pointer + WORD), 'heap regions');
  const bits = regions === 0 ? new Uint8Array() : memory.bytes(memory.word(pointer), Math.ceil(regions / 8));
  visitor.overhead(bits.length);
  visitBits(bits, 0, {
    ...visitor,
    cards(region) {
      visitor.container('coarse', region * cardsPerRegion, 0);
      visitor.cards(region * cardsPerRegion, cardsPerRegion);
    },
  });
}
