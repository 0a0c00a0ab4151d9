import type { Address } from '../../base/address.js';
import type { Space } from '../gc/heap-model.js';

/** Small enough to stay in the processor's cache between being read and being parsed. */
export const WINDOW = 1 << 18;
const SMALLEST_OBJECT = 8;
/** A header is read before its size is known, and may overhang the window. */
const OVERHANG = 32;

/** The objects that start in one window of the heap. The scanner fills the same batch again and again. */
export class Batch {
  readonly bytes = new Uint8Array(WINDOW + OVERHANG);
  readonly words = new Int32Array(this.bytes.buffer);
  readonly view = new DataView(this.bytes.buffer);
  /** From `base`. */
  readonly offsets = new Int32Array(WINDOW / SMALLEST_OBJECT);
  readonly classIds = new Int32Array(WINDOW / SMALLEST_OBJECT);
  readonly sizes = new Float64Array(WINDOW / SMALLEST_OBJECT);
  count = 0;
  /** The address of the window's first byte. */
  base: Address = 0;
  /** How many bytes were read. Only the last object can run past them. */
  length = 0;

  constructor(public space: Space) {}
}

/** A window's worth, and as much again for an object that runs past it. */
const MOST_REFERENCES = WINDOW / 2;

/** References that are not null, in address order. They are in arrays because a call would box each address. */
export class References {
  /** The index of each one's object in its batch. */
  readonly holders = new Int32Array(MOST_REFERENCES);
  /** Of the slot in its object. */
  readonly offsets = new Float64Array(MOST_REFERENCES);
  readonly targets = new Float64Array(MOST_REFERENCES);
  count = 0;
}

/** Given the object's index in its batch, the slot's offset in the object, and a target that is not null. */
export type ReferenceVisitor = (index: number, offset: number, target: Address) => void;
