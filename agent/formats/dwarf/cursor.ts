// Reads the numbers, strings and pointers that DWARF is encoded in.

import type { Address, Range } from '../../base/address.js';
import { hex } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';

/** The memory that has the tables. A read that fails throws. */
export interface DwarfMemory {
  u8(address: Address): number;
  i32(address: Address): number;
  u64(address: Address): bigint;
}

export const damaged = (what: string, address: Address): ImageError =>
  new ImageError('corrupt', `the unwind tables are damaged at ${hex(address)}: ${what}`, address);

/** The halves of a DW_EH_PE byte, from the Linux Standard Base. */
const FORMAT_MASK = 0x0f;
const BASE_MASK = 0x70;
const BASE = { absolute: 0x00, position: 0x10, data: 0x30 } as const;
const LEB = { unsigned: 0x01, signed: 0x09 } as const;
const SIGNED_FORMAT = 0x08;
const SIZE_OF_FORMAT: Readonly<Record<number, number>> = { 0: 8, 2: 2, 3: 4, 4: 8, 10: 2, 11: 4, 12: 8 };
const LONGEST_LEB = 10;
const LONGEST_STRING = 1 << 16;

/** Reads DWARF's encodings, and never past the end of its range. */
export class Cursor {
  position: Address;

  constructor(
    private readonly memory: Pick<DwarfMemory, 'u8'>,
    readonly range: Range,
  ) {
    this.position = range.start;
  }

  get isAtEnd(): boolean {
    return this.position >= this.range.end;
  }

  byte(): number {
    if (this.isAtEnd || this.position < this.range.start) throw damaged('a record runs past its end', this.position);
    return this.memory.u8(this.position++);
  }

  fixed(size: number, isSigned: boolean = false): bigint {
    let value = 0n;
    for (let index = 0; index < size; index++) value |= BigInt(this.byte()) << BigInt(8 * index);
    return isSigned ? BigInt.asIntN(8 * size, value) : value;
  }

  /** Quicker than `fixed`, and exact for any address or offset. */
  unsigned(size: number): number {
    let value = 0;
    for (let index = 0, scale = 1; index < size; index++, scale *= 0x100) value += scale * this.byte();
    return value;
  }

  /** Steps over some bytes, and gives their range. */
  skip(length: number): Range {
    const skipped = { start: this.position, end: this.position + length };
    if (skipped.end > this.range.end) throw damaged('a block runs past its record', skipped.start);
    this.position = skipped.end;
    return skipped;
  }

  string(): string {
    const bytes: number[] = [];
    for (let byte = this.byte(); byte !== 0; byte = this.byte())
      if (bytes.push(byte) > LONGEST_STRING) throw damaged('a string has no end', this.position);
    return Buffer.from(bytes).toString();
  }

  uleb(): number {
    return this.leb(false);
  }

  sleb(): number {
    return this.leb(true);
  }

  /** A length, and that many bytes, which are stepped over. */
  block(): Range {
    return this.skip(this.uleb());
  }

  /** A number in the format of a pointer's encoding, with no base. */
  encoded(encoding: number): number {
    const format = encoding & FORMAT_MASK;
    if (format === LEB.unsigned || format === LEB.signed) return this.leb(format === LEB.signed);
    if (!(format in SIZE_OF_FORMAT)) throw damaged(`${hex(encoding)} is no encoding`, this.position);
    return Number(this.fixed(SIZE_OF_FORMAT[format], (format & SIGNED_FORMAT) !== 0));
  }

  pointer(encoding: number): Address {
    const { position } = this;
    const base = encoding & BASE_MASK;
    if (base === BASE.absolute) return this.encoded(encoding);
    if (base === BASE.position) return position + this.encoded(encoding);
    if (base === BASE.data) return this.range.start + this.encoded(encoding);
    throw damaged(`${hex(encoding)} is no encoding`, position);
  }

  private leb(isSigned: boolean): number {
    for (let value = 0, index = 0, scale = 1; index < LONGEST_LEB; index++, scale *= 0x80) {
      const byte = this.byte();
      const digit = byte & 0x7f;
      const isLast = byte === digit;
      value += (isLast && isSigned && digit >= 0x40 ? digit - 0x80 : digit) * scale;
      if (isLast) return value;
    }
    throw damaged('a number has no end', this.position);
  }
}
