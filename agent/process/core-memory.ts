// Finds the bytes of an address: in the core, in a file that the process had mapped, or nowhere.

import { type Address, byStart, firstEndingAfter, hex, type Range, rangeAt } from '../base/address.js';
import { ImageError } from '../base/errors.js';
import type { FileMapping } from '../formats/elf/core-notes.js';
import { OWNER } from '../formats/elf/snapshot-notes.js';
import type { MemorySource } from './address-space.js';
import type { CoreFile } from './core-file.js';

/** A segment flag of snapshots, from the range that ELF leaves to systems: memory past the stored bytes is zero. */
export const PF_ZERO_TAIL = 0x0010_0000;

/** Another flag of snapshots: the segment is a part of the heap that held no objects, and was left out. */
export const PF_UNUSED = 0x0020_0000;

export interface Segment extends Range {
  readonly flags: number;
  readonly offset: number;
  /** The end of the bytes that the core stores, or would if it were not truncated. */
  readonly storedEnd: Address;
}

export interface MappedFileReader {
  read(mapping: FileMapping, address: Address, target: Uint8Array): void;
}

/** The memory in a core's segments. Pages that were not dumped come from mapped files, if a reader is given. */
export class CoreMemory implements MemorySource {
  readonly segments: readonly Segment[];
  readonly mappings: readonly FileMapping[];
  private readonly isSnapshot: boolean;

  constructor(
    private readonly core: CoreFile,
    private readonly files?: MappedFileReader,
  ) {
    this.segments = core.segments.map(({ address: start, memorySize, fileSize, flags, offset }, index) => {
      // Damaged headers can overlap, and every search here needs ranges that do not.
      const end = Math.min(start + memorySize, core.segments[index + 1]?.address ?? Number.POSITIVE_INFINITY);
      return { start, end, storedEnd: Math.min(start + fileSize, end), flags, offset };
    });
    this.isSnapshot = core.notes.some(({ owner }) => owner === OWNER);
    this.mappings = [...core.mappings].sort(byStart);
  }

  readInto(address: Address, target: Uint8Array): void {
    for (let done = 0; done < target.length; ) done += this.readSome(address + done, target.subarray(done));
  }

  /** The end of a segment's bytes that the file really has. */
  presentEnd(segment: Segment): Address {
    return Math.min(segment.storedEnd, segment.start + Math.max(0, this.core.source.size - segment.offset));
  }

  /** The first address at or after this one whose bytes the core itself has, or Infinity. */
  nextPresent(address: Address): Address {
    for (let index = firstEndingAfter(this.segments, address); index < this.segments.length; index++) {
      const segment = this.segments[index];
      const start = Math.max(address, segment.start);
      if (start < this.presentEnd(segment)) return start;
    }
    return Number.POSITIVE_INFINITY;
  }

  private readSome(address: Address, target: Uint8Array): number {
    const nearest: Segment | undefined = this.segments[firstEndingAfter(this.segments, address)];
    const segment = nearest && nearest.start <= address ? nearest : undefined;
    const upTo = (end: Address): Uint8Array => target.subarray(0, Math.min(target.length, end - address));
    if (segment && address < segment.storedEnd) {
      const end = this.presentEnd(segment);
      if (address >= end)
        throw new ImageError('truncated', `${hex(address)} is past the end of the truncated core`, address);
      const part = upTo(end);
      this.core.source.readInto(segment.offset + (address - segment.start), part);
      return part.length;
    }
    if (segment && segment.flags & PF_ZERO_TAIL) return upTo(segment.end).fill(0).length;
    if (segment && segment.flags & PF_UNUSED) {
      const cause = 'no object was there, so the snapshot left it out; "snapshot --full" keeps it';
      throw new ImageError('not-dumped', `the memory at ${hex(address)} is not in the image: ${cause}`, address);
    }
    // gcore writes no segment at all for a mapping that it leaves out.
    const mapping = rangeAt(this.mappings, address);
    if (mapping && this.files) {
      const part = upTo(Math.min(mapping.end, segment?.end ?? nearest?.start ?? mapping.end));
      this.files.read(mapping, address, part);
      return part.length;
    }
    if (!segment && !mapping) throw new ImageError('unmapped', `${hex(address)} is not mapped in this image`, address);
    throw notDumped(address, this.isSnapshot ? NOT_IN_SNAPSHOTS : undefined);
  }
}

const NOT_IN_CORES = 'the process never used it, or its coredump_filter left it out (0x3f keeps all)';
const NOT_IN_SNAPSHOTS =
  'the process never used it, or it is the code or the contents of a file, which a snapshot leaves out';

export function notDumped(address: Address, cause: string = NOT_IN_CORES): ImageError {
  return new ImageError('not-dumped', `the memory at ${hex(address)} is not in the image: ${cause}`, address);
}
