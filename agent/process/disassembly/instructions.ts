// Reads the instructions around an address. On x86-64 they differ in length, so those before it are found from a known start.

import { type Address, alignDown, contains, hex, PAGE, type Range, rangeAt } from '../../base/address.js';
import { ImageError, probe } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import { endOf, type Instruction } from '../arch/arch.js';
import type { Image } from '../image.js';
import { type Decode, isUndecoded } from './disassembler.js';

const LONGEST_INSTRUCTION = 15;
/** A start that is further back is not worth decoding from. */
const FARTHEST_START = 1 << 16;
/** Decoding that starts inside an instruction nearly always finds its step within so many bytes. */
const RUN_UP = 128;

/** The bytes of some code, within one page. A snapshot leaves those of libraries out, so they come from the matching file. */
function codeAt(image: Image, address: Address, length: number): Buffer {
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
function readCode(image: Image, { start, end }: Range): { bytes: Buffer; failure?: ImageError } {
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

/** Where the instruction at an address starts, and those that lead up to it. */
interface LeadUp {
  readonly start: Address;
  readonly earlier: readonly Instruction[];
  readonly isGuessed: boolean;
}

const mappingStart = ({ layout }: Image, address: Address): Address =>
  (rangeAt(layout.segments, address) ?? rangeAt(layout.mappings, address))?.start ?? 0;

function leadUpOfOneWidth(image: Image, decode: Decode, { address, bounds, before }: Window, width: number): LeadUp {
  const start = alignDown(address, width);
  const first = Math.max(bounds?.start ?? mappingStart(image, address), start - width * before);
  const { bytes, failure } = readCode(image, { start: first, end: start });
  return { start, earlier: failure || first >= start ? [] : decode(first, bytes), isGuessed: false };
}

/** With no known start, it tries one start after another until an instruction begins at the address. */
function leadUpOfAnyWidth(image: Image, decode: Decode, { address, isExact, bounds, before }: Window): LeadUp {
  const reach = LONGEST_INSTRUCTION * before + RUN_UP;
  const isKnown = bounds !== undefined && address - bounds.start <= Math.max(reach, FARTHEST_START);
  const first = isKnown ? bounds.start : Math.max(mappingStart(image, address), address - reach);
  const { bytes } = readCode(image, { start: first, end: address + LONGEST_INSTRUCTION });
  const last = Math.min(address, isKnown ? first : first + LONGEST_INSTRUCTION - 1);
  for (let from = first; from <= last && first + bytes.length > address; from++) {
    const all = decode(from, bytes.subarray(from - first));
    const index = all.findIndex((each) => endOf(each) > address);
    const earlier = all.slice(Math.max(0, index - before), index);
    // After bytes that Capstone does not know, it may be out of step.
    const isInStep = isKnown && !all.slice(Math.max(0, index - before - 8), index).some(isUndecoded);
    if (all[index]?.address === address || (index >= 0 && isInStep && !isExact))
      return { start: all[index].address, earlier, isGuessed: !isInStep && earlier.length > 0 };
  }
  return { start: address, earlier: [], isGuessed: false };
}

/** It throws if the code at the address itself is missing. */
export function instructionsAround(image: Image, decode: Decode, window: Window, task: Task): Instructions {
  const { address, bounds, count } = window;
  const { width } = image.core.cpu.syntax;
  codeAt(image, address, 1);
  const { start, earlier, isGuessed } = width
    ? leadUpOfOneWidth(image, decode, window, width)
    : leadUpOfAnyWidth(image, decode, window);
  const end = Math.min(
    start + (width ?? LONGEST_INSTRUCTION) * count,
    bounds && contains(bounds, start) ? bounds.end : Number.POSITIVE_INFINITY,
  );
  const { bytes, failure } = readCode(image, { start, end: Math.max(start + (width ?? 1), end) });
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
