// G1CardSet, from JDK 18: a hash table from each part of the heap to a container of its cards. See HotSpot's
// gc/g1/g1CardSet.hpp and g1CardSetContainers.hpp.

import type { Address } from '../../../../base/address.js';
import { alignUp, hex, WORD } from '../../../../base/address.js';
import { ImageError, probe } from '../../../../base/errors.js';
import type { AddressSpace } from '../../../../process/address-space.js';
import type { Buckets } from '../../../hashtables/buckets.js';
import { concurrentBuckets } from '../../../hashtables/buckets.js';
import type { SetVisitor } from './visitor.js';
import { visitBits } from './visitor.js';

const CARD_SET = { manager: 0, configuration: 8, table: 16 } as const;
export const CARD_SET_SIZE = 32;
const CONFIGURATION = { bitsPerCard: 0, arrayCapacity: 4, howlBuckets: 8, cards: 12, bitmapCards: 20 } as const;
/** A node is its link, and then a G1CardSetHashTableValue. */
const VALUE = { cardRegion: 0, container: 8 } as const;
const NODE_SIZE = 24;
/** In the two low bits of a container's pointer. One with all bits set is full. */
const TAG = { inline: 0, array: 1, bitmap: 2, howl: 3 } as const;
const FULL = 2n ** 64n - 1n;
const INLINE = { countAt: 2n, countBits: 3, cardsAt: 5 } as const;
/** Each container starts with a reference count. The highest bit of an array's count is its lock. */
const CONTAINER = { arrayCount: 12, data: 16 } as const;
const ARRAY_COUNT_MASK = 0x7fffffff;
/** Where the ConcurrentHashTable's pointer to its buckets can be in a G1CardSetHashTable. */
const INNER_TABLE_OFFSETS = [2, 3, 4, 5].map((words) => WORD * words);

type Configuration = Record<keyof typeof CONFIGURATION, number>;

function configurationOf(memory: AddressSpace, set: Address): Configuration {
  const start = memory.word(set + CARD_SET.configuration);
  return Object.fromEntries(
    Object.entries(CONFIGURATION).map(([name, offset]) => [name, memory.u32(start + offset)]),
  ) as Configuration;
}

function bucketsOf(memory: AddressSpace, set: Address): Buckets {
  const table = memory.word(set + CARD_SET.table);
  for (const offset of INNER_TABLE_OFFSETS) {
    const buckets = probe(() => concurrentBuckets(memory, table + offset, true));
    if (buckets) return buckets;
  }
  // This read throws if the image lacks the table, so that the error names that and not an unknown layout.
  memory.bytes(memory.word(table + INNER_TABLE_OFFSETS[2]) || table, WORD);
  throw new ImageError('corrupt', `the card set at ${hex(set)} has no hash table`, set);
}

/**
 * Whether an address is a G1CardSet: its memory manager points to the same configuration as it does, and its hash table to
 * the same manager.
 */
export const isCardSet = (memory: AddressSpace, set: Address): boolean =>
  probe(() => {
    const manager = memory.word(set + CARD_SET.manager);
    if (memory.word(manager + WORD) !== memory.word(set + CARD_SET.configuration)) return false;
    const { bitsPerCard, cards, howlBuckets, bitmapCards } = configurationOf(memory, set);
    return (
      cards === 2 ** bitsPerCard &&
      howlBuckets * bitmapCards === cards &&
      memory.word(memory.word(set + CARD_SET.table) + WORD) === manager
    );
  }) ?? false;

class CardSetReader {
  private readonly configuration: Configuration;

  constructor(
    private readonly memory: AddressSpace,
    private readonly set: Address,
    private readonly visitor: SetVisitor,
  ) {
    this.configuration = configurationOf(memory, set);
  }

  read(): void {
    const { memory, visitor } = this;
    const buckets = bucketsOf(memory, this.set);
    visitor.overhead(WORD * buckets.count);
    for (let index = 0; index < buckets.count; index++) {
      for (const { symbol: value } of buckets.at(index).entries) {
        visitor.overhead(NODE_SIZE);
        this.container(value + VALUE.container, memory.u32(value + VALUE.cardRegion) * this.configuration.cards);
      }
    }
  }

  /**
   * A howl is a container that is split into buckets. Of the containers in those, only a bitmap counts its cards from the
   * start of its bucket.
   */
  private container(slot: Address, firstCard: number, bucket?: number): void {
    const { memory, visitor, configuration } = this;
    const pointer = memory.u64(slot);
    const tag = Number(pointer & 3n);
    const start = Number(pointer) - tag;
    const isInHowl = bucket !== undefined;
    const first = firstCard + (bucket ?? 0) * configuration.bitmapCards;
    if (pointer === FULL) {
      visitor.container(isInHowl ? 'howl full' : 'full', first, 0);
      visitor.cards(first, isInHowl ? configuration.bitmapCards : configuration.cards);
    } else if (tag === TAG.inline) {
      const count = Number(BigInt.asUintN(INLINE.countBits, pointer >> INLINE.countAt));
      if (count > 0) visitor.container(isInHowl ? 'howl inline' : 'inline', first, 0);
      for (let index = 0; index < count; index++) {
        const shifted = pointer >> BigInt(INLINE.cardsAt + index * configuration.bitsPerCard);
        visitor.cards(firstCard + Number(BigInt.asUintN(configuration.bitsPerCard, shifted)), 1);
      }
    } else if (tag === TAG.array) {
      const count = memory.u32(start + CONTAINER.arrayCount) & ARRAY_COUNT_MASK;
      if (count > configuration.arrayCapacity) throw this.damage(slot);
      visitor.container(
        isInHowl ? 'howl array' : 'array',
        first,
        alignUp(CONTAINER.data + 2 * configuration.arrayCapacity, WORD),
      );
      for (let index = 0; index < count; index++)
        visitor.cards(firstCard + memory.u16(start + CONTAINER.data + 2 * index), 1);
    } else if (tag === TAG.bitmap && isInHowl) {
      const bits = memory.bytes(start + CONTAINER.data, Math.ceil(configuration.bitmapCards / 8));
      visitor.container('howl bitmap', first, CONTAINER.data + bits.length);
      visitBits(bits, first, visitor);
    } else if (tag === TAG.howl && !isInHowl) {
      visitor.container('howl', first, CONTAINER.data + WORD * configuration.howlBuckets);
      for (let index = 0; index < configuration.howlBuckets; index++)
        this.container(start + CONTAINER.data + WORD * index, firstCard, index);
    } else throw this.damage(slot);
  }

  private damage(slot: Address): ImageError {
    return new ImageError('corrupt', `the card set at ${hex(this.set)} has no valid container at ${hex(slot)}`, slot);
  }
}

export const readCardSet = (memory: AddressSpace, set: Address, visitor: SetVisitor): void =>
  new CardSetReader(memory, set, visitor).read();
