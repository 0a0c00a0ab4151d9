// Which addresses an entry or a unit stands for. See sections 2.17 and 6.1.2 of DWARF 5.

import { alignUp, type Range } from '../../base/address.js';
import type { Cursor } from './cursor.js';
import { ADDRESS_SIZE, contributionAt, cursorAt, expect, isDropped, type Section } from './sections.js';
import { AT, type Entry, type Unit } from './unit.js';

/** The kinds of entry in .debug_rnglists. */
const RLE = {
  end: 0,
  indexedBase: 1,
  indexedBounds: 2,
  indexedStart: 3,
  offsets: 4,
  base: 5,
  bounds: 6,
  start: 7,
} as const;
/** In .debug_ranges, this start says that the end is a new base. */
const NEW_BASE = 0xffff_ffff_ffff_ffffn;

function* rangeList(cursor: Cursor, unit: Unit, firstBase: number): Generator<Range> {
  const indexed = (): number => unit.addressOf({ meaning: 'address index', value: cursor.uleb() });
  const direct = (): number => cursor.unsigned(ADDRESS_SIZE);
  for (let base = firstBase, kind = cursor.byte(); kind !== RLE.end; kind = cursor.byte()) {
    expect(kind <= RLE.start, 'a list of ranges has an unknown entry');
    const address = kind < RLE.offsets ? indexed : direct;
    if (kind === RLE.base || kind === RLE.indexedBase) base = address();
    else if (kind === RLE.offsets) yield { start: base + cursor.uleb(), end: base + cursor.uleb() };
    else {
      const start = address();
      yield { start, end: kind === RLE.bounds || kind === RLE.indexedBounds ? address() : start + cursor.uleb() };
    }
  }
}

function* oldRangeList(cursor: Cursor, firstBase: number): Generator<Range> {
  for (let base = firstBase; ; ) {
    const [start, end] = [cursor.fixed(ADDRESS_SIZE), cursor.unsigned(ADDRESS_SIZE)];
    if (start === 0n && end === 0) return;
    if (start === NEW_BASE) base = end;
    else yield { start: base + Number(start), end: base + end };
  }
}

function declaredRanges({ unit, attributes }: Entry): Iterable<Range> {
  const [low, high, list] = [AT.lowPc, AT.highPc, AT.ranges].map((name) => attributes.get(name));
  if (!list) {
    if (!low || !high) return [];
    const start = unit.addressOf(low);
    return [{ start, end: high.meaning === 'number' ? start + high.value : unit.addressOf(high) }];
  }
  const { root, sections, version, offsetSize } = unit;
  const unitStart = root.attributes.get(AT.lowPc);
  const base = unitStart ? unit.addressOf(unitStart) : 0;
  if (version < 5) return oldRangeList(cursorAt(sections.section('ranges'), list.value), base);
  const offset =
    list.meaning === 'range list index'
      ? unit.indexed('rnglists', AT.rangeListsBase, list.value, offsetSize) +
        (root.attributes.get(AT.rangeListsBase)?.value ?? 0)
      : list.value;
  return rangeList(cursorAt(sections.section('rnglists'), offset), unit, base);
}

export function rangesOf(entry: Entry): Range[] {
  const ranges = [...declaredRanges(entry)].filter(({ start }) => !isDropped(start));
  expect(
    ranges.every(({ start, end }) => start <= end),
    'a range ends before its start',
  );
  return ranges;
}

/** A range of code, and where in .debug_info the unit starts that describes it. */
export interface UnitRange extends Range {
  readonly unit: number;
}

/** Reads .debug_aranges, the index from addresses to units. */
export function indexedRanges(section: Section): UnitRange[] {
  const ranges: UnitRange[] = [];
  for (let offset = 0; offset < section.size; ) {
    const { cursor, offsetSize } = contributionAt(section, offset);
    const unit = cursor.unsigned(offsetSize);
    expect(cursor.byte() === ADDRESS_SIZE && cursor.byte() === 0, 'the index is not for a 64-bit program');
    cursor.position = offset + alignUp(cursor.position - offset, 2 * ADDRESS_SIZE);
    while (!cursor.isAtEnd) {
      const start = cursor.unsigned(ADDRESS_SIZE);
      const end = start + cursor.unsigned(ADDRESS_SIZE);
      if (!isDropped(start)) ranges.push({ start, end, unit });
    }
    offset = cursor.range.end;
  }
  return ranges;
}
