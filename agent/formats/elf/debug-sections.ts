// Reads the debug sections of an ELF file, which may be compressed with zlib or zstd.

import { type Range, sizeOf } from '../../base/address.js';
import { bounded, ImageError, isSystemError } from '../../base/errors.js';
import { type ByteSource, readBytes, wordAt } from '../../io/byte-source.js';
import { unpackingError } from '../../io/compressed.js';
import { WorkerPool } from '../../io/worker-pool.js';
import { type DebugSections, expect, type Section, type SectionName } from '../dwarf/sections.js';
import type { ElfFile, SectionHeader } from './elf.js';
import { type KeptUnit, PICK_UNITS } from './unit-stream.js';

const SHF_COMPRESSED = 0x800;
const COMPRESSIONS: Readonly<Record<number, Packed['compression']>> = { 1: 'zlib', 2: 'zstd' };
const HEADER_SIZE = 24;
/** Older tools renamed a compressed section, and started it with "ZLIB" and its size. */
const OLD_HEADER_SIZE = 12;
const WINDOW = 1 << 14;
/** A compressed .debug_info that is larger than this is not kept whole. */
const LARGEST_KEPT = 1 << 25;

interface Packed {
  readonly compression: 'zlib' | 'zstd';
  readonly part: Range;
  readonly size: number;
}

/** A section of which one piece at a time is at hand. */
class WindowedSection implements Section {
  private start = 0;
  private bytes: Uint8Array = new Uint8Array(0);

  constructor(
    readonly size: number,
    private readonly pieceAt: (offset: number) => KeptUnit,
  ) {}

  u8(offset: number): number {
    if (offset < this.start || offset - this.start >= this.bytes.length)
      ({ start: this.start, bytes: this.bytes } = this.pieceAt(offset));
    return this.bytes[offset - this.start];
  }
}

function unpacked(source: ByteSource, { compression, part, size }: Packed): Uint8Array {
  const input = readBytes(source, part.start, sizeOf(part));
  const limit = Math.max(WINDOW, size + 1);
  try {
    if (compression === 'zlib')
      return process.getBuiltinModule('node:zlib').inflateSync(input, { chunkSize: limit, maxOutputLength: limit });
    const { execFileSync } = process.getBuiltinModule('node:child_process');
    return execFileSync('zstd', ['-dc'], { input, maxBuffer: limit, stdio: 'pipe' });
  } catch (error) {
    const code = isSystemError(error) && error.code === 'ENOENT' ? 'NO_PROGRAM' : undefined;
    throw unpackingError({ code, message: (error as Error).message }, compression);
  }
}

/** Thrown for a byte of a unit that has not been unpacked yet. */
export class NotAtHand extends Error {}

/** The DWARF of one file. What it has unpacked is kept while the file is closed. */
export class ElfDebugSections implements DebugSections {
  supplement?: DebugSections;
  /** The offsets in .debug_info that were asked for in vain. */
  readonly missing = new Set<number>();
  /** How often that has happened. */
  misses = 0;
  private readonly headers: ReadonlyMap<string, SectionHeader>;
  private readonly sections = new Map<SectionName, Section>();
  private large?: Packed;
  private units: readonly KeptUnit[] = [];

  /** `hasDescriptor` says that another thread can read the file by its descriptor. */
  constructor(
    elf: ElfFile,
    private readonly file: () => ByteSource,
    private readonly hasDescriptor: boolean,
  ) {
    this.headers = elf.namedSections();
  }

  get hasLines(): boolean {
    return ['info', 'line'].every((name) => this.headers.has(`.debug_${name}`) || this.headers.has(`.zdebug_${name}`));
  }

  /** Whether each new unit costs a pass over the whole section. */
  get isStreamed(): boolean {
    return this.large !== undefined;
  }

  /** The path and the build ID of its supplement. */
  supplementLink(): { path: string; id: string } | undefined {
    const header = this.headers.get('.gnu_debugaltlink');
    if (!header) return undefined;
    const link = readBytes(this.file(), header.offset, Math.min(WINDOW, header.size));
    return { path: link.toString('utf8', 0, link.indexOf(0)), id: link.toString('hex', link.indexOf(0) + 1) };
  }

  section(name: SectionName): Section {
    const section = this.sections.get(name) ?? this.read(name);
    this.sections.set(name, section);
    return section;
  }

  /** Unpacks the units that are missing. The other sections are unpacked meanwhile. */
  fetchMissing(onWait: () => void): void {
    const packed = this.large as Packed;
    const pool = new WorkerPool(PICK_UNITS, 1);
    try {
      pool.submit({ ...packed, fd: this.file().fd as number, offsets: [...this.missing] });
      this.missing.clear();
      for (const name of ['abbrev', 'line', 'str', 'rnglists'] as const) this.section(name);
      const { units, failure } = pool.take(onWait);
      if (failure) throw unpackingError(failure, packed.compression);
      this.units = units.map((unit, index) => {
        const earlier = this.units.at(index);
        return earlier && earlier.bytes.length > unit.bytes.length ? earlier : unit;
      });
    } finally {
      pool.close();
    }
  }

  private read(name: SectionName): Section {
    const old = this.headers.get(`.zdebug_${name}`);
    const { offset, size, flags } = this.headers.get(`.debug_${name}`) ?? old ?? { offset: 0, size: 0, flags: 0 };
    expect(offset + size <= this.file().size, 'the file is truncated');
    if (!old && !(flags & SHF_COMPRESSED))
      return new WindowedSection(size, (start) => ({
        start,
        bytes: readBytes(this.file(), offset + start, Math.min(WINDOW, size - start)),
      }));
    const packed = this.packedAt({ start: offset, end: offset + size }, old !== undefined);
    if (name === 'info' && packed.size > LARGEST_KEPT && this.hasDescriptor) {
      this.large = packed;
      return new WindowedSection(packed.size, (at) => this.unitAt(at));
    }
    const bytes = unpacked(this.file(), packed);
    expect(bytes.length === packed.size, 'a section has the wrong size');
    return new WindowedSection(bytes.length, () => ({ start: 0, bytes }));
  }

  private packedAt({ start, end }: Range, isOld: boolean): Packed {
    const header = readBytes(this.file(), start, isOld ? OLD_HEADER_SIZE : HEADER_SIZE);
    const compression = isOld ? 'zlib' : COMPRESSIONS[header.readUInt32LE()];
    if (!compression) throw new ImageError('unsupported', 'it is compressed in an unknown way');
    expect(start + header.length < end, 'a compressed section is empty');
    const size = isOld ? Number(header.readBigUInt64BE(4)) : wordAt(header, 8);
    return {
      compression,
      part: { start: start + header.length, end },
      size: bounded(size, 'bytes of one debug section'),
    };
  }

  private unitAt(offset: number): KeptUnit {
    const unit = this.units.findLast(({ start }) => start <= offset);
    if (unit && offset < unit.start + unit.bytes.length) return unit;
    this.missing.add(offset);
    this.misses++;
    throw new NotAtHand();
  }
}
