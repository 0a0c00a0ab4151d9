// Sets of object addresses as bitmaps. A JavaScript Set ends at 2^24 entries, and a heap can have far more objects.

import { type Address, alignDown, WORD } from './address.js';
import { copyInto } from './column.js';

export const CHUNK_BYTES = 2 ** 20;
const CHUNK_BITS = CHUNK_BYTES / WORD;
const CHUNK_WORDS = CHUNK_BITS / 32;
export const BYTES_PER_BIT_WORD = 32 * WORD;

export function popCount(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** Copies bits that follow those of `into`. Only the first word can have bits of both. */
export function appendBits(into: Int32Array, at: number, bits: Int32Array): void {
  const shared = into[at];
  copyInto(into, bits, at);
  into[at] |= shared;
}

/** All that an AddressSet holds, as plain data. */
export interface AddressBits {
  readonly start: Address;
  /**
   * The heap is divided into chunks of 1 MiB. For each chunk, this has the index of its first word in `bits`, or -1 if the
   * chunk holds no objects and so has no bits.
   */
  readonly wordOfChunk: Int32Array;
  readonly chunkOfSlot: readonly number[];
  readonly bits: Int32Array;
  /** For each word of `bits`, how many members come before it. It is empty until the set is sealed. */
  readonly ranks: Uint32Array;
}

type UsedParts = readonly { readonly start: Address; readonly top: Address }[];

function emptyBits(spaces: UsedParts, isShared: boolean): AddressBits {
  const used = spaces.filter(({ start, top }) => top > start);
  const start = used[0]?.start ?? 0;
  const chunkAt = (address: Address): number => (address - start) / CHUNK_BYTES;
  const wordOfChunk = new Int32Array(Math.ceil(chunkAt(used.at(-1)?.top ?? 0))).fill(-1);
  const chunkOfSlot: number[] = [];
  for (const space of used) {
    for (let chunk = Math.floor(chunkAt(space.start)); chunk < chunkAt(space.top); chunk++) {
      if (wordOfChunk[chunk] >= 0) continue;
      wordOfChunk[chunk] = CHUNK_WORDS * chunkOfSlot.length;
      chunkOfSlot.push(chunk);
    }
  }
  return {
    start,
    wordOfChunk,
    chunkOfSlot,
    bits: new Int32Array(new (isShared ? SharedArrayBuffer : ArrayBuffer)(4 * CHUNK_WORDS * chunkOfSlot.length)),
    ranks: new Uint32Array(0),
  };
}

/**
 * A set of object addresses, with one bit for each 8 bytes of the used heap. Once it is sealed, it also numbers its members
 * in address order. That number is an object's index in every array that has an entry for each object.
 */
export class AddressSet {
  private readonly start: Address;
  private readonly wordOfChunk: Int32Array;
  private readonly chunkOfSlot: readonly number[];
  private readonly bits: Int32Array;
  private ranks: Uint32Array;

  /**
   * Makes an empty set for these spaces, or a view of another set's data. With 'shared' the bits are in a
   * SharedArrayBuffer, which other threads can read without a copy.
   */
  constructor(source: UsedParts | AddressBits, sharing?: 'shared') {
    const data = 'bits' in source ? source : emptyBits(source, sharing === 'shared');
    this.start = data.start;
    this.wordOfChunk = data.wordOfChunk;
    this.chunkOfSlot = data.chunkOfSlot;
    this.bits = data.bits;
    this.ranks = data.ranks;
  }

  /** A sealed set, from the `bits` of one that was made for the same spaces. */
  static sealed(spaces: UsedParts, bits: Int32Array): AddressSet {
    const set = new AddressSet({ ...emptyBits(spaces, false), bits });
    set.seal();
    return set;
  }

  get data(): AddressBits {
    const { start, wordOfChunk, chunkOfSlot, bits, ranks } = this;
    return { start, wordOfChunk, chunkOfSlot, bits, ranks };
  }

  /** The index of the word that holds an address's bit, or -1 if it is unaligned or outside the used heap. */
  private wordOf(offset: number): number {
    // This is offset / CHUNK_BYTES. The bundler leaves a named constant as a variable, which would cost a real division
    // here.
    const chunk = offset * 2 ** -20;
    if (!(chunk >= 0 && chunk < this.wordOfChunk.length) || (offset & 7) !== 0) return -1;
    const first = this.wordOfChunk[chunk | 0];
    // `&` cuts the offset to 32 bits, which is safe because only its low 20 are needed.
    return first < 0 ? -1 : first + ((offset & 0xfffff) >>> 8);
  }

  get isEmpty(): boolean {
    return this.nextUsedWord(0) === this.bits.length;
  }

  has(address: Address): boolean {
    const offset = address - this.start;
    const word = this.wordOf(offset);
    return word >= 0 && (this.bits[word] & (1 << (offset >>> 3))) !== 0;
  }

  add(address: Address): void {
    const offset = address - this.start;
    const word = this.wordOf(offset);
    if (word >= 0) this.bits[word] |= 1 << (offset >>> 3);
  }

  /** Adds the first `count` addresses. Several threads may do this to a shared set at once. */
  addShared(addresses: Float64Array, count: number): void {
    let word = -1;
    let pending = 0;
    for (let index = 0; index < count; index++) {
      const offset = addresses[index] - this.start;
      const next = this.wordOf(offset);
      if (next !== word) {
        if (word >= 0) Atomics.or(this.bits, word, pending);
        word = next;
        pending = 0;
      }
      pending |= 1 << (offset >>> 3);
    }
    if (word >= 0) Atomics.or(this.bits, word, pending);
  }

  /** Adds every word from `start` up to `end`. */
  addRange(start: Address, end: Address): void {
    for (let offset = start - this.start; this.start + offset < end; ) {
      const word = this.wordOf(offset);
      const bit = (offset >>> 3) & 31;
      const count = Math.min(32 - bit, Math.ceil((end - this.start - offset) / WORD));
      if (word >= 0) this.bits[word] |= (-1 >>> (32 - count)) << bit;
      offset += WORD * count;
    }
  }

  /**
   * Adds members that are above all that it has, from a bitmap whose first bit stands for `first`. That must be a multiple of BYTES_PER_BIT_WORD
   * from this set's start.
   */
  addBits(first: Address, bits: Int32Array): void {
    for (let done = 0; done < bits.length; ) {
      const offset = first - this.start + BYTES_PER_BIT_WORD * done;
      const piece = bits.subarray(done, done + CHUNK_WORDS - (offset % CHUNK_BYTES) / BYTES_PER_BIT_WORD);
      const word = this.wordOf(offset);
      if (word >= 0) appendBits(this.bits, word, piece);
      done += piece.length;
    }
  }

  /** The words that have the bits of a range, which must lie in one chunk and start at a word. They are no copy. */
  bitsIn(start: Address, length: number): Int32Array {
    const first = this.wordOf(start - this.start);
    return this.bits.subarray(first, first + length / BYTES_PER_BIT_WORD);
  }

  /** Copies the words that have the bits of a range. Gives the address that the first bit stands for. */
  copyMarks(start: Address, end: Address, into: Int32Array): { first: Address; bytesPerBit: number } {
    const first = this.start + alignDown(start - this.start, BYTES_PER_BIT_WORD);
    for (let index = 0, count = Math.ceil((end - first) / BYTES_PER_BIT_WORD); index < count; index++) {
      const word = this.wordOf(first - this.start + BYTES_PER_BIT_WORD * index);
      into[index] = word < 0 ? 0 : this.bits[word];
    }
    return { first, bytesPerBit: WORD };
  }

  /**
   * Takes the members of a range out of the set, writes their offsets from `start` into `offsets`, and gives how many there
   * were. The range must lie in one chunk.
   */
  moveInto(offsets: Int32Array, start: Address, length: number): number {
    const first = this.wordOf(start - this.start);
    let count = 0;
    for (let word = 0; word < length / BYTES_PER_BIT_WORD; word++) {
      if (this.bits[first + word] === 0) continue;
      for (let rest = this.bits[first + word]; rest !== 0; rest &= rest - 1)
        offsets[count++] = BYTES_PER_BIT_WORD * word + WORD * (31 - Math.clz32(rest & -rest));
      this.bits[first + word] = 0;
    }
    return count;
  }

  nextLive(address: Address, limit: Address): Address {
    for (let offset = address - this.start; this.start + offset < limit; ) {
      const word = this.wordOf(offset);
      const bit = (offset >>> 3) & 31;
      const rest = word < 0 ? 0 : this.bits[word] >>> bit;
      if (rest !== 0) return Math.min(limit, this.start + offset + WORD * (31 - Math.clz32(rest & -rest)));
      offset += WORD * (32 - bit);
    }
    return limit;
  }

  *members(): Generator<Address> {
    for (let word = this.nextUsedWord(0); word < this.bits.length; word = this.nextUsedWord(word + 1)) {
      const chunk = this.chunkOfSlot[Math.floor(word / CHUNK_WORDS)];
      const first = this.start + chunk * CHUNK_BYTES + (word % CHUNK_WORDS) * BYTES_PER_BIT_WORD;
      for (let rest = this.bits[word]; rest !== 0; rest &= rest - 1)
        yield first + WORD * (31 - Math.clz32(rest & -rest));
    }
  }

  private nextUsedWord(from: number): number {
    const { bits } = this;
    let word = from;
    while (word < bits.length && bits[word] === 0) word++;
    return word;
  }

  /** The last member that is below `address` and not below `floor`. If there is none, it gives `floor`. */
  previous(address: Address, floor: Address): Address {
    for (let offset = address - WORD - this.start; this.start + offset > floor; ) {
      const word = this.wordOf(offset);
      const bit = (offset >>> 3) & 31;
      const rest = word < 0 ? 0 : this.bits[word] << (31 - bit);
      if (rest !== 0) return Math.max(floor, this.start + offset - WORD * Math.clz32(rest));
      offset -= WORD * (bit + 1);
    }
    return floor;
  }

  /** Numbers the members, and gives their count. Nothing may be added afterwards. */
  seal(): number {
    this.ranks = new Uint32Array(new SharedArrayBuffer(this.bits.byteLength));
    let count = 0;
    for (let word = 0; word < this.bits.length; word++) {
      this.ranks[word] = count;
      count += popCount(this.bits[word]);
    }
    return count;
  }

  /** A member's number, or -1 for any other address. */
  indexOf(address: Address): number {
    const offset = address - this.start;
    const word = this.wordOf(offset);
    const bit = 1 << (offset >>> 3);
    if (word < 0 || (this.bits[word] & bit) === 0) return -1;
    return this.ranks[word] + popCount(this.bits[word] & (bit - 1));
  }

  /** Does `indexOf` for each address. In a loop of their own, the processor waits for many at once. */
  indexesOf(addresses: Float64Array, indexes: Int32Array): void {
    for (let each = 0; each < addresses.length; each++) indexes[each] = this.indexOf(addresses[each]);
  }

  addressAt(index: number): Address {
    let word = 0;
    for (let end = this.ranks.length; end - word > 1; ) {
      const middle = (word + end) >>> 1;
      if (this.ranks[middle] <= index) word = middle;
      else end = middle;
    }
    let rest = this.bits[word];
    for (let skip = index - this.ranks[word]; skip > 0; skip--) rest &= rest - 1;
    const bit = 32 * (word % CHUNK_WORDS) + 31 - Math.clz32(rest & -rest);
    return this.start + this.chunkOfSlot[Math.floor(word / CHUNK_WORDS)] * CHUNK_BYTES + WORD * bit;
  }
}
