// Reads the headers of an ELF file: a core, a library or a program.

import { bounded, ImageError } from '../../base/errors.js';
import { type ByteSource, cStringAt, readBytes, wordAt } from '../../io/byte-source.js';

export const ELF_MAGIC = '\x7fELF';
export const ELF_HEADER_SIZE = 64;
export const PROGRAM_HEADER_SIZE = 56;
export const SECTION_HEADER_SIZE = 64;
export const ET_CORE = 4;
export const PT_LOAD = 1;
export const PT_DYNAMIC = 2;
export const PT_NOTE = 4;
export const PF_X = 1;
export const PF_W = 2;
export const PF_R = 4;
/** The segment count did not fit the ELF header, and is in the first section header. */
export const PN_XNUM = 0xffff;
const NT_GNU_BUILD_ID = 3;
const SHT_NOTE = 7;
const SHT_NOBITS = 8;

export interface ProgramHeader {
  readonly type: number;
  readonly flags: number;
  readonly offset: number;
  readonly address: number;
  readonly fileSize: number;
  readonly memorySize: number;
}

export interface SectionHeader {
  /** Where its name is in the table of sections' names. */
  readonly name: number;
  readonly type: number;
  readonly flags: number;
  readonly offset: number;
  readonly size: number;
  readonly link: number;
}

export interface Note {
  readonly owner: string;
  readonly type: number;
  readonly data: Buffer;
}

export const parseProgramHeaders = (table: Buffer): ProgramHeader[] =>
  Array.from({ length: Math.floor(table.length / PROGRAM_HEADER_SIZE) }, (_, index) => {
    const at = index * PROGRAM_HEADER_SIZE;
    return {
      type: table.readUInt32LE(at),
      flags: table.readUInt32LE(at + 4),
      offset: wordAt(table, at + 8),
      address: wordAt(table, at + 16),
      fileSize: wordAt(table, at + 32),
      memorySize: wordAt(table, at + 40),
    };
  });

/** A 64-bit little-endian ELF file, on disk or mapped in memory. */
export class ElfFile {
  readonly type: number;
  readonly machine: number;
  private readonly header: Buffer;

  constructor(readonly source: ByteSource) {
    this.header = readBytes(source, 0, ELF_HEADER_SIZE);
    if (this.header.toString('latin1', 0, 4) !== ELF_MAGIC) throw new ImageError('corrupt', 'it has no ELF header');
    if (this.header[4] !== 2 || this.header[5] !== 1) {
      const cpu = this.header[4] === 1 ? '32-bit' : 'big-endian';
      throw new ImageError('unsupported', `unsupported CPU (${cpu}); give a core from x86-64 or aarch64`);
    }
    this.type = this.header.readUInt16LE(16);
    this.machine = this.header.readUInt16LE(18);
  }

  programHeaders(): ProgramHeader[] {
    let count = this.header.readUInt16LE(56);
    if (count === PN_XNUM) count = this.extendedSegmentCount();
    const size = bounded(count, 'segments') * PROGRAM_HEADER_SIZE;
    return parseProgramHeaders(readBytes(this.source, wordAt(this.header, 32), size));
  }

  private extendedSegmentCount(): number {
    const sections = wordAt(this.header, 40);
    if (sections + SECTION_HEADER_SIZE <= this.source.size)
      return readBytes(this.source, sections + 44, 4).readUInt32LE();
    // With 65,535 segments or more, the count is in a section header at the end of the file, which a truncated core has
    // lost. The notes start right after the table of segments, so their offset gives the count too.
    const table = wordAt(this.header, 32);
    return Math.floor((wordAt(readBytes(this.source, table + 8, 8), 0) - table) / PROGRAM_HEADER_SIZE);
  }

  sectionHeaders(): SectionHeader[] {
    const count = this.header.readUInt16LE(60);
    const table = readBytes(this.source, wordAt(this.header, 40), count * SECTION_HEADER_SIZE);
    return Array.from({ length: count }, (_, index) => {
      const at = index * SECTION_HEADER_SIZE;
      return {
        name: table.readUInt32LE(at),
        type: table.readUInt32LE(at + 4),
        flags: table.readUInt32LE(at + 8),
        offset: wordAt(table, at + 24),
        size: wordAt(table, at + 32),
        link: table.readUInt32LE(at + 40),
      };
    });
  }

  /** The sections that have bytes in the file, by their names. */
  namedSections(): Map<string, SectionHeader> {
    const sections = this.sectionHeaders();
    const table = sections.at(this.header.readUInt16LE(62));
    if (!table) return new Map();
    const names = readBytes(this.source, table.offset, bounded(table.size, 'bytes of ELF symbols'));
    return new Map(
      sections.filter(({ type }) => type !== SHT_NOBITS).map((each) => [cStringAt(names, each.name), each]),
    );
  }

  /** The GNU build ID in hex. */
  buildId(): string | undefined {
    const segments = this.programHeaders();
    // A file that dwz has made has only sections.
    const notes =
      segments.length > 0
        ? segments.filter(({ type }) => type === PT_NOTE).map(({ offset, fileSize }) => ({ offset, size: fileSize }))
        : this.sectionHeaders().filter(({ type }) => type === SHT_NOTE);
    return notes
      .filter(({ size }) => size <= 1 << 16)
      .flatMap(({ offset, size }) => parseNotes(readBytes(this.source, offset, size)))
      .find((note) => note.owner === 'GNU' && note.type === NT_GNU_BUILD_ID)
      ?.data.toString('hex');
  }
}

export const padNote = (size: number): number => Math.ceil(size / 4) * 4;

export function parseNotes(bytes: Buffer): Note[] {
  const notes: Note[] = [];
  for (let at = 0; at + 12 <= bytes.length; ) {
    const ownerSize = bytes.readUInt32LE(at);
    const dataStart = at + 12 + padNote(ownerSize);
    const dataEnd = dataStart + bytes.readUInt32LE(at + 4);
    if (dataEnd > bytes.length) throw new ImageError('corrupt', 'the image is damaged: a note runs past its segment');
    if (ownerSize === 0 && dataEnd === dataStart) break;
    const owner = cStringAt(bytes, at + 12, at + 12 + ownerSize);
    notes.push({ owner, type: bytes.readUInt32LE(at + 8), data: bytes.subarray(dataStart, dataEnd) });
    at = padNote(dataEnd);
  }
  return notes;
}
