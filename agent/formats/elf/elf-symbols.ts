import { bounded } from '../../base/errors.js';
import { cStringAt, readBytes, wordAt } from '../../io/byte-source.js';
import type { ElfFile } from './elf.js';

export const SYMBOL_SIZE = 24;
const SHT_SYMTAB = 2;
const STT_OBJECT = 1;
const STT_FUNC = 2;

/** An ELF symbol table, searched in place: libjvm has 70,000 entries and a command needs a handful. */
export class ElfSymbols {
  private readonly words: DataView;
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
    const values = this.known.get(name) ?? this.search(name);
    this.known.set(name, values);
    return values;
  }

  private search(name: string): number[] {
    const values: number[] = [];
    const { names, entries } = this;
    const fields = new Uint32Array(
      entries.buffer,
      entries.byteOffset,
      Math.floor(entries.length / SYMBOL_SIZE) * (SYMBOL_SIZE / 4),
    );
    for (let start = names.indexOf(`${name}\0`); start >= 0; start = names.indexOf(`${name}\0`, start + 1)) {
      for (let index = fields.indexOf(start); index >= 0; index = fields.indexOf(start, index + 1)) {
        const at = 4 * index;
        if (at % SYMBOL_SIZE === 0 && entries.readUInt16LE(at + 6) !== 0) values.push(wordAt(entries, at + 8));
      }
    }
    return values;
  }

  /** The function or variable that covers a value. */
  containing(value: number): { name: string; offset: number; size: number } | undefined {
    const { entries, words } = this;
    for (let at = 0; at + SYMBOL_SIZE <= entries.length; at += SYMBOL_SIZE) {
      const offset = value - words.getUint32(at + 8, true);
      const size = words.getUint32(at + 16, true);
      if (offset < 0 || offset >= size) continue;
      const type = entries[at + 4] & 0xf;
      if (type === STT_OBJECT || type === STT_FUNC)
        return { name: cStringAt(this.names, words.getUint32(at, true)), offset, size };
    }
    return undefined;
  }
}
