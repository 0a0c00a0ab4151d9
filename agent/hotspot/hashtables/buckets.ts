// Reads the buckets of HotSpot's three kinds of hash table: the compact one of an archive (classfile/compactHashtable.hpp),
// the chained one of old releases, and utilities/concurrentHashTable.hpp.

import { type Address, hex, WORD } from '../../base/address.js';
import { bounded, ImageError } from '../../base/errors.js';
import type { AddressSpace } from '../../process/address-space.js';

export interface BucketEntry {
  /** What the entry leads to: a Symbol, or in other tables a String or a Klass. 0 if the collector has cleared it. */
  readonly symbol: Address;
  /** The key's hash, if this kind of table stores it. */
  readonly storedHash: number | undefined;
  /** Where that hash is, in a table that the running VM fills. */
  readonly hashSlot?: Address;
}

export interface Bucket {
  readonly kind: 'value-only' | 'hash/offset pairs' | 'chain';
  readonly entries: readonly BucketEntry[];
}

/** The storage of a hash table. A key belongs in the bucket numbered by its hash modulo the count. */
export interface Buckets {
  readonly structure: 'compact' | 'chained' | 'concurrent';
  readonly address: Address;
  /** Addresses in the arrays that it is made of, where those can be in a mapped file. */
  readonly storage?: readonly Address[];
  readonly count: number;
  /** The number of symbols that the table itself claims, where that is known. */
  readonly statedSize: number | undefined;
  /** With `hash`, entries that store another hash may be left out. */
  at(index: number, hash?: number): Bucket;
}

const COMPACT = { base: 0, bucketCount: 8, entryCount: 12, buckets: 16, entries: 24 } as const;
const BUCKET_TYPE = { pairs: 0, valueOnly: 1, end: 3 } as const;
const TYPE_SHIFT = 30;
const INDEX_MASK = 2 ** TYPE_SHIFT - 1;

/** The read-only table of a CDS archive. One with no buckets is not in use. An offset in it counts units of `scale` bytes. */
export function compactBuckets(memory: AddressSpace, address: Address, scale: number = 1): Buckets {
  const base = memory.word(address + COMPACT.base);
  const count = bounded(memory.u32(address + COMPACT.bucketCount), 'hash buckets');
  const buckets = memory.word(address + COMPACT.buckets);
  const words = memory.word(address + COMPACT.entries);
  return {
    structure: 'compact',
    storage: [buckets, words],
    address,
    count,
    statedSize: count === 0 ? 0 : memory.u32(address + COMPACT.entryCount),
    at(index, hash) {
      const info = memory.u32(buckets + 4 * index);
      const first = info & INDEX_MASK;
      if (info >>> TYPE_SHIFT === BUCKET_TYPE.valueOnly) {
        return {
          kind: 'value-only',
          entries: [{ symbol: base + scale * memory.u32(words + 4 * first), storedHash: undefined }],
        };
      }
      const end = memory.u32(buckets + 4 * index + 4) & INDEX_MASK;
      if (info >>> TYPE_SHIFT !== BUCKET_TYPE.pairs || end < first) {
        throw new ImageError('corrupt', `bucket ${index} has the invalid header ${hex(info)}`, buckets + 4 * index);
      }
      bounded(end - first, 'entries in one chain');
      const entries: BucketEntry[] = [];
      for (let at = first; at < end; at += 2) {
        const storedHash = memory.u32(words + 4 * at);
        if ((hash ?? storedHash) === storedHash)
          entries.push({ symbol: base + scale * memory.u32(words + 4 * at + 4), storedHash });
      }
      return { kind: 'hash/offset pairs', entries };
    },
  };
}

/**
 * Follows a linked list whose pointers may have flags in their two low bits. It detects a cycle with Brent's algorithm (BIT
 * 20, 1980), which needs no set of the nodes seen.
 */
function chain(
  memory: AddressSpace,
  head: Address,
  nextOffset: number,
  entryOf: (node: Address) => BucketEntry,
): Bucket {
  const entries: BucketEntry[] = [];
  for (let link = head, landmark = 0; ; ) {
    const node = memory.word(link) - (memory.u8(link) & 3);
    if (node === 0) return { kind: 'chain', entries };
    if (node === landmark) throw new ImageError('corrupt', `the chain at ${hex(head)} runs in a circle`, node);
    const length = bounded(entries.push(entryOf(node)), 'entries in one chain');
    if ((length & (length - 1)) === 0) landmark = node;
    link = node + nextOffset;
  }
}

export interface ChainedLayout {
  readonly size: number;
  readonly buckets: number;
  readonly entryCount: number;
  readonly hash: number;
  readonly next: number;
  readonly symbol: number;
}

/** The runtime table through 11. */
export function chainedBuckets(memory: AddressSpace, address: Address, layout: ChainedLayout): Buckets {
  const buckets = memory.word(address + layout.buckets);
  const entryOf = (node: Address): BucketEntry => ({
    symbol: memory.word(node + layout.symbol),
    storedHash: memory.u32(node + layout.hash),
    hashSlot: node + layout.hash,
  });
  return {
    structure: 'chained',
    address,
    count: bounded(memory.i32(address + layout.size), 'hash buckets'),
    statedSize: memory.i32(address + layout.entryCount),
    at: (index) => chain(memory, buckets + WORD * index, layout.next, entryOf),
  };
}

const INNER = { buckets: 0, log2Size: 8, size: 16, mask: 24 } as const;
const REDIRECTED = 2;

function innerTableSize(memory: AddressSpace, inner: Address): number | undefined {
  const size = memory.word(inner + INNER.size);
  const isConsistent =
    size > 1 && size === 2 ** memory.word(inner + INNER.log2Size) && memory.word(inner + INNER.mask) === size - 1;
  return isConsistent ? bounded(size, 'hash buckets') : undefined;
}

/**
 * The runtime table after 11, or undefined if `innerPointer` does not lead to one. Its nodes hold a pointer to the
 * symbol, or later the symbol itself.
 */
export function concurrentBuckets(
  memory: AddressSpace,
  innerPointer: Address,
  symbolIsInline: boolean,
): Buckets | undefined {
  const inner = memory.word(innerPointer);
  const size = innerTableSize(memory, inner);
  if (size === undefined) return undefined;
  const buckets = memory.word(inner + INNER.buckets);
  const resizeTarget = memory.word(innerPointer + WORD);
  const entryOf = (node: Address): BucketEntry => ({
    symbol: symbolIsInline ? node + WORD : memory.word(node + WORD),
    storedHash: undefined,
  });
  return {
    structure: 'concurrent',
    address: inner,
    count: size,
    statedSize: undefined,
    at(index) {
      const head = buckets + WORD * index;
      if (resizeTarget === 0 || !(memory.u8(head) & REDIRECTED)) return chain(memory, head, 0, entryOf);
      // The table is doubling, and this bucket has become two, whose chains may still share a tail.
      const grown = memory.word(resizeTarget + INNER.buckets);
      const both = [index, index + size].flatMap((half) => chain(memory, grown + WORD * half, 0, entryOf).entries);
      return { kind: 'chain', entries: [...new Map(both.map((entry) => [entry.symbol, entry])).values()] };
    },
  };
}

/** The same table, with each value decoded. */
export const leadingTo = (buckets: Buckets, decode: (value: Address) => Address): Buckets => ({
  ...buckets,
  at(index, hash) {
    const { kind, entries } = buckets.at(index, hash);
    return { kind, entries: entries.map(({ symbol, storedHash }) => ({ symbol: decode(symbol), storedHash })) };
  },
});
