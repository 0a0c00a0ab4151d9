// Tells the words that are pointers or references, which redaction keeps, from the application's values beside them.

import { javaHeapRanges, ownershipOf } from '../../analysis/memory/owners.js';
import { type Address, rangeAt, WORD } from '../../base/address.js';
import { probe } from '../../base/errors.js';
import { Task } from '../../base/task.js';
import { everyColour } from '../../hotspot/gc/zgc/pointers.js';
import { candidatesIn } from '../../hotspot/oops/candidates.js';
import { objectReader } from '../../hotspot/oops/readers.js';
import { archiveBounds } from '../../hotspot/runtime/archive/layout.js';
import { resolver } from '../../typedb/vm.js';

/** Which bytes of a word stay, with a bit for each. */
export const KEEP = { none: 0, low: 0x0f, high: 0xf0, all: 0xff } as const;

/** Each takes the two halves of a word, and says which of its bytes stay. A value that happens to look like a pointer stays too. */
export interface PointerTests {
  referenceBytes(low: number, high: number): number;
  /** A pointer to native memory stays as well. */
  pointerBytes(low: number, high: number): number;
  /**
   * The same for a stack or a register. There an int is often stored over half of an old pointer, and then seems to point into some
   * mapping. So a pointer must also be aligned, or lead to code, bytecode or a file.
   */
  framePointerBytes(low: number, high: number): number;
}

export const pointerTests = resolver((vm): PointerTests => {
  const objects = objectReader(vm, Task.reportedElsewhere());
  const { image } = vm;
  const { references } = objects;
  const heap = javaHeapRanges(vm);
  const colours = references.hasUncolouredRoots ? everyColour(vm) : [];
  const isObject = (address: Address | undefined): boolean => Boolean(address && objects.plausibleClass(address));
  const narrow = (half: number): Address | undefined =>
    references.size === 4 ? probe(() => references.narrow(half)) : undefined;
  const addressBits = 2 ** (vm.image.core.cpu.codeAddressBits - 32);
  const referenceBytes = (low: number, high: number): number => {
    const candidates = candidatesIn(vm, low, high, colours);
    if (candidates.length === 0) return KEEP.none;
    const halves = [narrow(low), narrow(high)];
    if (candidates.some((each) => !halves.includes(each) && isObject(each))) return KEEP.all;
    return (isObject(halves[0]) ? KEEP.low : KEEP.none) | (isObject(halves[1]) ? KEEP.high : KEEP.none);
  };
  const pointerBytes = (low: number, high: number): number => {
    const value = low + (high % addressBits) * 2 ** 32;
    return !rangeAt(heap, value) && image.isMapped(value) ? KEEP.all : referenceBytes(low, high);
  };
  const metaspace = ownershipOf(vm, Task.reportedElsewhere()).ranges.get('metaspace') ?? [];
  const archive = [probe(() => archiveBounds(vm)) ?? []].flat();
  const isLikely = (value: Address): boolean =>
    !image.isOnlyReserved(value) &&
    (value % WORD === 0 ||
      image.isCode(value) ||
      [metaspace, archive, image.layout.mappings].some((ranges) => rangeAt(ranges, value)));
  const framePointerBytes = (low: number, high: number): number =>
    (isLikely(low + (high % addressBits) * 2 ** 32) ? pointerBytes : referenceBytes)(low, high);
  return { referenceBytes, pointerBytes, framePointerBytes };
});
