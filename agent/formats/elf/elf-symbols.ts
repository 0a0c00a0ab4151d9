// Reads an ELF symbol table, to find a symbol by its name or by an address in it.

import { bounded } from '../../base/errors.js';
import { cStringAt, readBytes, wordAt } from '../../io/byte-source.js';
import type { ElfFile } from './elf.js';

export const SYMBOL_SIZE = 24;
const SHT_SYMTAB = 2;
const STT_OBJECT = 1;
const STT_FUNC = 2;
const TYPE_MASK = 0xf;
/** Of an Elf64_Sym. */
const FIELD = { name: 0, info: 4, section: 6, value: 8, size: 16 } as const;

/** The functions and variables, by address. */
interface AddressIndex {
  /** Each one's index in the table. */
  readonly order: Uint32Array;
  readonly starts: Uint32Array;
  /**
   * For each symbol, the highest end address of that symbol and all before it. Symbols can overlap, and this says how far
   * back a search must look.
   */
  readonly reach: Float64Array;
}

/** An ELF symbol table, searched in place: libjvm has 70,000 entries and a command needs a handful. */
export class ElfSymbols {
  private readonly words: DataView;
  private byAddress?: AddressIndex;
  private readonly known = new Map<string, readonly number[]>();

  constructor(
    readonly entries: Buffer,
    readonly names: Buffer,
  ) {
    this.words = new DataView(entries.buffer, entries.byteOffset, entries.length);
  }

  /** The file's full table, or undefined if it is stripped. */
  static of(file: ElfFile): ElfSymbols | undefined {
    const sections = file.sectionHeaders();
    const table = sections.find((section) => section.type === SHT_SYMTAB);
    const names = table && sections[table.link];
    if (!table || !names) return undefined;
    const [entryBytes, nameBytes] = [table, names].map(({ offset, size }) =>
      readBytes(file.source, offset, bounded(size, 'bytes of ELF symbols')),
    );
    return new ElfSymbols(entryBytes, nameBytes);
  }

  /** The values of all defined symbols of this name. File-local variables can share one. */
  valuesOf(name: string): readonly number[] {
    return this.indexesOf(name).map((index) => wordAt(this.entries, SYMBOL_SIZE * index + FIELD.value));
  }

  private indexesOf(name: string): readonly number[] {
    const indexes = this.known.get(name) ?? this.search(name);
    this.known.set(name, indexes);
    return indexes;
  }

  private search(name: string): number[] {
    const found: number[] = [];
    const { names, entries } = this;
    const fields = new Uint32Array(
      entries.buffer,
      entries.byteOffset,
      Math.floor(entries.length / SYMBOL_SIZE) * (SYMBOL_SIZE / 4),
    );
    for (let start = names.indexOf(`${name}\0`); start >= 0; start = names.indexOf(`${name}\0`, start + 1)) {
      for (let index = fields.indexOf(start); index >= 0; index = fields.indexOf(start, index + 1)) {
        const at = 4 * index;
        if (at % SYMBOL_SIZE === 0 && entries.readUInt16LE(at + FIELD.section) !== 0) found.push(at / SYMBOL_SIZE);
      }
    }
    return found;
  }

  /** The size of the first symbol of this name. */
  sizeOf(name: string): number | undefined {
    const [index] = this.indexesOf(name);
    return index === undefined ? undefined : this.field(index, 'size');
  }

  /**
   * The function or variable that an address is in. Of several aliases it gives the shortest name, such as `free` for
   * `__libc_free`.
   */
  containing(value: number): { name: string; offset: number; size: number } | undefined {
    this.byAddress ??= this.sortByAddress();
    const { order, starts, reach } = this.byAddress;
    let after = 0;
    for (let high = starts.length; after < high; ) {
      const middle = (after + high) >>> 1;
      if (starts[middle] <= value) after = middle + 1;
      else high = middle;
    }
    let best: { name: string; offset: number; size: number } | undefined;
    for (let rank = after - 1; rank >= 0 && reach[rank] > value; rank--) {
      const offset = value - starts[rank];
      const size = this.field(order[rank], 'size');
      if (offset >= size) continue;
      const name = cStringAt(this.names, this.field(order[rank], 'name'));
      if (!best || name.length <= best.name.length) best = { name, offset, size };
    }
    return best;
  }

  /** The low half of a field, which is all of it in any real library. */
  private field(index: number, name: 'name' | 'value' | 'size'): number {
    return this.words.getUint32(SYMBOL_SIZE * index + FIELD[name], true);
  }

  private sortByAddress(): AddressIndex {
    const total = Math.floor(this.entries.length / SYMBOL_SIZE);
    // Each key has the address in its high half and the index in its low one, so a typed array's own sort orders them.
    const keys = new BigUint64Array(total);
    const halves = new Uint32Array(keys.buffer);
    let count = 0;
    for (let index = 0; index < total; index++) {
      const type = this.entries[SYMBOL_SIZE * index + FIELD.info] & TYPE_MASK;
      if (type !== STT_OBJECT && type !== STT_FUNC) continue;
      halves[2 * count] = index;
      halves[2 * count + 1] = this.field(index, 'value');
      count++;
    }
    keys.subarray(0, count).sort();
    const sorted = { order: new Uint32Array(count), starts: new Uint32Array(count), reach: new Float64Array(count) };
    for (let rank = 0, reach = 0; rank < count; rank++) {
      sorted.order[rank] = halves[2 * rank];
      sorted.starts[rank] = halves[2 * rank + 1];
      reach = Math.max(reach, sorted.starts[rank] + this.field(sorted.order[rank], 'size'));
      sorted.reach[rank] = reach;
    }
    return sorted;
  }
}
