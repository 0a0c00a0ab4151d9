// The kernels of one walk, with their memory. This tells them how the JVM lays objects out, and about each class that is met.

import { type Address, alignDown } from '../../../base/address.js';
import { type Kernels, withKernels } from '../../../io/kernels.js';
import type { JavaClass } from '../../../java/classes.js';
import { heapOf } from '../../gc/heap.js';
import type { PointerColours, Space } from '../../gc/heap-model.js';
import type { OopReader } from '../../oops/oop-reader.js';
import * as at from './kernels/memory-map.js';

/** A fuller hash table is slow, so it is emptied then. */
const MOST_CACHED = 2 ** at.CACHE_BITS / 2;
const LARGEST_ELEMENT_SHIFT = 3;

export class WalkKernels {
  readonly run: Kernels;
  readonly buffer: ArrayBuffer;
  /** All of the memory. A position divided by 4 is an index of this. */
  readonly words: Int32Array;
  private cachedClasses = 0;
  private slotListsEnd = at.SLOT_LISTS;
  private knowsEncoding = false;

  constructor(private readonly objects: OopReader) {
    const { kernels, arrays } = withKernels({ words: [Int32Array, (at.GUEST + at.GUEST_SIZE) / 4] } as const);
    this.run = kernels;
    this.words = arrays.words;
    this.buffer = arrays.words.buffer as ArrayBuffer;
    const { klassOffset, klassShift, klasses, arrayLengthOffset, alignment, referenceSize } = objects.layout;
    this.setLong(at.KLASS_OFFSET, klassOffset);
    this.setLong(at.KLASS_MASK, klasses ? 2 ** 32 - 2 ** klassShift : -1);
    this.setLong(at.LENGTH_OFFSET, arrayLengthOffset);
    this.setLong(at.PADDING, alignment - 1);
    this.setLong(at.REFERENCE_SHIFT, Math.log2(referenceSize));
  }

  /** One of the counts in the memory map. */
  get(address: number): number {
    return this.words[address >> 2];
  }

  set(address: number, value: number): void {
    this.words[address >> 2] = value;
  }

  /** Lets the kernels parse objects like the one at this offset of the window, if their size follows from their class and length. */
  cacheClass(offset: number, type: JavaClass): void {
    const { id, baseSize, isArray, elementShift } = type;
    if (!type.isLoaded || !(isArray || type.kind === 'instance') || !this.isSmall(type)) return;
    if (this.cachedClasses === MOST_CACHED) {
      this.words.fill(0, at.CLASS_CACHE / 4, (at.CLASS_CACHE + at.CACHE_SIZE) / 4);
      this.cachedClasses = 0;
    }
    if (this.run.cacheClass(offset, id, baseSize, isArray ? 2 ** elementShift : 0)) this.cachedClasses++;
  }

  /** Lets the kernels read the references of a class's objects. They check no bounds, so a damaged class is not listed. */
  listSlots(type: JavaClass): void {
    const { id, kind, baseSize, referenceOffsets } = type;
    const entry = at.SLOTS_BY_CLASS + 8 * id;
    if (id >= at.MOST_CLASSES || this.get(entry) !== 0 || kind === 'mirror' || !this.isSmall(type)) return;
    const { referenceSize } = this.objects.layout;
    const isInside = (offset: number): boolean => offset >= 0 && offset + referenceSize <= baseSize;
    if (referenceOffsets.length * referenceSize > baseSize || !referenceOffsets.every(isInside)) return;
    const list = kind === 'objectArray' ? [baseSize] : referenceOffsets;
    if (this.slotListsEnd + 4 * list.length > at.SLOT_LISTS + at.SLOT_LISTS_SIZE) return;
    this.words.set(list, this.slotListsEnd / 4);
    this.words.set([this.slotListsEnd, kind === 'objectArray' ? at.ELEMENTS : list.length], entry / 4);
    this.slotListsEnd += 4 * list.length;
  }

  /** Call it before a kernel decodes references. */
  prepareToDecode(): void {
    if (this.knowsEncoding) return;
    const { colours, forward, pause, spaces } = heapOf(this.objects.vm);
    const { base = 0, scale = 1 } = this.objects.layout.oops ?? {};
    const uncoloured = forward || pause ? at.FORWARDED : at.PLAIN;
    this.setLong(at.ENCODING, colours ? at.COLOURED : uncoloured);
    this.setLong(at.HEAP_BASE, colours?.heapBase ?? base);
    this.setLong(at.OOP_SHIFT, Math.log2(scale));
    if (colours) this.describeColours(colours, spaces);
    this.knowsEncoding = true;
  }

  /** Decodes a reference that a kernel has left UNDECODED. `slot` is its address in the heap. */
  decode(position: number, slot: Address): Address {
    return this.objects.references.decode(this.words, position >> 2, slot);
  }

  private isSmall({ baseSize, isArray, elementShift }: JavaClass): boolean {
    return baseSize > 0 && baseSize <= at.WINDOW && !(isArray && elementShift > LARGEST_ELEMENT_SHIFT);
  }

  private describeColours(colours: PointerColours, spaces: readonly Space[]): void {
    this.setLong(at.COLOUR_SHIFT, colours.colourShift);
    this.setLong(at.NULL_BELOW, colours.nullBelow);
    this.setLong(at.OFFSET_LIMIT, colours.offsetLimit);
    for (const [colour, { bits, shift, isGood }] of colours.byColour.entries()) {
      this.setLong(at.COLOURS + 16 * colour, bits);
      this.words.set([shift, Number(isGood)], (at.COLOURS + 16 * colour + 8) / 4);
    }
    const size = 2 ** at.GRANULE_SHIFT;
    for (const { start, top } of spaces)
      for (let offset = alignDown(start - colours.heapBase, size); colours.heapBase + offset < top; offset += size)
        if (colours.hasStayed(offset)) this.set(at.STAYED + 4 * ((offset / size) & at.STAYED_MASK), offset / size + 1);
  }

  private setLong(address: number, value: number): void {
    new DataView(this.buffer).setBigInt64(address, BigInt(value), true);
  }
}
