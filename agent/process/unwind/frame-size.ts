// Reads a function's prologue to find its frame pointer, where the image lacks that register.

import type { Address } from '../../base/address.js';
import type { UnwindRow } from '../../formats/dwarf/unwind-row.js';
import type { AddressSpace } from '../address-space.js';

/** `sub rsp, N` with an operand of one byte or of four. */
const SUBTRACTIONS = /4883ec(..)|4881ec(.{8})/g;
const SEARCHED_CODE = 512;

/**
 * The distances from the stack pointer at which an x86-64 function's frame pointer may be, the likeliest first. The unwind
 * tables say what its prologue has pushed, and its code says how much room it has made.
 */
export function framePointerDistances(memory: AddressSpace, { fde, cfa, rules }: UnwindRow, pc: Address): number[] {
  const slots = [...rules.values()].flatMap((rule) => (rule.kind === 'offset' ? -rule.offset : []));
  const pushed = Math.max(cfa.offset, ...slots) - cfa.offset;
  const code = memory.bytes(fde.code.start, Math.min(SEARCHED_CODE, pc - fde.code.start)).toString('hex');
  const distances: number[] = [];
  for (const { 1: short, 2: long, index } of code.matchAll(SUBTRACTIONS)) {
    const operand = Buffer.from(short ?? long, 'hex');
    // A large frame is made in steps, so that each of its pages is touched.
    if (index % 2 === 0) distances.push((distances.at(-1) ?? pushed) + operand.readIntLE(0, operand.length));
  }
  return [...distances.reverse(), pushed].filter((distance) => distance >= 0);
}
