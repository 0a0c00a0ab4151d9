// What the instructions around a pc say about its frame, on x86-64. HotSpot records frames only for calls and polls.

import { type Address, WORD } from '../../base/address.js';
import type { UnwindRow } from '../../formats/dwarf/unwind-row.js';
import type { AddressSpace } from '../address-space.js';
import type { CodeDecoder, FramedCode, PartialFrame } from './arch.js';

/** How much of a frame is on the stack: the last thing that was pushed, or all of it. */
type FrameState = 'return address' | 'frame pointer' | 'whole';

const PARTS: Readonly<Record<FrameState, PartialFrame | undefined>> = {
  'return address': { height: WORD, saved: 'return address' },
  'frame pointer': { height: 2 * WORD, saved: 'both' },
  whole: undefined,
};

const PUSH_RBP = '55';
const POP_RBP = '5d';
const LEAVE = 'c9';
const MOVE_RSP_TO_RBP = '488bec';
const ADD = 'c4';
const SUBTRACT = 'ec';

const CALL = { opcode: 0xe8, length: 5 } as const;

const bytes = (count: number): string => `(?:..){${count}}`;

/** What comes between the end of a frame and the return or jump: a poll, or a native wrapper's test for an exception. */
const BEFORE_RETURN = [
  `493b(?:67${bytes(1)}|a7${bytes(4)})`, // cmp rsp, [r15 + poll word]
  `4d8b(?:57${bytes(1)}|97${bytes(4)})`, // mov r10, [r15 + polling page]
  `49ba${bytes(8)}`, // mov r10, polling page
  '418502', // test [r10], eax
  `8505${bytes(4)}`, // test [rip + polling page], eax
  `49(?:83|81)7f08(?:00){1,4}`, // cmp [r15 + pending exception], 0
  `0f8[57]${bytes(4)}`, // jne or ja, to a slow path
].join('|');
const LONGEST_EPILOGUE = 48;

/** The ways to write "add rsp, size" or "sub rsp, size". */
function movingRsp(operation: string, size: number): string {
  const wide = Buffer.from(Int32Array.of(size).buffer).toString('hex');
  return `(?:4881${operation}${wide}${size < 0x80 ? `|4883${operation}${wide.slice(0, 2)}` : ''})`;
}

/** The code from the start of a prologue up to the pc. A small frame is made without a push. */
function inPrologue(before: string, frameSize: number): FrameState {
  const sizes = [frameSize - 2 * WORD, frameSize - WORD].map((size) => movingRsp(SUBTRACT, size));
  if (new RegExp(`^(?:..)*(?:${sizes.join('|')})`).test(before)) return 'whole';
  return new RegExp(`${PUSH_RBP}(?:${MOVE_RSP_TO_RBP})?$`).test(before) ? 'frame pointer' : 'return address';
}

function inBody(before: string, next: string, { frameSize, isNativeWrapper }: FramedCode): FrameState {
  const shrink = frameSize > 2 * WORD ? movingRsp(ADD, frameSize - 2 * WORD) : '';
  if (next === POP_RBP && new RegExp(`${shrink}$`).test(before)) return 'frame pointer';
  const removal = isNativeWrapper ? LEAVE : `${shrink}${POP_RBP}`;
  return new RegExp(`${removal}(?:${BEFORE_RETURN})*$`).test(before) ? 'return address' : 'whole';
}

function frameStateAt(memory: AddressSpace, blob: FramedCode, pc: Address): FrameState {
  const isPrologue = pc < blob.frameComplete;
  const start = isPrologue ? blob.code.start : Math.max(blob.code.start, pc - LONGEST_EPILOGUE);
  const before = memory.bytes(start, pc - start).toString('hex');
  return isPrologue ? inPrologue(before, blob.frameSize) : inBody(before, memory.bytes(pc, 1).toString('hex'), blob);
}

function directCallTarget(memory: AddressSpace, returnAddress: Address): Address | undefined {
  const call = returnAddress - CALL.length;
  return memory.u8(call) === CALL.opcode ? returnAddress + memory.i32(call + 1) : undefined;
}

/** `sub rsp, N` with an operand of one byte or of four. */
const SUBTRACTIONS = /4883ec(..)|4881ec(.{8})/g;
const SEARCHED_CODE = 512;

/** The unwind tables say what a prologue has pushed, and its code says how much room it has made. */
function framePointerDistances(memory: AddressSpace, { fde, cfa, rules }: UnwindRow, pc: Address): number[] {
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

/** `cmp dword [r15 + disp8], imm32`, whose immediate is the guard. */
const ENTRY_BARRIER = { opcode: Buffer.of(0x41, 0x81, 0x7f), guard: 4, farthest: 32 } as const;

function entryGuardOf(memory: AddressSpace, frameComplete: Address): Address | undefined {
  const start = frameComplete - ENTRY_BARRIER.farthest;
  const at = memory.bytes(start, ENTRY_BARRIER.farthest).lastIndexOf(ENTRY_BARRIER.opcode);
  return at < 0 ? undefined : start + at + ENTRY_BARRIER.guard;
}

/** `jmp [rip + disp32]`, perhaps after `endbr64` and with the prefix `bnd`. */
function forwardingSlot(code: Buffer, address: Address): Address | undefined {
  const [jump] = /^(?:f30f1efa)?(?:f2)?ff25.{8}/.exec(code.toString('hex')) ?? [];
  return jump ? address + jump.length / 2 + code.readInt32LE(jump.length / 2 - 4) : undefined;
}

export const X86_64_CODE: CodeDecoder = {
  partialFrameAt: (memory, method, pc) => PARTS[frameStateAt(memory, method, pc)],
  directCallTarget,
  entryGuardOf,
  framePointerDistances,
  forwardingSlot,
};
