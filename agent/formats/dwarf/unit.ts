// Reads one unit of .debug_info, which describes one source file as a tree of entries. See section 7.5 of DWARF 5.

import { Cursor } from './cursor.js';
import { type Attribute, FORM, readAttribute } from './forms.js';
import { ADDRESS_SIZE, contributionAt, cursorAt, type DebugSections, expect, type Section } from './sections.js';

export const AT = {
  name: 0x03,
  lineTable: 0x10,
  lowPc: 0x11,
  highPc: 0x12,
  compilationFolder: 0x1b,
  abstractOrigin: 0x31,
  specification: 0x47,
  ranges: 0x55,
  callFile: 0x58,
  callLine: 0x59,
  linkageName: 0x6e,
  stringOffsetsBase: 0x72,
  addressesBase: 0x73,
  rangeListsBase: 0x74,
  oldLinkageName: 0x2007,
} as const;

/** By the unit's type, the bytes of an id or a type's signature that its header has besides. */
const ID_SIZES: Readonly<Record<number, (offsetSize: number) => number>> = {
  2: (offsetSize) => 8 + offsetSize,
  4: () => 8,
};
const MOST_ATTRIBUTES = 256;

/** What the entries that have one code share: their tag, and the names and forms of their attributes. */
interface Abbreviation {
  readonly tag: number;
  readonly hasChildren: boolean;
  readonly hasCode: boolean;
  readonly attributes: readonly { readonly name: number; readonly form: number; readonly constant: number }[];
}

export interface Entry {
  readonly unit: Unit;
  readonly tag: number;
  readonly attributes: ReadonlyMap<number, Attribute>;
}

function readAbbreviations(cursor: Cursor): Map<number, Abbreviation> {
  const abbreviations = new Map<number, Abbreviation>();
  for (let code = cursor.uleb(); code !== 0; code = cursor.uleb()) {
    const [tag, hasChildren] = [cursor.uleb(), cursor.byte()];
    expect(hasChildren <= 1 && !abbreviations.has(code), 'an abbreviation makes no sense');
    const attributes: { name: number; form: number; constant: number }[] = [];
    for (let name = cursor.uleb(), form = cursor.uleb(); form !== 0; name = cursor.uleb(), form = cursor.uleb()) {
      const constant = form === FORM.implicitConstant ? cursor.sleb() : 0;
      expect(attributes.push({ name, form, constant }) <= MOST_ATTRIBUTES, 'an abbreviation has no end');
    }
    const hasCode = attributes.some(({ name }) => name === AT.lowPc || name === AT.ranges);
    abbreviations.set(code, { tag, hasChildren: hasChildren === 1, hasCode, attributes });
  }
  return abbreviations;
}

export class Unit {
  readonly version: number;
  readonly offsetSize: 4 | 8;
  /** The first entry, which is about the unit as a whole. */
  readonly root: Entry;
  private readonly info: Section;
  private readonly firstEntry: number;
  private readonly end: number;
  private readonly abbreviations: ReadonlyMap<number, Abbreviation>;

  constructor(
    readonly sections: DebugSections,
    readonly start: number,
  ) {
    this.info = sections.section('info');
    const { cursor, version, offsetSize } = contributionAt(this.info, start);
    this.version = version;
    this.offsetSize = offsetSize;
    const type = version >= 5 ? cursor.byte() : 0;
    if (version >= 5) expect(cursor.byte() === ADDRESS_SIZE, 'a unit is not for a 64-bit program');
    const abbreviations = cursor.unsigned(offsetSize);
    if (version < 5) expect(cursor.byte() === ADDRESS_SIZE, 'a unit is not for a 64-bit program');
    this.firstEntry = cursor.skip(ID_SIZES[type]?.(offsetSize) ?? 0).end;
    this.end = cursor.range.end;
    this.abbreviations = readAbbreviations(cursorAt(sections.section('abbrev'), abbreviations));
    this.root = this.entryAt(this.firstEntry);
  }

  entryAt(offset: number): Entry {
    const cursor = this.cursorAt(offset);
    return this.readEntry(cursor, this.abbreviationOf(cursor.uleb()));
  }

  /** Each entry that stands for machine code, with its depth in the tree. A parent comes before its children. */
  *entriesWithCode(): Generator<{ entry: Entry; depth: number }> {
    const cursor = this.cursorAt(this.firstEntry);
    const source = { cursor, offsetSize: this.offsetSize };
    let depth = 0;
    do {
      const code = cursor.uleb();
      if (code === 0) {
        depth--;
        continue;
      }
      const abbreviation = this.abbreviationOf(code);
      if (abbreviation.hasCode) yield { entry: this.readEntry(cursor, abbreviation), depth };
      else for (const { form } of abbreviation.attributes) readAttribute(source, form);
      if (abbreviation.hasChildren) depth++;
    } while (depth > 0);
    while (!cursor.isAtEnd) expect(cursor.byte() === 0, 'a unit goes on after its last entry');
  }

  addressOf({ meaning, value }: Attribute): number {
    if (meaning === 'address') return value;
    expect(meaning === 'address index', 'an address is of the wrong form');
    return this.indexed('addr', AT.addressesBase, value, ADDRESS_SIZE);
  }

  /** Undefined if it is in a supplement that is missing. `here` is the section that the attribute was read from. */
  stringOf({ meaning, value }: Attribute, here: Section = this.info): string | undefined {
    const { sections } = this;
    if (meaning === 'string here') return textAt(here, value);
    if (meaning === 'string in str') return textAt(sections.section('str'), value);
    if (meaning === 'string in line_str') return textAt(sections.section('line_str'), value);
    if (meaning === 'string in supplement')
      return sections.supplement && textAt(sections.supplement.section('str'), value);
    expect(meaning === 'string index', 'a name is of the wrong form');
    return textAt(sections.section('str'), this.indexed('str_offsets', AT.stringOffsetsBase, value, this.offsetSize));
  }

  /** One number of a table, whose start is an attribute of the root. */
  indexed(name: 'addr' | 'str_offsets' | 'rnglists', base: number, index: number, size: number): number {
    const table = this.root.attributes.get(base);
    expect(table, `a unit has no part of .debug_${name}`);
    return cursorAt(this.sections.section(name), table.value + size * index).unsigned(size);
  }

  private cursorAt(offset: number): Cursor {
    expect(offset >= this.firstEntry, "an entry is in its unit's header");
    return new Cursor(this.info, { start: offset, end: this.end });
  }

  private abbreviationOf(code: number): Abbreviation {
    const abbreviation = this.abbreviations.get(code);
    expect(abbreviation, 'an entry has an unknown abbreviation');
    return abbreviation;
  }

  private readEntry(cursor: Cursor, { tag, attributes }: Abbreviation): Entry {
    const source = { cursor, offsetSize: this.offsetSize };
    const values = attributes.map(({ name, form, constant }): [number, Attribute] => [
      name,
      form === FORM.implicitConstant ? { meaning: 'number', value: constant } : readAttribute(source, form),
    ]);
    return { unit: this, tag, attributes: new Map(values) };
  }
}

export function checkedText(text: string): string {
  expect(!/[\p{Cc}\ufffd]/u.test(text), 'a name is no text');
  return text;
}

const textAt = (section: Section, offset: number): string => checkedText(cursorAt(section, offset).string());
