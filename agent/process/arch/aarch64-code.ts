// What the instructions around a pc say about its frame, on aarch64. See MacroAssembler::build_frame and remove_frame in HotSpot's
// cpu/aarch64/macroAssembler_aarch64.cpp. A small frame is made by "sub sp" and then "stp". A large one, and a native method's, starts
// with an "stp" that moves sp too. Each is taken down in the reverse order.

import { type Address, alignDown, PAGE, WORD } from '../../base/address.js';
import type { AddressSpace } from '../address-space.js';
import type { CodeDecoder, FramedCode, PartialFrame } from './arch.js';

const WIDTH = 4;
/** The saved frame pointer and return address. */
const RECORD = 2 * WORD;

/** An instruction's fixed bits, and their values. */
type Pattern = readonly [mask: number, bits: number];

const exactly = (bits: number): Pattern => [0xffffffff, bits];
const is = (word: number, [mask, bits]: Pattern): boolean => (word & mask) >>> 0 === bits;

const PUSH_RECORD = exactly(0xa9bf7bfd); // stp x29, x30, [sp, #-16]!
const POP_RECORD = exactly(0xa8c17bfd); // ldp x29, x30, [sp], #16
const STORE_RECORD: Pattern = [0xffc07fff, 0xa9007bfd]; // stp x29, x30, [sp, #n]
const LOAD_RECORD: Pattern = [0xffc07fff, 0xa9407bfd]; // ldp x29, x30, [sp, #n]
const GROW: Pattern = [0xff8003ff, 0xd10003ff]; // sub sp, sp, #n
const SHRINK: Pattern = [0xff8003ff, 0x910003ff]; // add sp, sp, #n
const GROW_BY_REGISTER: Pattern = [0xffe0ffff, 0xcb2063ff]; // sub sp, sp, xN
const CALL: Pattern = [0xfc000000, 0x94000000]; // bl
const LOAD_GUARD: Pattern = [0xff00001f, 0x18000008]; // ldr w8, label
const ADDRESS_OF_POLL: Pattern = [0x9f00001f, 0x10000008]; // adr x8, label
const STORE_IN_THREAD: Pattern = [0xffc003ff, 0xf9000388]; // str x8, [x28, #n]
const PAGE_OF: Pattern = [0x9f000000, 0x90000000]; // adrp
const LOAD_TARGET: Pattern = [0xffc003ff, 0xf9400211]; // ldr x17, [x16, #n]
const TRAMPOLINE = [0x58000048, 0xd61f0100]; // ldr x8, #8; br x8
const HINT: Pattern = [0xfffff01f, 0xd503201f]; // nop, bti, and the signing of return addresses

/** What comes between the end of a frame and the return or jump: a poll, a test for an exception, or the making of a far address. */
const BEFORE_RETURN: readonly Pattern[] = [
  HINT,
  [0xbfc003ff, 0xb9400388], // ldr x8 or w8, [x28, #n]
  [0xbfc0001f, 0xb940001f], // ldr xzr or wzr, [xN]
  [0xffe0ffff, 0xeb2063ff], // cmp sp, xN
  [0xff000010, 0x54000000], // b.cond
  [0x7e00001f, 0x34000008], // cbz or cbnz x8
  [0x9f00001f, 0x90000008], // adrp x8
  [0xffc003ff, 0x91000108], // add x8, x8, #n
  [0xdf80001f, 0xd2800008], // mov or movk x8
];
const LONGEST_EPILOGUE = 12;
const LONGEST_BARRIER = 24;

const immediateOf = (word: number): number => ((word >>> 10) & 0xfff) << (word & (1 << 22) ? 12 : 0);
const signed = (word: number, low: number, bits: number): number => (word << (32 - low - bits)) >> (32 - bits);

const UNBUILT: PartialFrame = { height: 0, saved: 'nothing' };

function inPrologue(memory: AddressSpace, { code, frameSize }: FramedCode, pc: Address): PartialFrame | undefined {
  let height = 0;
  let isSaved = false;
  for (let at = code.start; at < pc; at += WIDTH) {
    const word = memory.u32(at);
    if (is(word, GROW)) height += immediateOf(word);
    else if (is(word, GROW_BY_REGISTER)) height = frameSize;
    else if (is(word, PUSH_RECORD)) height += RECORD;
    isSaved ||= is(word, PUSH_RECORD) || is(word, STORE_RECORD);
  }
  return isSaved && height >= frameSize ? undefined : { height, saved: isSaved ? 'both' : 'nothing' };
}

function inBody(memory: AddressSpace, { code, frameSize }: FramedCode, pc: Address): PartialFrame | undefined {
  const before = (count: number): number => (pc - WIDTH * count < code.start ? 0 : memory.u32(pc - WIDTH * count));
  if (is(before(0), POP_RECORD)) return { height: RECORD, saved: 'both' };
  // C1 puts the prologue of an entry from a running loop (OSR) after the method's own code.
  if (is(before(0), STORE_RECORD) && is(before(1), GROW)) return { height: frameSize, saved: 'nothing' };
  let count = 1;
  while (count < LONGEST_EPILOGUE && BEFORE_RETURN.some((pattern) => is(before(count), pattern))) count++;
  if (is(before(count), POP_RECORD) || (is(before(count), SHRINK) && is(before(count + 1), LOAD_RECORD)))
    return UNBUILT;
  // A poll at a return leads to a stub that stores the poll's address in the thread, and jumps on.
  const isPollStub = (start: number): boolean =>
    is(before(start), ADDRESS_OF_POLL) && is(before(start - 1), STORE_IN_THREAD);
  return [0, 1, count + 1].some(isPollStub) ? UNBUILT : undefined;
}

function entryGuardOf(memory: AddressSpace, frameComplete: Address): Address | undefined {
  for (let at = frameComplete - WIDTH; at >= frameComplete - WIDTH * LONGEST_BARRIER; at -= WIDTH)
    if (is(memory.u32(at), LOAD_GUARD)) return at + WIDTH * signed(memory.u32(at), 5, 19);
  return undefined;
}

function forwardingSlot(code: Buffer, address: Address): Address | undefined {
  if (TRAMPOLINE.every((word, index) => code.readUInt32LE(WIDTH * index) === word)) return address + 2 * WIDTH;
  const start = is(code.readUInt32LE(0), HINT) ? WIDTH : 0;
  const [page, load] = [code.readUInt32LE(start), code.readUInt32LE(start + WIDTH)];
  if (!is(page, PAGE_OF) || !is(load, LOAD_TARGET)) return undefined;
  const pages = 4 * signed(page, 5, 19) + ((page >>> 29) & 3);
  return alignDown(address + start, PAGE) + PAGE * pages + WORD * ((load >>> 10) & 0xfff);
}

export const AARCH64_CODE: CodeDecoder = {
  partialFrameAt: (memory, method, pc) => (pc < method.frameComplete ? inPrologue : inBody)(memory, method, pc),
  directCallTarget(memory, returnAddress) {
    const call = memory.u32(returnAddress - WIDTH);
    return is(call, CALL) ? returnAddress + WIDTH * (signed(call, 0, 26) - 1) : undefined;
  },
  entryGuardOf,
  // The unwind tables of a C function here count from the stack pointer, unless it calls alloca.
  framePointerDistances: () => [],
  forwardingSlot,
};
