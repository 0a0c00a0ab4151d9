// ZGC keeps flags, called the colour, in each reference, and updates a reference only when it is next loaded. So a
// reference may have the address from before its object was moved. This decodes one, and follows the forwarding table if it
// must. See gc/z/zAddress.hpp and gc/z/zForwarding.hpp.

import { type Address, rangeAt, WORD } from '../../../base/address.js';
import { probe } from '../../../base/errors.js';
import type { AddressSpace } from '../../../process/address-space.js';
import { PF_ZERO_TAIL } from '../../../process/core-memory.js';
import type { Vm } from '../../../typedb/vm.js';
import type { HeapModel, PointerColours } from '../heap-model.js';
import {
  forwardingCountOffset,
  forwardingMaps,
  GRANULE,
  hasFixedPointerShift,
  zgcGenerationMaps,
  zgcLayout,
} from './layout.js';

type Decoder = (low: number, high: number) => Address;
/** Takes an object's heap offset before its page was relocated, and gives the present one. Undefined if the page was not. */
type Forwarder = (offset: number) => number | undefined;
type Decoders = Pick<HeapModel, 'decodeColoured' | 'decodeRoot' | 'colours'>;

const COLOUR_COUNT = 16;

/** Thomas Wang's 32-bit integer hash, by which forwarding entries are placed. */
function mix(key: number): number {
  let hash = (~key + (key << 15)) | 0;
  hash = Math.imul(hash ^ (hash >>> 12), 5);
  hash = Math.imul(hash ^ (hash >>> 4), 2057);
  return hash ^ (hash >>> 16);
}

/** An entry holds an object's index in its old page above its new offset. From 13 on, bit 0 marks it as used. */
function lookUp(
  memory: AddressSpace,
  entries: Address,
  length: number,
  index: number,
  hasUsedBit: boolean,
): number | undefined {
  const indexShift = hasUsedBit ? 14 : 10;
  for (let tries = 0, slot = mix(index); tries < length; tries++, slot++) {
    const entry = entries + WORD * (slot & (length - 1));
    const low = memory.u32(entry);
    const high = memory.u32(entry + 4);
    if (hasUsedBit ? (low & 1) === 0 : (low & high) === -1) break;
    if (high >>> indexShift !== index) continue;
    const bits = (high & ((1 << indexShift) - 1)) * 2 ** 32 + low;
    return hasUsedBit ? (bits - 1) / 2 : bits;
  }
  return undefined;
}

/**
 * Whether a forwarding map was never written, as it is not until the first page is relocated. Linux leaves such memory out
 * of a core.
 */
function isUnwritten({ image }: Vm, map: Address): boolean {
  const segment = rangeAt(image.layout.segments, map);
  return segment !== undefined && segment.storedEnd === segment.start && !(segment.flags & PF_ZERO_TAIL);
}

/** Over a map from granules to forwardings. */
function mappedForwarder(vm: Vm, map: Address): Forwarder {
  if (isUnwritten(vm, map)) return () => undefined;
  const { memory, types } = vm;
  const type = types.type(`${zgcLayout(vm).prefix}Forwarding`);
  const [start, shift, length] = ['_virtual', '_object_alignment_shift', '_entries'].map((field) =>
    types.offset(type.name, field),
  );
  return (offset) => {
    const forwarding = memory.word(map + WORD * Math.floor(offset / GRANULE));
    if (forwarding === 0) return undefined;
    const index = (offset - memory.word(forwarding + start)) / 2 ** memory.u8(forwarding + shift);
    // An object with no entry has not been moved yet.
    return lookUp(memory, forwarding + type.size, memory.u32(forwarding + length), index, true) ?? offset;
  };
}

/** The thread that relocates a page in place claims it by making its forwarding's count negative. */
export function isRelocatingInPlace(vm: Vm, offset: number): boolean {
  const count = forwardingCountOffset(vm);
  return (
    count !== undefined &&
    forwardingMaps(vm).some((map) => {
      const forwarding = isUnwritten(vm, map) ? 0 : vm.memory.word(map + WORD * Math.floor(offset / GRANULE));
      return forwarding !== 0 && vm.memory.i32(forwarding + count) < 0;
    })
  );
}

/** On 11 a relocated page stays in the page table, flagged, and holds its own forwarding table. */
function inPageForwarder(vm: Vm): Forwarder {
  const { memory, types } = vm;
  const { pageMap, global } = zgcLayout(vm);
  const [type, start, table] = ['_type', '_virtual', '_forwarding'].map((field) => types.offset('ZPage', field));
  const shifts = [global('ObjectAlignmentSmallShift') % 2 ** 32, types.constant('ZObjectAlignmentMediumShift')];
  return (offset) => {
    const page = memory.word(pageMap + WORD * Math.floor(offset / GRANULE)) - 1;
    if (page % WORD !== 0) return undefined;
    const index = (offset - memory.word(page + start)) / 2 ** shifts[memory.u8(page + type)];
    return lookUp(memory, memory.word(page + table), memory.u32(page + table + WORD), index, false) ?? offset;
  };
}

