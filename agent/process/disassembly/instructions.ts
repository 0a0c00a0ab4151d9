// Reads the instructions around an address. On x86-64 they differ in length, so those before it are found from a known start.

import { type Address, alignDown, contains, hex, PAGE, type Range, rangeAt } from '../../base/address.js';
import { ImageError, probe } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import type { Instruction } from '../arch/arch.js';
import type { Image } from '../image.js';
import { type Decode, isUndecoded } from './disassembler.js';

const LONGEST_INSTRUCTION = 15;
/** A start that is further back is not worth decoding from. */
const FARTHEST_START = 1 << 16;
/** Decoding that starts inside an instruction nearly always finds its step within so many bytes. */
const RUN_UP = 128;

/** The bytes of some code, within one page. A snapshot leaves those of libraries out, so they come from the matching file. */
export function codeAt(image: Image, address: Address, length: number): Buffer {
  try {
    return image.memory.bytes(address, length);
  } catch (error) {
    const mapping = rangeAt(image.layout.mappings, address);
    const isLeftOut = error instanceof ImageError && error.kind === 'not-dumped' && image.snapshot;
    if (!isLeftOut || !mapping || !image.isCode(address)) throw error;
    const bytes = Buffer.alloc(length);
    image.files.read(mapping, address, bytes);
    return bytes;
  }
}

/** As many bytes as can be read from the start on, and why the rest cannot. */
export function readCode(image: Image, { start, end }: Range): { bytes: Buffer; failure?: ImageError } {
  const pages: Buffer[] = [];
  try {
    for (let at = start; at < end; at = alignDown(at + PAGE, PAGE))
      pages.push(codeAt(image, at, Math.min(end, alignDown(at + PAGE, PAGE)) - at));
  } catch (failure) {
    if (!(failure instanceof ImageError)) throw failure;
    return { bytes: Buffer.concat(pages), failure };
  }
  return { bytes: Buffer.concat(pages) };
}

export interface Window {
  readonly address: Address;
  /** Set if an instruction is known to start at the address. Otherwise it may be inside one. */
  readonly isExact?: boolean;
  /** The function that it is in. No instruction outside that is listed. */
  readonly bounds?: Range;
  readonly before: number;
  /** From the one at the address on. */
  readonly count: number;
}

export interface Instructions {
  readonly instructions: readonly Instruction[];
  /** The index of the one at the address. */
  readonly current: number;
  /** Those before it were decoded from no known start, and so may be wrong. */
  readonly isGuessed: boolean;
}

const endOf = ({ address, bytes }: Instruction): Address => address + bytes.length;

/** Where the instruction at the address starts, and those that lead up to it. */
function leadUp(
  image: Image,
  decode: Decode,
  window: Window,
): { start: Address; earlier: Instruction[]; isGuessed: boolean } {
  const { address, isExact, bounds, before } = window;
  const { width } = image.core.cpu.syntax;
  const reach = (width ?? LONGEST_INSTRUCTION) * before + (width ? 0 : RUN_UP);
  const aligned = alignDown(address, width ?? 1);
  const isKnown = bounds && address - bounds.start <= Math.max(reach, width ? 0 : FARTHEST_START);
  const mapping = rangeAt(image.layout.segments, address) ?? rangeAt(image.layout.mappings, address);
  const first = isKnown ? bounds.start : Math.max(mapping?.start ?? 0, aligned - reach);
  const { bytes } = readCode(image, { start: first, end: aligned + (width ?? LONGEST_INSTRUCTION) });
  const isSure = isKnown || width !== undefined;
  for (let skipped = 0; skipped < (isSure ? 1 : LONGEST_INSTRUCTION) && first + bytes.length > address; skipped++) {
    if (first + skipped > aligned) break;
    const all = decode(first + skipped, bytes.subarray(skipped));
    const index = all.findIndex((each) => endOf(each) > address);
    const earlier = all.slice(Math.max(0, index - before), index);
    // After bytes that Capstone does not know, it may be out of step.
    const isInStep =
      isSure && (width !== undefined || !all.slice(Math.max(0, index - before - 8), index).some(isUndecoded));
    if (all[index]?.address === aligned || (index >= 0 && isInStep && !isExact))
      return { start: all[index].address, earlier, isGuessed: !isInStep && earlier.length > 0 };
  }
  return { start: aligned, earlier: [], isGuessed: false };
}

/** It throws if the code at the address itself is missing. */
export function instructionsAround(image: Image, decode: Decode, window: Window, task: Task): Instructions {
  const { address, bounds, count } = window;
  const size = image.core.cpu.syntax.width ?? LONGEST_INSTRUCTION;
  codeAt(image, address, 1);
  const { start, earlier, isGuessed } = leadUp(image, decode, window);
  const end = Math.min(start + size * count, bounds && contains(bounds, start) ? bounds.end : Number.POSITIVE_INFINITY);
  const { bytes, failure } = readCode(image, {
    start,
    end: Math.max(start + (size === LONGEST_INSTRUCTION ? 1 : size), end),
  });
  const later = decode(start, bytes).slice(0, count);
  if (failure && failure.kind !== 'unmapped' && later.length < count)
    task.recover(`the code after ${hex(start + bytes.length - 1)}`, failure);
  return { instructions: [...earlier, ...later], current: earlier.length, isGuessed };
}

/** Where a stub that only jumps on leads, such as an entry of the PLT. */
export function forwardedTarget(image: Image, address: Address): Address | undefined {
  const { bytes } = readCode(image, { start: address, end: address + 20 });
  const slot = bytes.length === 20 ? image.core.cpu.code.forwardingSlot(bytes, address) : undefined;
  return slot === undefined ? undefined : probe(() => image.memory.word(slot));
}
