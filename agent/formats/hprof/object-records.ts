// Parses the records of objects, a window of the file at a time, into flat arrays. Every pass over a dump's heap starts here.

import type { Range } from '../../base/address.js';
import { ImageError, probe } from '../../base/errors.js';
import { type Kernels, withKernels } from '../../io/kernels.js';
import { Cursor, type DumpBytes } from './cursor.js';
import { readClass, readRoot } from './heap-records.js';
import { DUMP, type IdSize, idAt, objectHeaderSize } from './records.js';

/** What the parser must know of a dump, as plain data. A class is known by its index in `classIds`. */
export interface RecordFormat {
  readonly idSize: IdSize;
  /** An object's address is its id times this. It is 8 where the ids are serial numbers, and otherwise 1. */
  readonly scale: number;
  /** An address outside this range is damage. */
  readonly addresses: Range;
  readonly classIds: Float64Array;
  /** For each class, the tag that the records of its objects have. */
  readonly classTags: Uint8Array;
  /** The class of a primitive array, at the index of its type's code. */
  readonly primitiveClasses: Int32Array;
}

/** Is told of the records that are no objects. The cursor is after the tag, and must be left after the record. */
export type OtherRecord = (cursor: Cursor, tag: number) => void;

export const skipOther: OtherRecord = (cursor, tag) => {
  if (tag === DUMP.class) readClass(cursor);
  else if (!readRoot(cursor, tag)) throw new ImageError('corrupt', `a record has the unknown tag ${tag}`);
};

/** It stays in the processor's cache. */
export const WINDOW_SIZE = 1 << 18;
/** The shortest record of an object has 14 bytes. */
export const MOST_RECORDS = 20_480;
/** Why the kernel has stopped. */
const STOP = { windowEnds: 0, otherRecord: 1, damage: 2 } as const;

/** The places in the kernel's state. A record must end by `limit` or, if it is an array, by `arrayLimit`. */
const STATE = {
  next: 0,
  count: 1,
  badIds: 2,
  limit: 3,
  arrayLimit: 4,
  lowestAllowed: 5,
  highestAllowed: 6,
  lowest: 7,
  highest: 8,
  chunkCount: 9,
} as const;
/** The size of an entry in the kernel's table of classes. */
const ENTRY_SIZE = 16;

/**
 * What is counted for each class. An object's room is the distance from its address to that of the next record, less the bytes
 * of a primitive array's elements. The least room is an upper bound on the size of an instance, or of an array's header.
 */
export const TALLY = { objects: 0, lengths: 1, leastRoom: 2, withLeastRoom: 3, size: 4 } as const;

/** Makes the parser count the objects, in place of listing them. */
export interface Counting {
  /** The array classes are the first so many. */
  readonly arrayCount: number;
  readonly alignment: number;
}

export class ObjectRecords {
  /** How many objects the window has. Unless it is counting, each of the lists has that many entries. */
  count = 0;
  readonly classes: Int32Array;
  readonly addresses: Float64Array;
  /** An array's number of elements, or the bytes of an instance's fields. */
  readonly lengths: Uint32Array;
  /** Where each record's fields or elements start in the window. */
  readonly offsets: Int32Array;
  readonly window: Buffer;
  readonly view: DataView;
  /** The position of the window in the file, and how many bytes it has. */
  start = 0;
  length = 0;
  /** The position after the last record that was parsed. A large array ends past the window. */
  next = 0;
  /** How many records were left out because their ids cannot be addresses. */
  badIds = 0;
  readonly cursor: Cursor;
  /** Only for counting: a TALLY for each class. */
  readonly tallies: BigInt64Array;
  /** For each array class, and each remainder of a length divided by the alignment, how many arrays have it. */
  readonly remainders: BigInt64Array;
  private readonly kernels: Kernels;
  private readonly state: Float64Array;
  /** The offset of the last entry in the kernel's table of classes. */
  private readonly mask: number;

