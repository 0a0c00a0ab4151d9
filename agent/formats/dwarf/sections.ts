// The sections that hold DWARF's debug information, and what their records have in common.

import { ImageError } from '../../base/errors.js';
import { Cursor } from './cursor.js';

/** The unpacked bytes of a section. One that the file lacks is empty. */
export interface Section {
  readonly size: number;
  u8(offset: number): number;
}

/** Without the ".debug_" that each starts with. */
export type SectionName =
  'abbrev' | 'addr' | 'aranges' | 'info' | 'line' | 'line_str' | 'ranges' | 'rnglists' | 'str' | 'str_offsets';

export interface DebugSections {
  section(name: SectionName): Section;
  /** The file into which dwz has moved what several libraries have in common. */
  readonly supplement?: DebugSections;
}

export const ADDRESS_SIZE = 8;
/** In the place of a length, it says that the length follows in 8 bytes. */
export const LONG_FORMAT = 0xffff_ffff;

export function expect(condition: unknown, what: string): asserts condition {
  if (!condition) throw new ImageError('corrupt', `the debug information is damaged: ${what}`);
}

export const cursorAt = (section: Section, start: number): Cursor => new Cursor(section, { start, end: section.size });

/** A unit, a line table or a set of ranges. Each starts with its length and its version. */
export interface Contribution {
  /** Just after the version, and limited to the record. */
  readonly cursor: Cursor;
  readonly version: number;
  readonly offsetSize: 4 | 8;
}

export function contributionAt(section: Section, start: number): Contribution {
  const head = cursorAt(section, start);
  const first = head.unsigned(4);
  const cursor = new Cursor(section, head.skip(first === LONG_FORMAT ? head.unsigned(8) : first));
  const version = cursor.unsigned(2);
  expect(version >= 2 && version <= 5, `a record has the version ${version}`);
  return { cursor, version, offsetSize: first === LONG_FORMAT ? 8 : 4 };
}

/** The linker leaves the records of a function that it has dropped, and gives them the address 0 or 1, or the highest one. */
export const isDropped = (start: number): boolean => start <= 1 || !Number.isSafeInteger(start);
