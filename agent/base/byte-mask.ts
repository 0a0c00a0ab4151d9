// A set of single bytes of an address space, with a bit for each. Only the blocks that have a member take memory.

import { type Address, WORD } from './address.js';

const BLOCK = 1 << 16;
/** Each byte of the mask stands for one word of memory. */
const MASK_SIZE = BLOCK / WORD;
const ENTRY_SIZE = WORD + MASK_SIZE;
const WHOLE = 0xff;
/** For four bits of a mask, the 32-bit number that keeps those bytes. */
const HALVES = Int32Array.from({ length: 16 }, (_, bits) =>
  [0, 1, 2, 3].reduce((half, byte) => ((bits >> byte) & 1 ? half | (0xff << (8 * byte)) : half), 0),
);

/** The bits from `from` up to `to` that lie in the mask's byte at `index`. */
const bitsAt = (index: number, from: number, to: number): number =>
  (WHOLE << Math.max(0, from - WORD * index)) & (WHOLE >> Math.max(0, WORD * (index + 1) - to));

export class ByteMask {
  private readonly blocks = new Map<number, Uint8Array>();

  static decode(bytes: Buffer): ByteMask {
    const mask = new ByteMask();
    for (let at = 0; at + ENTRY_SIZE <= bytes.length; at += ENTRY_SIZE)
      mask.blocks.set(bytes.readDoubleLE(at), bytes.subarray(at + WORD, at + ENTRY_SIZE));
    return mask;
  }

  encode(): Buffer {
    return Buffer.concat(
      [...this.blocks].flatMap(([number, bits]) => [Buffer.from(Float64Array.of(number).buffer), bits]),
    );
  }

  add(start: Address, length: number): void {
    this.eachBlock(start, length, (number, from, to) => {
      const bits = this.blockNumbered(number);
      const [first, last] = [from >> 3, (to - 1) >> 3];
      if (last - first > 1) bits.fill(WHOLE, first + 1, last);
      bits[first] |= bitsAt(first, from, to);
      bits[last] |= bitsAt(last, from, to);
    });
  }

  /** Adds the bytes that a mask of whole words has. That is quicker than `add` for the millions of objects of a heap. */
  addWords(start: Address, words: Uint8Array): void {
    this.eachBlock(start, WORD * words.length, (number, from, to) => {
      const bits = this.blockNumbered(number);
      const shift = (number * BLOCK - start) / WORD;
      for (let index = from >> 3; index < to >> 3; index++) bits[index] |= words[(index + shift) | 0];
    });
  }

  remove(start: Address, length: number): void {
    this.eachBlock(start, length, (number, from, to) => {
      const bits = this.blocks.get(number);
      for (let index = from >> 3; bits && index <= (to - 1) >> 3; index++) bits[index] &= ~bitsAt(index, from, to);
    });
  }

  hasAll(start: Address, length: number): boolean {
    let hasAll = true;
    this.eachBlock(start, length, (number, from, to) => {
      const bits = this.blocks.get(number);
      for (let index = from >> 3; hasAll && index <= (to - 1) >> 3; index++)
        hasAll = (~(bits?.[index] ?? 0) & bitsAt(index, from, to)) === 0;
    });
    return hasAll;
  }

  /** Whether any of these words has a byte in the set. */
  touchesWords(start: Address, length: number): boolean {
    let touches = false;
    this.eachBlock(start, length, (number, from, to) => {
      const bits = this.blocks.get(number);
      for (let index = from >> 3; bits && !touches && index <= (to - 1) >> 3; index++) touches = bits[index] !== 0;
    });
    return touches;
  }

  /** Zeroes each of these bytes of memory that is not in the set. */
  apply(start: Address, bytes: Uint8Array): void {
    this.eachBlock(start, bytes.length, (number, from, to) => {
      const bits = this.blocks.get(number);
      const at = number * BLOCK + from - start;
      const part = bytes.subarray(at, at + to - from);
      if (!bits) part.fill(0);
      else if ((from | to | part.byteOffset) % WORD === 0) applyToWords(bits.subarray(from >> 3, to >> 3), part);
      else for (let byte = from; byte < to; byte++) if (!((bits[byte >> 3] >> (byte & 7)) & 1)) part[byte - from] = 0;
    });
  }

  private blockNumbered(number: number): Uint8Array {
    let bits = this.blocks.get(number);
    if (!bits) {
      bits = new Uint8Array(MASK_SIZE);
      this.blocks.set(number, bits);
    }
    return bits;
  }

  /** `from` and `to` are counted from the start of the block. */
  private eachBlock(start: Address, length: number, visit: (number: number, from: number, to: number) => void): void {
    for (let done = 0; done < length; ) {
      const number = Math.floor((start + done) / BLOCK);
      const from = (start + done - number * BLOCK) | 0;
      const count = Math.min(length - done, BLOCK - from);
      visit(number, from, from + count);
      done += count;
    }
  }
}

function applyToWords(bits: Uint8Array, bytes: Uint8Array): void {
  const halves = new Int32Array(bytes.buffer, bytes.byteOffset, 2 * bits.length);
  for (let index = 0; index < bits.length; index++) {
    halves[2 * index] &= HALVES[bits[index] & 0xf];
    halves[2 * index + 1] &= HALVES[bits[index] >> 4];
  }
}
