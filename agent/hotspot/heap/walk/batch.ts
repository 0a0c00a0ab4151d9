// The reusable arrays in which a walk of a HotSpot heap hands out its objects and references.

import { type Address, alignDown } from '../../../base/address.js';
import { BYTES_PER_BIT_WORD } from '../../../base/address-set.js';
import type { ArraySpans, HeapWalk, ObjectBatch, ReferenceBatch } from '../../../java/heap-walk.js';
import type { Space } from '../../gc/heap-model.js';
import type { OopReader } from '../../oops/oop-reader.js';
import * as at from './kernels/memory-map.js';
import { WalkKernels } from './walk-kernels.js';

const { MOST_OBJECTS, MOST_REFERENCES } = at;

/** The objects that start in one window of the heap, in address order. The scanner fills the same batch again and again. */
export class Batch implements ObjectBatch {
  /** The arrays are in the memory of these. */
  readonly kernels: WalkKernels;
  readonly bytes: Uint8Array;
  readonly view: DataView;
  /** Where each object starts, counted from `base`. */
  readonly offsets: Int32Array;
  readonly classIds: Int32Array;
  readonly sizes: Float64Array;
  /** A bitmap of the window, for the kernels that take or give one. */
  readonly marks: Int32Array;
  readonly references: References;
  count = 0;
  /** The address of the window's first byte. */
  base: Address = 0;
  /** How many bytes were read. Only the last object can run past them. */
  length = 0;
  private readonly ownAddresses = new Float64Array(MOST_OBJECTS);
  private readonly spans = {
    count: 0,
    indexes: new Int32Array(MOST_OBJECTS),
    starts: new Int32Array(MOST_OBJECTS),
    ends: new Int32Array(MOST_OBJECTS),
  };

  constructor(
    readonly objects: OopReader,
    public space: Space,
  ) {
    this.kernels = new WalkKernels(objects);
    const { buffer } = this.kernels;
    this.bytes = new Uint8Array(buffer, 0, at.WINDOW + at.OVERHANG);
    this.view = new DataView(buffer, 0, this.bytes.length);
    this.offsets = new Int32Array(buffer, at.OFFSETS, MOST_OBJECTS);
    this.classIds = new Int32Array(buffer, at.CLASS_IDS, MOST_OBJECTS);
    this.sizes = new Float64Array(buffer, at.SIZES, MOST_OBJECTS);
    this.marks = new Int32Array(buffer, at.MARKS, at.MARKS_SIZE / 4);
    this.references = new References(buffer);
  }

  /** Whether the last object runs past the window. */
  get overflows(): boolean {
    return this.offsets[this.count - 1] + this.sizes[this.count - 1] > this.length;
  }

  get contents(): Buffer {
    return Buffer.from(this.bytes.buffer, 0, this.length);
  }

  addresses(): Float64Array {
    const { ownAddresses, base, offsets, count } = this;
    for (let index = 0; index < count; index++) ownAddresses[index] = base + offsets[index];
    return ownAddresses;
  }

  /** A bit for each object, as in the AddressSet whose first bit stands for `origin`. The first of these stands for `first`. */
  startBits(origin: Address): { first: Address; bits: Int32Array } {
    const first = origin + alignDown(this.base - origin, BYTES_PER_BIT_WORD);
    const shift = this.base - first;
    this.kernels.run.markObjects(this.count, shift);
    const last = Math.floor((shift + this.offsets[this.count - 1]) / BYTES_PER_BIT_WORD);
    return { first, bits: this.marks.subarray(0, last + 1) };
  }

  findArrays(isWanted: Uint8Array, first: number = 0): ArraySpans {
    const { spans, classIds, offsets, sizes, count, length } = this;
    const { words } = this.kernels;
    const { classes, layout } = this.objects;
    const { indexes, starts, ends } = spans;
    let found = 0;
    for (let index = first; index < count; index++) {
      if (!isWanted[classIds[index]]) continue;
      const offset = offsets[index];
      const { baseSize, elementShift } = classes.byId[classIds[index]];
      const isInWindow = offset + sizes[index] <= length;
      indexes[found] = index;
      starts[found] = isInWindow ? offset + baseSize : -1;
      ends[found++] = offset + baseSize + (words[(offset + layout.arrayLengthOffset) >> 2] << elementShift);
    }
    spans.count = found;
    return spans;
  }

  readByteField(classId: number, offset: number, values: Uint8Array): void {
    const { classIds, offsets, bytes, count, length } = this;
    for (let index = 0; index < count; index++) {
      if (classIds[index] !== classId) continue;
      const field = offsets[index] + offset;
      values[index] = field < length ? bytes[field] : this.objects.memory.u8(this.base + field);
    }
  }

  cacheContents(): void {
    this.objects.memory.keep(this.base, this.bytes.subarray(0, this.length));
  }
}

/** References that are not null, in address order. They are in arrays because a call would box each address. */
export class References implements ReferenceBatch {
  /** The index of each one's object in its batch. */
  readonly holders: Int32Array;
  /** Of the slot in its object. */
  readonly offsets: Float64Array;
  /** Of the slot in the kernels' memory. */
  readonly positions: Int32Array;
  readonly targets: Float64Array;
  count = 0;

  constructor(buffer: ArrayBuffer) {
    this.holders = new Int32Array(buffer, at.HOLDERS, MOST_REFERENCES);
    this.offsets = new Float64Array(buffer, at.SLOT_OFFSETS, MOST_REFERENCES);
    this.positions = new Int32Array(buffer, at.POSITIONS, MOST_REFERENCES);
    this.targets = new Float64Array(buffer, at.TARGETS, MOST_REFERENCES);
  }
}

/** Given the object's index in its batch, the slot's offset in the object, and a target that is not null. */
export type ReferenceVisitor = (index: number, offset: number, target: Address) => void;

/** One pass over the objects of a HotSpot heap, in address order. */
export interface OopWalk extends HeapWalk<Batch> {
  /** Like `readReferences`, with a call for each reference, which is simpler and slower. */
  forEachReference(batch: Batch, visit: ReferenceVisitor): void;
}
