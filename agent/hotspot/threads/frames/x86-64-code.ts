// What the instructions around a pc say about a compiled frame. HotSpot records frames only for calls and polls.

import { type Address, WORD } from '../../../base/address.js';
import type { AddressSpace } from '../../../process/address-space.js';
import type { CodeBlob } from '../../code/code-cache.js';

/** How much of a frame is on the stack: the last thing that was pushed, or all of it. */
export type FrameState = 'return address' | 'frame pointer' | 'whole';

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

function inBody(before: string, next: string, { frameSize, isNativeWrapper }: CodeBlob): FrameState {
  const shrink = frameSize > 2 * WORD ? movingRsp(ADD, frameSize - 2 * WORD) : '';
  if (next === POP_RBP && new RegExp(`${shrink}$`).test(before)) return 'frame pointer';
  const removal = isNativeWrapper ? LEAVE : `${shrink}${POP_RBP}`;
  return new RegExp(`${removal}(?:${BEFORE_RETURN})*$`).test(before) ? 'return address' : 'whole';
}

export function frameStateAt(memory: AddressSpace, blob: CodeBlob, pc: Address): FrameState {
  const isPrologue = pc < blob.frameComplete;
  const start = isPrologue ? blob.code.start : Math.max(blob.code.start, pc - LONGEST_EPILOGUE);
  const before = memory.bytes(start, pc - start).toString('hex');
  return isPrologue ? inPrologue(before, blob.frameSize) : inBody(before, memory.bytes(pc, 1).toString('hex'), blob);
}

/** Where the call before a return address leads, if it has that in its own bytes. */
export function directCallTarget(memory: AddressSpace, returnAddress: Address): Address | undefined {
  const call = returnAddress - CALL.length;
  return memory.u8(call) === CALL.opcode ? returnAddress + memory.i32(call + 1) : undefined;
}