/** The colour lies above the offset. A colour from an earlier cycle means that the object may have moved. */
export function singleGenerationDecoders(vm: Vm): Decoders {
  const { offsetLimit, global } = zgcLayout(vm);
  const [forward = inPageForwarder(vm)] = forwardingMaps(vm).map((map) => mappedForwarder(vm, map));
  const good = global('AddressGoodMask');
  const staleColours = global('AddressWeakBadMask') / 2 ** 32;
  const offsetMask = offsetLimit / 2 ** 32 - 1;
  const decodeColoured: Decoder = (low, high) => {
    const colour = high / (offsetMask + 1);
    if (colour < 1 || colour >= COLOUR_COUNT) return high * 2 ** 32 + low;
    const offset = (high & offsetMask) * 2 ** 32 + low;
    return good + (high & staleColours ? (forward(offset) ?? offset) : offset);
  };
  const colours: PointerColours = {
    colourShift: Math.log2(offsetLimit),
    nullBelow: 1,
    offsetLimit,
    heapBase: good,
    // A pointer without a colour gets the bits of another, so that it has no valid offset.
    byColour: Array.from({ length: COLOUR_COUNT }, (_, colour) => ({
      shift: 0,
      bits: (colour || 1) * offsetLimit,
      isGood: ((colour * (offsetMask + 1)) & staleColours) === 0,
    })),
    hasStayed: (offset) => probe(() => forward(offset) === undefined) ?? false,
  };
  return { decodeColoured, colours };
}

const COLOUR_BITS = 16;
const REMAP_SHIFT = 12;
const REMAP_MASK = 0xf;
/** The four colours that a root can have, for one whose own colour is not known. */
export const everyColour = (vm: Vm): number[] =>
  [1, 2, 4, 8].map((bit) => (hasFixedPointerShift(vm) ? REMAP_MASK & ~bit : bit) << REMAP_SHIFT);
/** The bits in which two epochs differ if a relocation of that generation lies between them. */
const MISSED = { young: 1, old: 2, both: 3 } as const;
const REMEMBERED_BITS = 0x30;
const STAYED = 1;
const MAY_HAVE_MOVED = 2;

/**
 * The colour is the low 16 bits. One of its top four says which young and which old relocation the pointer has seen.
 * On x86-64 the address starts just above that bit; on aarch64 it starts at bit 16, and the four are inverted.
 */
export function generationalDecoders(vm: Vm): Decoders {
  const { offsetLimit, global, granules } = zgcLayout(vm);
  const [young, old] = zgcGenerationMaps(vm).map((map) => mappedForwarder(vm, map));
  const isFixed = hasFixedPointerShift(vm);
  const epochOf = (low: number): number => {
    const bits = ((isFixed ? ~low : low) >>> REMAP_SHIFT) & REMAP_MASK;
    return 31 - Math.clz32(bits & -bits);
  };
  const goodEpoch = 31 - Math.clz32(global('PointerLoadGoodMask') >>> REMAP_SHIFT);
  const shifts = Uint8Array.from({ length: REMAP_MASK + 1 }, (_, bits) =>
    isFixed ? COLOUR_BITS : REMAP_SHIFT + 1 + epochOf(bits << REMAP_SHIFT),
  );
  const hasStayed = (offset: number): boolean => probe(() => (young(offset) ?? old(offset)) === undefined) ?? false;
  // By granule, once it is known.
  const states = new Uint8Array(granules);
  const remapped = (low: number, address: Address): Address => {
    const epoch = epochOf(low);
    const offset = address - offsetLimit;
    if (offset < 0 || offset >= offsetLimit) return address;
    const granule = Math.floor(offset / GRANULE);
    states[granule] ||= hasStayed(offset) ? STAYED : MAY_HAVE_MOVED;
    if (epoch === goodEpoch) return address;
    const missed = epoch ^ goodEpoch;
    // If a pointer has missed both a young and an old relocation, we must know which generation its object is in. It is old
    // if both remembered bits are set, which marks a pointer from old to old.
    const isOldToOld = (low & REMEMBERED_BITS) === REMEMBERED_BITS;
    const mayBeYoung = missed === MISSED.young || (missed === MISSED.both && !isOldToOld);
    const asYoung = mayBeYoung ? young(offset) : undefined;
    if (asYoung !== undefined) return offsetLimit + asYoung;
    const asOld = missed & MISSED.old ? old(offset) : undefined;
    return offsetLimit + (asOld ?? offset);
  };
  // This is kept small enough for V8 to inline, which avoids allocating a box for the address.
  const decodeColoured: Decoder = (low, high) => {
    if (high === 0 && low >>> COLOUR_BITS === 0) return 0;
    const shift = shifts[(low >>> REMAP_SHIFT) & REMAP_MASK];
    const address = high * (1 << (32 - shift)) + (low >>> shift);
    return states[((address - offsetLimit) / GRANULE) | 0] === STAYED ? address : remapped(low, address);
  };
  // A stack chunk that the collector has visited has coloured pointers, which are larger than any address.
  const decodeRoot = (low: number, high: number, colour: number): Address => {
    const word = high * 2 ** 32 + low;
    return word >= offsetLimit && word < 2 * offsetLimit ? remapped(colour, word) : decodeColoured(low, high);
  };
  const colours: PointerColours = {
    colourShift: REMAP_SHIFT,
    nullBelow: 2 ** COLOUR_BITS,
    offsetLimit,
    heapBase: offsetLimit,
    byColour: Array.from(shifts, (shift, bits) => ({
      shift,
      bits: offsetLimit,
      isGood: epochOf(bits << REMAP_SHIFT) === goodEpoch,
    })),
    hasStayed,
  };
  return { decodeColoured, decodeRoot, colours };
}
