// A pass over all the objects of a heap. Objects come in batches of flat arrays, so an analysis makes a few calls for each
// batch and none for each object.

/** The arrays of primitives that `ObjectBatch.findArrays` has found. Each of the lists has `count` entries. */
export interface ArraySpans {
  readonly count: number;
  /** Each array's index in its batch. */
  readonly indexes: Int32Array;
  /** Where its elements start in the batch's `bytes`, or -1 if it runs past them and an ObjectReader must read it. */
  readonly starts: Int32Array;
  /** Where its elements end in those bytes. */
  readonly ends: Int32Array;
}

/**
 * The objects in one window of the image. They may be in any order of address, as the records of a heap dump are. A walk
 * fills the same batch again and again, so nothing in it may be kept.
 */
export interface ObjectBatch {
  readonly count: number;
  readonly classIds: Int32Array;
  /** In bytes, as the JVM laid each object out. */
  readonly sizes: Float64Array;
  /** The window that the objects were read from. Only the last object can run past it. */
  readonly contents: Buffer;
  /** The address of each object. It is a call because a histogram needs none. */
  addresses(): Float64Array;
  /** Finds the arrays of primitives, from the object `first` on, whose class id is not 0 in `isWanted`. */
  findArrays(isWanted: Uint8Array, first?: number): ArraySpans;
  /** For each instance of one class, sets `values[index]` to the field of one byte that it has at `offset`. */
  readByteField(classId: number, offset: number, values: Uint8Array): void;
  /** Hands the window to the ObjectReader's cache, before many of these objects are read one by one. */
  cacheContents(): void;
}

/** References that are not null. Each of the lists has `count` entries. */
export interface ReferenceBatch {
  readonly count: number;
  /** The index, in its batch, of the object that has the reference. */
  readonly holders: Int32Array;
  /** The offset of the field or element in that object. */
  readonly offsets: Float64Array;
  readonly targets: Float64Array;
}

export interface HeapWalk<Batch extends ObjectBatch = ObjectBatch> extends Iterable<Batch> {
  /** Reads the references of the batch that the walk has just given. `take` is called several times for a large array. */
  readReferences(batch: Batch, take: (references: ReferenceBatch) => void): void;
}

/** The bytes of a heap in which a walk found no objects. */
export interface LeftOut {
  /** They are damaged, or are not in the image. */
  unparsedBytes: number;
  /** They were taken for allocations that were under way, and are no objects yet. */
  unfinishedBytes: number;
}
