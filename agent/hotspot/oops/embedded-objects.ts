// The objects that compiled code names: in its table of constants and, on x86-64, inside its instructions. See
// HotSpot's code/nmethod.cpp and code/relocInfo.hpp.

import { type Address, hex, sizeOf, WORD } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import type { CodeBlob } from '../code/code-cache.js';
import { compiledMethod } from '../code/compiled-method.js';
import { relocationLayout, relocationsOf } from '../code/layout.js';
import { nmethodColour } from '../gc/zgc/layout.js';
import { everyColour } from '../gc/zgc/pointers.js';
import type { OopReader } from './oop-reader.js';

/** relocInfo::relocType. A prefix carries the data of the relocation after it. */
const RELOCATION = { oop: 1, prefix: 15 } as const;
/** The format of a 64-bit immediate operand on x86-64. The only other that an object has is a compressed one. */
const WIDE_IMMEDIATE = 0;

/** The instructions that have an object as their immediate operand. Any other relocation of an object has a prefix. */
function* immediateSites({ vm }: OopReader, blob: CodeBlob): Generator<{ pc: Address; format: number }> {
  const { typeShift, formatBits } = relocationLayout(vm);
  const { records, origin } = relocationsOf(vm, blob.address);
  const bytes = vm.memory.bytes(records.start, sizeOf(records));
  const offsetBits = typeShift - formatBits;
  let hasPrefix = false;
  for (let at = 0, pc = origin; at + 2 <= bytes.length; at += 2) {
    const record = bytes.readUInt16LE(at);
    const type = record >> typeShift;
    if (type === RELOCATION.prefix) {
      // Its highest bit says that the rest is the length of the data, and not the data itself.
      const lengthTag = 1 << (typeShift - 1);
      if (record & lengthTag) at += 2 * (record & (lengthTag - 1));
    } else {
      pc += record & ((1 << offsetBits) - 1);
      if (type === RELOCATION.oop && !hasPrefix) yield { pc, format: (record >> offsetBits) & ((1 << formatBits) - 1) };
    }
    hasPrefix = type === RELOCATION.prefix;
  }
}

const PREFIX = { rex: 0x40, rex2: 0xd5 } as const;
const OPCODE = { movToRegister: 0xb8, cmpWithEax: 0x3d, cmp: 0x81, movToMemory: 0xc7 } as const;

/** Where the immediate operand of a `mov` or a `cmp` is. */
function immediateOf({ memory }: OopReader, pc: Address): Address {
  const first = memory.u8(pc);
  const at = pc + (first === PREFIX.rex2 ? 2 : Number((first & 0xf0) === PREFIX.rex));
  const opcode = memory.u8(at);
  if ((opcode & 0xf8) === OPCODE.movToRegister || opcode === OPCODE.cmpWithEax) return at + 1;
  if (opcode !== OPCODE.cmp && opcode !== OPCODE.movToMemory)
    throw new ImageError('unsupported', `the instruction at ${hex(pc)} names an object in no known way`, pc);
  // A ModRM byte, perhaps a SIB byte, and a displacement come first.
  const [mode, register] = [memory.u8(at + 1) >> 6, memory.u8(at + 1) & 7];
  const hasSib = mode !== 3 && register === 4;
  const hasNoBase = mode === 0 && (hasSib ? memory.u8(at + 2) & 7 : register) === 5;
  return at + 2 + Number(hasSib) + (hasNoBase ? 4 : [0, 1, 4, 0][mode]);
}

/** The object in a slot of an nmethod. There can be several readings only where ZGC's colour for it is not known. */
export function objectsInConstant(objects: OopReader, blob: CodeBlob, slot: Address): Address[] {
  const { vm, references } = objects;
  const colour = references.hasUncolouredRoots ? nmethodColour(vm, blob.frameComplete) : 0;
  const readings = (colour === undefined ? everyColour(vm) : [colour]).map((each) => references.inRoot(slot, each));
  return [...new Set(readings)].filter((object) => objects.plausibleClass(object));
}

/** What an nmethod keeps alive for as long as it is on a stack. They include the loaders of the classes that it uses. */
export function embeddedObjects(objects: OopReader, blob: CodeBlob): Address[] {
  const { vm, memory, references } = objects;
  const { start, end } = compiledMethod(vm, blob).constants;
  const found: Address[] = [];
  for (let slot = start; slot < end; slot += WORD) found.push(...objectsInConstant(objects, blob, slot));
  for (const { pc, format } of relocationLayout(vm).hasImmediates ? immediateSites(objects, blob) : []) {
    const slot = immediateOf(objects, pc);
    if (format === WIDE_IMMEDIATE) found.push(...objectsInConstant(objects, blob, slot));
    else found.push(references.narrow(memory.u32(slot), slot));
  }
  return found;
}
