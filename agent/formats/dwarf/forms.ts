// Reads the value of an attribute in each of its forms. See section 7.5.6 of DWARF 5.

import type { Cursor } from './cursor.js';
import { ADDRESS_SIZE, type Contribution, expect } from './sections.js';

export const FORM = { address: 0x01, string: 0x08, indirect: 0x16, implicitConstant: 0x21 } as const;

/** What the number that a form holds stands for. */
export type Meaning =
  | 'number'
  | 'address'
  | 'address index'
  | 'range list index'
  | 'offset in unit'
  | 'offset in info'
  | 'offset in supplement'
  | 'string here'
  | 'string in str'
  | 'string in line_str'
  | 'string in supplement'
  | 'string index';

/** A size in bytes, or another way to tell it. For a block that is the way in which its length is stored. */
type Encoding = number | 'offset' | 'leb' | 'signed leb' | 'string' | { readonly block: number | 'leb' };

const FORMS: ReadonlyMap<number, readonly [Encoding, Meaning?]> = new Map<number, [Encoding, Meaning?]>([
  [FORM.address, [ADDRESS_SIZE, 'address']],
  [0x03, [{ block: 2 }]],
  [0x04, [{ block: 4 }]],
  [0x05, [2]],
  [0x06, [4]],
  [0x07, [8]],
  [FORM.string, ['string', 'string here']],
  [0x09, [{ block: 'leb' }]],
  [0x0a, [{ block: 1 }]],
  [0x0b, [1]],
  [0x0c, [1]], // flag
  [0x0d, ['signed leb']],
  [0x0e, ['offset', 'string in str']],
  [0x0f, ['leb']],
  [0x10, ['offset', 'offset in info']],
  [0x11, [1, 'offset in unit']],
  [0x12, [2, 'offset in unit']],
  [0x13, [4, 'offset in unit']],
  [0x14, [8, 'offset in unit']],
  [0x15, ['leb', 'offset in unit']],
  [0x17, ['offset']], // sec_offset
  [0x18, [{ block: 'leb' }]], // exprloc
  [0x19, [0]], // flag_present
  [0x1a, ['leb', 'string index']],
  [0x1b, ['leb', 'address index']],
  [0x1c, [4, 'offset in supplement']],
  [0x1d, ['offset', 'string in supplement']],
  [0x1e, [16]],
  [0x1f, ['offset', 'string in line_str']],
  [0x20, [8]], // ref_sig8
  [FORM.implicitConstant, [0]],
  [0x22, ['leb']], // loclistx
  [0x23, ['leb', 'range list index']],
  [0x24, [8, 'offset in supplement']],
  ...[1, 2, 3, 4].flatMap((size): [number, [Encoding, Meaning]][] => [
    [0x24 + size, [size, 'string index']],
    [0x28 + size, [size, 'address index']],
  ]),
  // GNU's forms from before DWARF 5.
  [0x1f01, ['leb', 'address index']],
  [0x1f02, ['leb', 'string index']],
  [0x1f20, ['offset', 'offset in supplement']],
  [0x1f21, ['offset', 'string in supplement']],
]);

export interface Attribute {
  readonly meaning: Meaning;
  /** For a string that is stored in place, its position. */
  readonly value: number;
}

function readNumber(cursor: Cursor, encoding: Encoding, offsetSize: number): number {
  if (typeof encoding === 'number') return cursor.unsigned(encoding);
  if (encoding === 'offset') return cursor.unsigned(offsetSize);
  if (encoding === 'leb') return cursor.uleb();
  if (encoding === 'signed leb') return cursor.sleb();
  const { position } = cursor;
  if (encoding === 'string') while (cursor.byte() !== 0);
  else cursor.skip(readNumber(cursor, encoding.block, offsetSize));
  return position;
}

export function readAttribute({ cursor, offsetSize }: Omit<Contribution, 'version'>, form: number): Attribute {
  const known = FORMS.get(form === FORM.indirect ? cursor.uleb() : form);
  expect(known, 'an attribute has an unknown form');
  return { value: readNumber(cursor, known[0], offsetSize), meaning: known[1] ?? 'number' };
}
