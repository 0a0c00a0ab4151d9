// Reads numbers and strings at addresses of a process.

import { type Address, hex, PAGE } from '../base/address.js';
import { ImageError, isGap } from '../base/errors.js';
import { REDACTED } from '../base/redaction.js';
import { bufferForPages } from '../io/copy-speed.js';

export interface MemorySource {
  /** Fills the whole target, or throws an error that names the first address that it could not read. */
  readInto(address: Address, target: Uint8Array): void;
}

/**
 * What a read takes the bytes for. A `word` is a pointer or a size. A `record` is an int, a string or a run of bytes. Redaction
 * treats them differently: see export/redact/recorder.ts.
 */
export type ReadKind = 'word' | 'record' | 'other';

const CACHED_PAGES = 4096;
/** The cache has one more slot, for a read that crosses a page or whose page is readable only in part. */
const SPARE_SLOT = CACHED_PAGES * PAGE;
const MOST_PAGES_AHEAD = 32;
const LONGEST_C_STRING = 1 << 16;

/** Typed reads of a process's memory, through a direct-mapped page cache. A failed read throws; it never gives zeros. */
export class AddressSpace {
  private readonly cache = bufferForPages(SPARE_SLOT + PAGE);
  private readonly view = new DataView(this.cache.buffer, this.cache.byteOffset);
  /** A Buffer's own `indexOf` takes longer to check its arguments than to search. */
  private readonly plainCache = new Uint8Array(this.cache.buffer, this.cache.byteOffset);
  private readonly pageInSlot = new Float64Array(CACHED_PAGES).fill(Number.NaN);
  private nextPage = Number.NaN;
  private pagesAhead = 1;

  /** The latest failure to read memory that the process had. A search that ignores failed reads looks here. */
  lastGap: ImageError | undefined;

  /** Set if the answers are for somebody who may not see the application's data. */
  hidesContents = false;

  constructor(protected readonly source: MemorySource) {}

  /**
   * The same memory, for a search that goes through what may be the application's data. Redaction keeps only the pointers that
   * such a search has read, and in a redacted image the rest reads as zeros.
   */
  get scanning(): AddressSpace {
    return this;
  }

  /** A string that the user or the application has supplied, such as an argument. Redaction keeps none. */
  contentString(address: Address): string {
    return this.hidesContents ? REDACTED : this.cString(address);
  }

  /** The same for a `char*` at this address, or null for a null pointer. */
  contentStringAt(pointer: Address): string | null {
    const address = this.word(pointer);
    return address === 0 ? null : this.contentString(address);
  }

  /** Called for each read that has succeeded, but for comparisons. */
  protected observe(_address: Address, _length: number, _kind: ReadKind): void {}

  private locate(address: Address, length: number, kind: ReadKind = 'other'): number {
    const at = this.find(address, length);
    this.observe(address, length, kind);
    return at;
  }

  /** Makes at most a page of bytes present in the cache, and gives their offset there. */
  private find(address: Address, length: number): number {
    const page = Math.floor(address / PAGE);
    const within = address - page * PAGE;
    const slot = page & (CACHED_PAGES - 1);
    if (within + length <= PAGE && (this.pageInSlot[slot] === page || this.load(page, slot)))
      return slot * PAGE + within;
    this.fetch(address, this.cache.subarray(SPARE_SLOT, SPARE_SLOT + length));
    return SPARE_SLOT;
  }

  private load(page: number, slot: number): boolean {
    // After each miss that directly follows the last, as in a pass over many objects, more pages are read ahead.
    this.pagesAhead = page === this.nextPage ? Math.min(MOST_PAGES_AHEAD, 2 * this.pagesAhead) : 1;
    const count = Math.min(this.pagesAhead, CACHED_PAGES - slot);
    return (count > 1 && this.loadRun(page, slot, count)) || this.loadRun(page, slot, 1);
  }

  private loadRun(page: number, slot: number, count: number): boolean {
    this.pageInSlot.fill(Number.NaN, slot, slot + count);
    this.nextPage = Number.NaN;
    try {
      this.source.readInto(page * PAGE, this.cache.subarray(slot * PAGE, (slot + count) * PAGE));
    } catch (error) {
      if (error instanceof ImageError) return false;
      throw error;
    }
    for (let index = 0; index < count; index++) this.pageInSlot[slot + index] = page + index;
    this.nextPage = page + count;
    return true;
  }

