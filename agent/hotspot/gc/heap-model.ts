// How each collector describes its heap to the code that walks it.

import type { Address, Range } from '../../base/address.js';

/** Says what the bits of a bitmap stand for: the first for the address `first`, and each for so many bytes. */
export interface Marks {
  readonly first: Address;
  readonly bytesPerBit: number;
}

/** The collector's own record of which objects are alive. */
export interface Liveness {
  /** Copies the bits of a range of addresses, in whole words. */
  copyMarks(start: Address, end: Address, into: Int32Array): Marks;
  /** The first live object at or after the address and below the limit, or else the limit. */
  nextLive(address: Address, limit: Address): Address;
}

/** A part of the heap in which objects lie one after another, from `start` up to `top`. */
export interface Space extends Range {
  readonly name: string;
  /** What it is used for, such as eden or old. The regions of one collector share a few roles. */
  readonly role: string;
  readonly generation: 'young' | 'old' | 'none';
  readonly top: Address;
  /** The bytes in use. It is set only during a collection in which `top` does not say that. */
  readonly used?: number;
  /** The cycle in which a ZGC page was allocated, which tells it from an earlier one at its address. */
  readonly sequence?: number;
  /** A humongous object starts in one region and fills those that continue it. */
  readonly humongous?: 'start' | 'continued';
  /** Below `end`, dead objects may be unparsable, and only the marked ones are walked. */
  readonly marked?: () => { readonly liveness: Liveness; readonly end: Address } | undefined;
  /** Where free chunks lie between objects, and how to step over them. */
  readonly freeList?: FreeList;
}

export const usedBytes = ({ used, start, top }: Space): number => used ?? top - start;

export const usedHeapBytes = (spaces: readonly Space[]): number =>
  spaces.reduce((sum, { start, top }) => sum + top - start, 0);

export interface FreeList {
  readonly smallestBlock: number;
  /** The size of the free block at this offset, or 0 if it is an object. */
  freeBytesAt(view: DataView, offset: number): number;
  /** Unused blocks that have no header. */
  readonly gaps: readonly Range[];
}

/**
 * ZGC's pointers as tables, from which a kernel decodes those whose object has not moved. The colour is the four bits at
 * `colourShift`. An object's offset in the heap is `(pointer >> shift) ^ bits`, which is below `offsetLimit`.
 */
export interface PointerColours {
  readonly colourShift: number;
  /** A pointer below this is null. */
  readonly nullBelow: number;
  readonly offsetLimit: number;
  readonly heapBase: Address;
  /** A pointer of a good colour has its object's present address. */
  readonly byColour: readonly { readonly shift: number; readonly bits: number; readonly isGood: boolean }[];
  /** Whether no object has left the granule at this offset, so that a pointer into it is right whatever its colour. */
  hasStayed(offset: number): boolean;
}

/** What differs between collectors. */
export interface HeapModel {
  readonly spaces: readonly Space[];
  /** The committed bounds of each generation, where generations are contiguous. */
  readonly generations?: readonly (Range & { readonly name: string })[];
  /** The VM's own object for that, where it is not part of the heap's. */
  readonly youngGeneration?: Address;
  /** Set where the heap cannot be parsed from end to end, so that objects are found by following references. */
  readonly mustBeTraced?: boolean;
  /** A concurrent phase that was moving objects or cards. */
  readonly concurrentPhase?: string;
  /** Set while a concurrent young collection has swapped the cards away. */
  readonly cardsAreInUse?: boolean;
  /** For ZGC: turns a 64-bit coloured pointer, given in halves, into the object's present address. */
  readonly decodeColoured?: (low: number, high: number) => Address;
  readonly colours?: PointerColours;
  /**
   * For generational ZGC, which stores roots without their colour. The caller gets that from the thread, stack chunk or
   * nmethod that has the root.
   */
  readonly decodeRoot?: (low: number, high: number, colour: number) => Address;
  /** Where an object is now, if it may have been copied. */
  readonly forward?: (address: Address) => Address;
}
