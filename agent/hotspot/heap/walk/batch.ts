// The reusable arrays in which a walk of a HotSpot heap hands out its objects and references.

import type { Address } from '../../../base/address.js';
import type { ArraySpans, HeapWalk, ObjectBatch, ReferenceBatch } from '../../../java/heap-walk.js';
import type { Space } from '../../gc/heap-model.js';
import type { OopReader } from '../../oops/oop-reader.js';

/** Small enough to stay in the processor's cache between being read and being parsed. */
export const WINDOW = 1 << 18;
/** With compact headers an object can be as small as 8 bytes. */
const MOST_OBJECTS = WINDOW / 8;
/** A header is read before its size is known, and may overhang the window. */
const OVERHANG = 32;

/** The objects that start in one window of the heap, in address order. The scanner fills the same batch again and again. */
export class Batch implements ObjectBatch {
  readonly bytes = new Uint8Array(WINDOW + OVERHANG);
  readonly words = new Int32Array(this.bytes.buffer);
  readonly view = new DataView(this.bytes.buffer);
  /** Where each object starts, counted from `base`. */
  readonly offsets = new Int32Array(MOST_OBJECTS);
  readonly classIds = new Int32Array(MOST_OBJECTS);
  readonly sizes = new Float64Array(MOST_OBJECTS);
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
    private readonly objects: OopReader,
    public space: Space,
  ) {}

  get contents(): Buffer {
    return Buffer.from(this.bytes.buffer, 0, this.length);
  }

  addresses(): Float64Array {
    const { ownAddresses, base, offsets, count } = this;
    for (let index = 0; index < count; index++) ownAddresses[index] = base + offsets[index];
    return ownAddresses;
  }

  findArrays(isWanted: Uint8Array, first: number = 0): ArraySpans {
    const { spans, classIds, offsets, sizes, words, count, length } = this;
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
      const at = offsets[index] + offset;
      values[index] = at < length ? bytes[at] : this.objects.memory.u8(this.base + at);
    }
  }

  cacheContents(): void {
    this.objects.memory.keep(this.base, this.bytes.subarray(0, this.length));
  }
}

/** A window's worth, and as much again for an object that runs past it. */
const MOST_REFERENCES = WINDOW / 2;

/** References that are not null, in address order. They are in arrays because a call would box each address. */
export class References implements ReferenceBatch {
  /** The index of each one's object in its batch. */
  readonly holders = new Int32Array(MOST_REFERENCES);
  /** Of the slot in its object. */
  readonly offsets = new Float64Array(MOST_REFERENCES);
  readonly targets = new Float64Array(MOST_REFERENCES);
  count = 0;
}

/** Given the object's index in its batch, the slot's offset in the object, and a target that is not null. */
export type ReferenceVisitor = (index: number, offset: number, target: Address) => void;

/** One pass over the objects of a HotSpot heap, in address order. */
export interface OopWalk extends HeapWalk<Batch> {
  /** Like `readReferences`, with a call for each reference, which is simpler and slower. */
  forEachReference(batch: Batch, visit: ReferenceVisitor): void;
}
