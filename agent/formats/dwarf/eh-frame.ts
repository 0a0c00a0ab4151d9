// .eh_frame and its index, as the Linux Standard Base has them.

import type { Address, Range } from '../../base/address.js';
import { contains } from '../../base/address.js';
import type { DwarfMemory } from './cursor.js';
import { Cursor, damaged } from './cursor.js';

/** A Common Information Entry: the rules that the unwind entries of many functions share. */
export interface Cie {
  readonly codeAlignment: number;
  readonly dataAlignment: number;
  readonly returnRegister: number;
  readonly pointerEncoding: number;
  readonly hasAugmentation: boolean;
  /** The function is a signal trampoline, so the frame below it was interrupted and made no call. */
  readonly isSignalFrame: boolean;
  readonly instructions: Range;
}

/** A Frame Description Entry: how to unwind one function. */
export interface Fde {
  readonly cie: Cie;
  readonly code: Range;
  readonly instructions: Range;
}

const LONGEST_RECORD = 1 << 20;
const LONGEST_AUGMENTATION = 8;
const LENGTH_SIZE = 4;
/** Pairs of signed 4-byte offsets from the index's start, which is the only table that linkers write. */
const TABLE_ENCODING = 0x3b;
const TABLE_ENTRY = 8;

function recordAt(memory: DwarfMemory, address: Address): Cursor {
  const length = memory.i32(address);
  if (length <= 0 || length > LONGEST_RECORD) throw damaged(`a record claims ${length} bytes`, address);
  const start = address + LENGTH_SIZE;
  return new Cursor(memory, { start, end: start + length });
}

function readAugmentation(cursor: Cursor): string {
  let letters = '';
  for (let byte = cursor.byte(); byte !== 0; byte = cursor.byte()) {
    letters += String.fromCharCode(byte);
    if (letters.length > LONGEST_AUGMENTATION) break;
  }
  // B and G mark aarch64's second signing key and its memory tags, and have no data.
  if (!/^(z[RPLSBG]{0,6})?$/.test(letters)) throw damaged('a CIE has an unknown augmentation', cursor.range.start);
  return letters;
}

function readCie(memory: DwarfMemory, address: Address): Cie {
  const cursor = recordAt(memory, address);
  const id = cursor.fixed(LENGTH_SIZE);
  const version = cursor.byte();
  if (id !== 0n || (version !== 1 && version !== 3)) throw damaged('no CIE is there', address);
  const letters = readAugmentation(cursor);
  const codeAlignment = cursor.uleb();
  const dataAlignment = cursor.sleb();
  const returnRegister = version === 1 ? cursor.byte() : cursor.uleb();
  const hasAugmentation = letters !== '';
  const data = new Cursor(memory, hasAugmentation ? cursor.block() : cursor.range);
  let pointerEncoding = 0;
  for (const letter of letters) {
    if (letter === 'R') pointerEncoding = data.byte();
    if (letter === 'L') data.byte();
    if (letter === 'P') data.encoded(data.byte());
  }
  const instructions = { start: cursor.position, end: cursor.range.end };
  const isSignalFrame = letters.includes('S');
  return {
    codeAlignment,
    dataAlignment,
    returnRegister,
    pointerEncoding,
    hasAugmentation,
    isSignalFrame,
    instructions,
  };
}

function readFde(memory: DwarfMemory, address: Address): Fde {
  const cursor = recordAt(memory, address);
  const cie = readCie(memory, cursor.position - Number(cursor.fixed(LENGTH_SIZE)));
  const start = cursor.pointer(cie.pointerEncoding);
  const end = start + cursor.encoded(cie.pointerEncoding);
  if (cie.hasAugmentation) cursor.block();
  return { cie, code: { start, end }, instructions: { start: cursor.position, end: cursor.range.end } };
}

/** Searches an .eh_frame_hdr. Undefined if no function covers the address. */
export function findFde(memory: DwarfMemory, index: Range, pc: Address): Fde | undefined {
  const cursor = new Cursor(memory, index);
  const [version, tablesEncoding, countEncoding, tableEncoding] = Array.from({ length: 4 }, () => cursor.byte());
  if (version !== 1 || tableEncoding !== TABLE_ENCODING) throw damaged('their index has no table', index.start);
  cursor.pointer(tablesEncoding);
  const count = cursor.encoded(countEncoding);
  const table = cursor.position;
  if (!(count >= 0 && table + TABLE_ENTRY * count <= index.end)) throw damaged('their index is too short', table);
  const column = (entry: number, offset: number): Address =>
    index.start + memory.i32(table + TABLE_ENTRY * entry + offset);
  let after = 0;
  for (let high = count; after < high; ) {
    const middle = Math.floor((after + high) / 2);
    if (column(middle, 0) <= pc) after = middle + 1;
    else high = middle;
  }
  const fde = after === 0 ? undefined : readFde(memory, column(after - 1, TABLE_ENTRY / 2));
  return fde && contains(fde.code, pc) ? fde : undefined;
}
