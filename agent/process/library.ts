// Reads a shared library or a program as the process had it loaded: its segments, symbols and unwind tables.

import { posix } from 'node:path';
import type { Address, Range } from '../base/address.js';
import { bounded, forHint, ImageError, probe } from '../base/errors.js';
import { overlaps } from '../base/ranges.js';
import { ElfFile, PF_W, PF_X, type ProgramHeader, PT_DYNAMIC, PT_LOAD } from '../formats/elf/elf.js';
import { ElfSymbols, SYMBOL_SIZE } from '../formats/elf/elf-symbols.js';
import type { AddressSpace } from './address-space.js';
import { inDebugFile } from './debug-files.js';
import { withoutDeletedMark } from './file-search.js';
import type { MappedFiles } from './mapped-files.js';

const DT = { HASH: 4, STRTAB: 5, SYMTAB: 6, RELA: 7, RELASZ: 8, STRSZ: 10, GNU_HASH: 0x6ffffef5 } as const;
const PT_GNU_EH_FRAME = 0x6474e550;
const MOST_DYNAMIC_ENTRIES = 1000;

/** The entries of a dynamic section, by their tags. */
export function dynamicTags(memory: AddressSpace, section: Address): Map<number, number> {
  const tags = new Map<number, number>();
  for (let index = 0, entry = section; index < MOST_DYNAMIC_ENTRIES && memory.word(entry) !== 0; index++, entry += 16)
    tags.set(memory.word(entry), memory.word(entry + 8));
  return tags;
}

/** A shared library or program in the process, with its ELF symbols. */
export class Library {
  readonly name: string;
  private readonly headers: ProgramHeader[];
  /** What turns the file's own addresses into the process's. Zero for a program that is not position-independent. */
  readonly bias: number;
  private exported?: ElfSymbols;
  private full?: { symbols: ElfSymbols | undefined };

  constructor(
    private readonly memory: AddressSpace,
    private readonly files: MappedFiles,
    readonly path: string,
    readonly base: Address,
    /** The full symbol table, when the image carries it. */
    carried?: ElfSymbols,
    elf: ElfFile = files.elfIn(memory, path),
  ) {
    this.name = posix.basename(withoutDeletedMark(path));
    this.headers = elf.programHeaders();
    this.bias = base - (this.headers.find((header) => header.type === PT_LOAD)?.address ?? 0);
    if (carried) this.full = { symbols: carried };
  }

  /** Its data and bss. */
  get writableRanges(): Range[] {
    return this.headers
      .filter((header) => header.type === PT_LOAD && header.flags & PF_W)
      .map((header) => this.rangeOf(header));
  }

  /** Its relocations, which only the dynamic linker reads. */
  get relocations(): Range {
    const tags = this.dynamicTags();
    const start = tags.has(DT.RELA) ? this.dynamicPointer(tags, DT.RELA) : 0;
    return { start, end: start + (tags.get(DT.RELASZ) ?? 0) };
  }

  /** Its .eh_frame_hdr, which leads to its unwind tables. Undefined if it has none. */
  get unwindIndex(): Range | undefined {
    const header = this.headers.find(({ type }) => type === PT_GNU_EH_FRAME);
    return header && this.rangeOf(header);
  }

  /** From there to the end of its segment, where most linkers put the tables. */
  get unwindTail(): Range | undefined {
    const { unwindIndex } = this;
    const segments = this.headers.filter(({ type }) => type === PT_LOAD).map((header) => this.rangeOf(header));
    const segment = unwindIndex && segments.find((range) => overlaps(range, unwindIndex));
    return segment && { start: unwindIndex.start, end: segment.end };
  }

  /** The segments that hold nothing but machine code. Older linkers put the headers and constants into that segment too. */
  get codeOnlyRanges(): Range[] {
    const { unwindIndex } = this;
    return this.headers
      .filter(({ type, flags, offset }) => type === PT_LOAD && flags & PF_X && !(flags & PF_W) && offset > 0)
      .map((header) => this.rangeOf(header))
      .filter((range) => !unwindIndex || !overlaps(range, unwindIndex));
  }

  private rangeOf({ address, memorySize }: ProgramHeader): Range {
    return { start: this.bias + address, end: this.bias + address + memorySize };
  }

  /** The dynamic symbols, read from memory, so that they need no file. */
  get exportedSymbols(): ElfSymbols {
    this.exported ??= this.readExported();
    return this.exported;
  }

  /** The full table, which is never mapped. Undefined when the file is gone, or stripped with no debug file. */
  get fullSymbols(): ElfSymbols | undefined {
    this.full ??= {
      symbols:
        probe(() => ElfSymbols.of(new ElfFile(this.files.open(this.path)))) ??
        inDebugFile(this.files, this.path, ElfSymbols.of),
    };
    return this.full.symbols;
  }

  exportedAddress(name: string): Address | undefined {
    return this.exportedSymbols.valuesOf(name).map((value) => this.bias + value)[0];
  }

  /** The addresses of everything of this mangled name in the full table. */
  addressesOf(name: string): Address[] {
    return this.fullSymbols?.valuesOf(name).map((value) => this.bias + value) ?? [];
  }

  symbolAt(address: Address): { name: string; offset: number; size: number } | undefined {
    return (this.fullSymbols ?? forHint(() => this.exportedSymbols))?.containing(address - this.bias);
  }

  private dynamicTags(): Map<number, number> {
    const dynamic = this.headers.find((header) => header.type === PT_DYNAMIC);
    return dynamic ? dynamicTags(this.memory, this.bias + dynamic.address) : new Map();
  }

  private dynamicPointer(tags: ReadonlyMap<number, number>, tag: number): Address {
    const value = tags.get(tag);
    if (value === undefined) throw new ImageError('corrupt', `the dynamic section of ${this.name} is damaged`);
    // glibc relocates these entries in place, and musl does not.
    return value < this.bias ? this.bias + value : value;
  }

  private readExported(): ElfSymbols {
    const { memory } = this;
    const tags = this.dynamicTags();
    const pointer = (tag: number): Address => this.dynamicPointer(tags, tag);
    const count = tags.has(DT.HASH) ? memory.u32(pointer(DT.HASH) + 4) : this.countGnuHashed(pointer(DT.GNU_HASH));
    return new ElfSymbols(
      memory.bytes(pointer(DT.SYMTAB), bounded(count * SYMBOL_SIZE, 'bytes of ELF symbols')),
      memory.bytes(pointer(DT.STRTAB), bounded(tags.get(DT.STRSZ) ?? 0, 'bytes of ELF symbols')),
    );
  }

  /**
   * Counts the dynamic symbols. A GNU hash table does not state the count, but the last symbol is the end of the chain that
   * starts highest.
   */
  private countGnuHashed(table: Address): number {
    const { memory } = this;
    const [bucketCount, firstHashed, bloomWords] = [0, 4, 8].map((offset) => memory.u32(table + offset));
    const buckets = table + 16 + 8 * bloomWords;
    let last = 0;
    for (let i = bounded(bucketCount, 'hash buckets'); i-- > 0; ) last = Math.max(last, memory.u32(buckets + 4 * i));
    if (last < firstHashed) return firstHashed;
    for (let steps = 0; !(memory.u32(buckets + 4 * (bucketCount + last - firstHashed)) & 1); last++) {
      bounded(++steps, 'entries in one chain');
    }
    return last + 1;
  }
}
