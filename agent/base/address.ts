// Addresses and ranges of addresses: their arithmetic, and their text.

import { ImageError } from './errors.js';

/**
 * An address in the image. It is a number, so bitwise operators would cut it to 32 bits: use arithmetic and these
 * helpers. The brand is optional so that arithmetic needs no casts.
 */
export type Address = number & { readonly brand?: 'address' };

/** From `start` up to, but not including, `end`. */
export interface Range {
  readonly start: Address;
  readonly end: Address;
}

export const WORD = 8;
export const PAGE = 4096;

const HALF = 2 ** 24;

/** An address as coldspot prints it: `0x` and lower-case digits. */
export function hex(value: number | bigint): string {
  if (typeof value === 'bigint' || !(value >= HALF && Number.isSafeInteger(value))) return `0x${value.toString(16)}`;
  // Small integers convert several times faster than doubles do.
  return `0x${((value / HALF) | 0).toString(16)}${((value & (HALF - 1)) | HALF).toString(16).slice(1)}`;
}
export const alignDown = (value: number, alignment: number): number => Math.floor(value / alignment) * alignment;
export const alignUp = (value: number, alignment: number): number => Math.ceil(value / alignment) * alignment;
export const contains = (range: Range, address: Address): boolean => address >= range.start && address < range.end;
export const sizeOf = (range: Range): number => range.end - range.start;
export const formatRange = (range: Range): string => `${hex(range.start)}-${hex(range.end)}`;
export const byStart = (a: Range, b: Range): number => a.start - b.start;

/** In sorted ranges that do not overlap, the index of the first that ends after the address. */
export function firstEndingAfter(ranges: readonly Range[], address: Address): number {
  let low = 0;
  for (let high = ranges.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (ranges[middle].end <= address) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function rangeAt<T extends Range>(ranges: readonly T[], address: Address): T | undefined {
  const range: T | undefined = ranges[firstEndingAfter(ranges, address)];
  return range && range.start <= address ? range : undefined;
}

/** Reads an address as gdb, hs_err files and thread dumps print it: hex, in any case, with or without 0x. */
export function parseAddress(text: string): Address {
  // We print an object as Class@0x1234, so that form is accepted. Class@1234 is not: Java prints a hash code in that way.
  const digits = /^(?:[<[(@]|\S+@(?=0x))?(?:0x)?([0-9a-f]+)[>\]),:]*$/i.exec(text.trim())?.[1];
  if (!digits) throw new ImageError('bad-input', `"${text}" is not an address; write it in hex, as in 0x7f3a00001000`);
  const address = Number.parseInt(digits, 16);
  if (!Number.isSafeInteger(address)) {
    throw new ImageError(
      'bad-input',
      `${text.trim()} is above every user-space address; check that it was copied whole`,
    );
  }
  return address;
}
