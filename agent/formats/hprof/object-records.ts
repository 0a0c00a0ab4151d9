// Parses the records of objects, a window of the file at a time, into flat arrays. Every pass over a dump's heap starts here.

import type { Range } from '../../base/address.js';
import { ImageError, probe } from '../../base/errors.js';
import { NumberTable } from '../../base/number-table.js';
import { Cursor, type DumpBytes } from './cursor.js';
import { readClass, readRoot } from './heap-records.js';
import { DUMP, type IdSize, idAt, objectHeaderSize, TYPE_WIDTHS } from './records.js';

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
export const MOST_RECORDS = Math.ceil(WINDOW_SIZE / objectHeaderSize(DUMP.primitiveArray, 4));
/** The hot loop finds a slot from the top 12 bits of a hash. */
const RECENT_BITS = 12;

/** Why the hot loop has stopped. */
const STOP = { windowEnds: 0, otherRecord: 1, damage: 2 } as const;

export class ObjectRecords {
  /** How many objects the window has. Each of the lists has that many entries. */
  count = 0;
  readonly classes = new Int32Array(MOST_RECORDS);
  readonly addresses = new Float64Array(MOST_RECORDS);
  /** An array's number of elements, or the bytes of an instance's fields. */
  readonly lengths = new Uint32Array(MOST_RECORDS);
  /** Where each record's fields or elements start in the window. */
  readonly offsets = new Int32Array(MOST_RECORDS);
  readonly window = Buffer.allocUnsafeSlow(WINDOW_SIZE);
  readonly view = new DataView(this.window.buffer);
  /** The position of the window in the file, and how many bytes it has. */
  start = 0;
  length = 0;
  /** The position after the last record that was parsed. A large array ends past the window. */
  next = 0;
  /** How many records were left out because their ids cannot be addresses. */
  badIds = 0;
  readonly cursor: Cursor;
  private readonly classIndexes = new NumberTable();
  /** A small cache before that table, which the hot loop reads without a call. */
  private readonly recentIds = new Float64Array(1 << RECENT_BITS).fill(-1);
  private readonly recentIndexes = new Int32Array(1 << RECENT_BITS);

  constructor(
    private readonly source: DumpBytes,
    readonly format: RecordFormat,
  ) {
    this.cursor = new Cursor(source, format.idSize);
    for (const [index, id] of format.classIds.entries()) if (id !== 0) this.classIndexes.set(id, index);
  }

  /** -1 if no class has this id. */
  classIndexOf(id: number): number {
    return this.classIndexes.get(id) ?? -1;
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

  /**
   * The hot loop. It has the tags of DUMP as numbers, and `idAt` written out, since the bundler leaves a named constant as a
   * variable. `limit` is where the records must end, counted from the start of the window.
   */
  private parseObjects(limit: number, isCut: boolean): number {
    const { view, length: windowLength, classes, addresses, lengths, offsets, recentIds, recentIndexes } = this;
    const { idSize, scale, classTags, primitiveClasses } = this.format;
    const { start: lowest, end: highest } = this.format.addresses;
    const alignmentMask = scale === 1 ? 7 : 0;
    let { count } = this;
    let stop: number = STOP.windowEnds;
    let next = this.next - this.start;
    while (next < windowLength) {
      const at = next | 0;
      const tag = view.getUint8(at);
      let index: number;
      let length: number;
      let offset: number;
      let bytes: number;
      if (tag === 0x21 || tag === 0x22) {
        const classAt = at + idSize + (tag === 0x21 ? 5 : 9);
        offset = at + 9 + 2 * idSize;
        if (offset > windowLength) break;
        length = view.getUint32(tag === 0x21 ? offset - 4 : classAt - 4);
        bytes = tag === 0x21 ? length : length * idSize;
        const low = view.getInt32(classAt + idSize - 4);
        const id = idSize === 8 ? view.getUint16(classAt + 2) * 0x1_0000_0000 + (low >>> 0) : low >>> 0;
        const slot = Math.imul(low, 0x9e3779b1) >>> 20;
        if (recentIds[slot] !== id) {
          recentIds[slot] = id;
          recentIndexes[slot] = this.classIndexOf(id);
        }
        index = recentIndexes[slot];
      } else if (tag === 0x23) {
        offset = at + 10 + idSize;
        if (offset > windowLength) break;
        length = view.getUint32(offset - 5);
        const type = view.getUint8(offset - 1);
        bytes = length * TYPE_WIDTHS[type];
        index = primitiveClasses[type];
      } else {
        stop = STOP.otherRecord;
        break;
      }
      if (index < 0 || classTags[index] !== tag) {
        stop = STOP.damage;
        break;
      }
      if (offset + bytes > windowLength) {
        // Only a record that starts a window may run past it.
        if (at > 0) break;
        if (tag === 0x21 ? offset + bytes > limit : length > 0x7fffffff || (offset + bytes > limit && !isCut)) {
          stop = STOP.damage;
          break;
        }
      }
      next = offset + bytes;
      const low = view.getUint32(at + idSize - 3);
      const address = (idSize === 8 ? view.getUint16(at + 3) * 0x1_0000_0000 + low : low) * scale;
      if (address < lowest || address >= highest || (low & alignmentMask) !== 0) {
        this.badIds++;
        continue;
      }
      classes[count] = index;
      addresses[count] = address;
      lengths[count] = length;
      offsets[count++] = offset;
    }
    this.count = count;
    this.next = this.start + Math.min(next, limit);
    return stop;
  }
}