  /** Puts bytes that a bulk read has already fetched into the cache, before many small reads of them. */
  keep(address: Address, bytes: Uint8Array): void {
    for (let page = Math.ceil(address / PAGE); (page + 1) * PAGE <= address + bytes.length; page++) {
      const slot = page & (CACHED_PAGES - 1);
      const start = page * PAGE - address;
      this.cache.set(bytes.subarray(start, start + PAGE), slot * PAGE);
      this.pageInSlot[slot] = page;
    }
  }

  /** For bulk reads, which bypass the cache. */
  readInto(address: Address, target: Uint8Array): void {
    this.fetch(address, target);
    this.observe(address, target.length, 'record');
  }

  private fetch(address: Address, target: Uint8Array): void {
    try {
      this.source.readInto(address, target);
    } catch (error) {
      if (isGap(error)) this.lastGap = error;
      throw error;
    }
  }

  bytes(address: Address, length: number): Buffer {
    if (!(length >= 0 && length < 2 ** 31)) {
      throw new ImageError('corrupt', `the data at ${hex(address)} claims a length of ${length} bytes`, address);
    }
    if (length <= PAGE) {
      const at = this.locate(address, length, 'record');
      return Buffer.from(this.cache.subarray(at, at + length));
    }
    const bytes = Buffer.allocUnsafeSlow(length);
    this.readInto(address, bytes);
    return bytes;
  }

  equals(address: Address, expected: Uint8Array): boolean {
    if (expected.length > PAGE) return this.bytes(address, expected.length).equals(expected);
    const at = this.find(address, expected.length);
    for (let i = 0; i < expected.length; i++) if (this.cache[at + i] !== expected[i]) return false;
    return true;
  }

  u8(address: Address): number {
    return this.view.getUint8(this.locate(address, 1));
  }

  i8(address: Address): number {
    return this.view.getInt8(this.locate(address, 1));
  }

  u16(address: Address): number {
    return this.view.getUint16(this.locate(address, 2), true);
  }

  i16(address: Address): number {
    return this.view.getInt16(this.locate(address, 2), true);
  }

  u32(address: Address): number {
    return this.view.getUint32(this.locate(address, 4), true);
  }

  i32(address: Address): number {
    return this.view.getInt32(this.locate(address, 4, 'record'), true);
  }

  u64(address: Address): bigint {
    return this.view.getBigUint64(this.locate(address, 8), true);
  }

  i64(address: Address): bigint {
    return this.view.getBigInt64(this.locate(address, 8), true);
  }

  f32(address: Address): number {
    return this.view.getFloat32(this.locate(address, 4), true);
  }

  f64(address: Address): number {
    return this.view.getFloat64(this.locate(address, 8), true);
  }

  /** A pointer or a size. One above 2^53 is damage: it is rounded, and reading from it fails as unmapped. */
  word(address: Address): number {
    const at = this.locate(address, 8, 'word');
    return this.view.getUint32(at, true) + this.view.getUint32(at + 4, true) * 2 ** 32;
  }

  cString(address: Address): string {
    for (let length = 0; length < LONGEST_C_STRING; ) {
      const rest = PAGE - ((address + length) % PAGE);
      const at = this.find(address + length, rest);
      // Most strings are read while this code is still interpreted, when a native search is far quicker than a loop.
      const count = this.plainCache.indexOf(0, at) - at;
      if (count >= 0 && count < rest) this.observe(address, length + count + 1, 'record');
      if (count >= 0 && count < rest && length === 0) return this.cache.toString('utf8', at, at + count);
      if (count >= 0 && count < rest) return this.bytes(address, length + count).toString();
      length += rest;
    }
    throw new ImageError('corrupt', `the string at ${hex(address)} has no end`, address);
  }

  /** The string that a `char*` at this address points to, or null for a null pointer. */
  cStringAt(pointer: Address): string | null {
    const address = this.word(pointer);
    return address === 0 ? null : this.cString(address);
  }
}