  constructor(
    private readonly source: DumpBytes,
    readonly format: RecordFormat,
    private readonly counting?: Counting,
  ) {
    const { length: classCount } = format.classIds;
    const slots = 2 ** Math.ceil(Math.log2(4 * classCount));
    const { kernels, arrays } = withKernels({
      state: [Float64Array, 16],
      primitiveClasses: [Int32Array, 256],
      window: [Uint8Array, WINDOW_SIZE],
      classes: [Int32Array, MOST_RECORDS],
      lengths: [Uint32Array, MOST_RECORDS],
      offsets: [Int32Array, MOST_RECORDS],
      addresses: [Float64Array, MOST_RECORDS],
      table: [Uint8Array, ENTRY_SIZE * slots],
      tallies: [BigInt64Array, counting ? TALLY.size * classCount : 0],
      remainders: [BigInt64Array, counting ? counting.arrayCount * counting.alignment : 0],
    } as const);
    if (kernels.tableAddress() !== arrays.table.byteOffset) throw new Error("the kernel's arrays are elsewhere");
    this.kernels = kernels;
    this.window = Buffer.from(arrays.window.buffer, arrays.window.byteOffset, WINDOW_SIZE);
    this.view = new DataView(arrays.window.buffer, arrays.window.byteOffset, WINDOW_SIZE);
    ({ classes: this.classes, addresses: this.addresses, lengths: this.lengths, offsets: this.offsets } = arrays);
    ({ state: this.state, tallies: this.tallies, remainders: this.remainders } = arrays);
    this.state.set([format.addresses.start, format.addresses.end], STATE.lowestAllowed);
    arrays.primitiveClasses.set(format.primitiveClasses);
    this.mask = ENTRY_SIZE * (slots - 1);
    this.cursor = new Cursor(source, format.idSize);
    format.classIds.forEach((id, index) => {
      if (id !== 0) kernels.addClass(this.mask, id, index, format.classTags[index]);
    });
  }

  /** After counting a window: its lowest and highest address, and the numbers of the chunks of 1 MiB that its objects start in. */
  get extent(): { lowest: number; highest: number; chunks: Float64Array } {
    const { state } = this;
    return {
      lowest: state[STATE.lowest],
      highest: state[STATE.highest],
      chunks: this.addresses.subarray(0, state[STATE.chunkCount]),
    };
  }

  /** -1 if no class has this id. */
  classIndexOf(id: number): number {
    return this.kernels.findClass(this.mask, id);
  }

  /**
   * Parses the records from `start` on, as far as one window goes. Gives false if the record at `next` cannot be parsed. With
   * `isCut`, the last record may be an array that runs past `end`.
   */
  parse(start: number, end: number, isCut: boolean, other: OtherRecord = skipOther): boolean {
    this.count = 0;
    this.badIds = 0;
    this.start = start;
    this.next = start;
    this.length = 0;
    this.state.set([Number.MAX_SAFE_INTEGER, 0, 0], STATE.lowest);
    this.source.readInto(start, this.window.subarray(0, Math.min(WINDOW_SIZE, end - start)));
    this.length = Math.min(WINDOW_SIZE, end - start);
    for (;;) {
      const stop = this.parseObjects(end - start, isCut);
      if (stop === STOP.damage) return false;
      if (stop === STOP.windowEnds) return this.next > start;
      const cursor = this.cursor.moveTo(this.next);
      const isRead = probe(() => {
        other(cursor, cursor.u8());
        return cursor.position <= end;
      });
      if (!isRead) return false;
      this.next = cursor.position;
    }
  }

  /** The position of the first record of an instance in the window at `from`, or else where to search on. */
  findInstance(from: number, end: number): { position: number; isFound: boolean } {
    const { idSize, classTags } = this.format;
    const { window, view } = this;
    const length = Math.min(WINDOW_SIZE, end - from);
    this.count = 0;
    this.source.readInto(from, window.subarray(0, length));
    const last = length - objectHeaderSize(DUMP.instance, idSize);
    for (let at = window.indexOf(DUMP.instance); at >= 0 && at <= last; at = window.indexOf(DUMP.instance, at + 1))
      if (classTags[this.classIndexOf(idAt(view, at + 5 + idSize, idSize))] === DUMP.instance)
        return { position: from + at, isFound: true };
    return { position: from + length === end ? end : from + last + 1, isFound: false };
  }

  /** `limit` is where the records must end, counted from the start of the window. */
  private parseObjects(limit: number, isCut: boolean): number {
    const { state, format, kernels, counting, length, mask } = this;
    if (this.next >= this.start + length) return STOP.windowEnds;
    state.set([this.next - this.start, this.count, this.badIds, limit, isCut ? Number.POSITIVE_INFINITY : limit]);
    const shift = Math.log2(format.scale);
    const stop = counting
      ? kernels.countObjects(
          format.idSize,
          length,
          shift,
          mask,
          this.tallies.byteOffset,
          this.remainders.byteOffset,
          counting.alignment,
        )
      : kernels.listObjects(format.idSize, length, shift, mask);
    this.count = state[STATE.count];
    this.badIds = state[STATE.badIds];
    this.next = this.start + Math.min(state[STATE.next], limit);
    return stop;
  }
}
