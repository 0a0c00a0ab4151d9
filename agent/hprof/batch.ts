// Hands out the objects of a dump, and their references, in batches.

import type { Range } from '../base/address.js';
import { lowerBound } from '../base/column.js';
import { ImageError } from '../base/errors.js';
import { MOST_RECORDS, ObjectRecords, WINDOW_SIZE } from '../formats/hprof/object-records.js';
import { idAt } from '../formats/hprof/records.js';
import type { ArraySpans, ObjectBatch, ReferenceBatch } from '../java/heap-walk.js';
import { classesOf, type DumpClasses } from './classes.js';
import type { Dump } from './dump.js';

export interface DumpBatch extends ObjectBatch {
  readReferences(take: (references: ReferenceBatch) => void): void;
}

/** Reverses the bytes of each element, which turns a dump's big-endian order into the little-endian one that analyses expect. */
export function swapElements(bytes: Buffer, width: number): Buffer {
  if (width === 2) return bytes.swap16();
  if (width === 4) return bytes.swap32();
  return width === 8 ? bytes.swap64() : bytes;
}

/** Each reference takes at least 4 bytes of a window. */
const MOST_REFERENCES = WINDOW_SIZE / 4;
const ELEMENTS_AT_ONCE = WINDOW_SIZE / 8;

const referenceLists = (length: number): { -readonly [Name in keyof ReferenceBatch]: ReferenceBatch[Name] } => ({
  count: 0,
  holders: new Int32Array(length),
  offsets: new Float64Array(length),
  targets: new Float64Array(length),
});

/** The objects of one block. A walk loads the same batch again and again. */
export class RecordBatch implements DumpBatch {
  readonly records: ObjectRecords;
  readonly classIds: Int32Array;
  private readonly classes: DumpClasses;
  /** These five are by class id. */
  private readonly baseSizes: Float64Array;
  private readonly widths: Uint8Array;
  private readonly isObjectArray: Uint8Array;
  /** For each reference of an instance, its position in the record and then its offset. It is filled as classes are met. */
  private readonly referencePlaces: (Int32Array | undefined)[];
  private readonly recordBytes: Uint32Array;
  private readonly ownSizes = new Float64Array(MOST_RECORDS);
  private readonly references = referenceLists(MOST_REFERENCES);
  /** Each array is given an even start, and so may take one byte more than in the window, where its header had many. */
  private readonly elements = Buffer.allocUnsafeSlow(WINDOW_SIZE);
  private readonly elementStarts = new Int32Array(MOST_RECORDS);
  private readonly spans = {
    count: 0,
    indexes: new Int32Array(MOST_RECORDS),
    starts: new Int32Array(MOST_RECORDS),
    ends: new Int32Array(MOST_RECORDS),
  };
  private hasSizes = false;
  private knownContents?: Buffer;

  constructor(private readonly dump: Dump) {
    this.classes = classesOf(dump);
    const { byId, sizes } = this.classes;
    this.records = new ObjectRecords(dump.bytes, dump.classList.format);
    this.classIds = this.records.classes;
    this.baseSizes = sizes.baseSizes;
    this.widths = Uint8Array.from(byId, ({ isArray, elementShift }) => (isArray ? 2 ** elementShift : 0));
    this.isObjectArray = Uint8Array.from(byId, ({ kind }) => Number(kind === 'objectArray'));
    this.referencePlaces = byId.map(() => undefined);
    this.recordBytes = Uint32Array.from(byId, ({ recordBytes }) => recordBytes);
  }

  get count(): number {
    return this.records.count;
  }

  get sizes(): Float64Array {
    if (!this.hasSizes) this.computeSizes();
    this.hasSizes = true;
    return this.ownSizes;
  }

  /** Only the elements of the primitive arrays, in little-endian order. */
  get contents(): Buffer {
    this.knownContents ??= this.copyElements();
    return this.knownContents;
  }

  /** The survey has parsed these records before, so they parse again unless the file has changed. */
  load({ start, end }: Range): void {
    const { records } = this;
    this.hasSizes = false;
    this.knownContents = undefined;
    if (!records.parse(start, end, true) || records.next !== end)
      throw new ImageError('corrupt', 'the dump has changed since it was opened; wait until it is written');
    if (this.dump.fillers.addresses.length > 0) this.markFillers();
  }

  addresses(): Float64Array {
    return this.records.addresses;
  }

  findArrays(isWanted: Uint8Array, first: number = 0): ArraySpans {
    const { spans, classIds, count, elementStarts, widths } = this;
    const { lengths } = this.records;
    this.knownContents ??= this.copyElements();
    spans.count = 0;
    for (let index = first; index < count; index++) {
      if (!isWanted[classIds[index]]) continue;
      spans.indexes[spans.count] = index;
      spans.starts[spans.count] = elementStarts[index];
      spans.ends[spans.count++] = elementStarts[index] + lengths[index] * widths[classIds[index]];
    }
    return spans;
  }

  readByteField(classId: number, offset: number, values: Uint8Array): void {
    const { classIds, count } = this;
    const { window, offsets } = this.records;
    const position = this.classes.byId[classId].slots.get(offset)?.position ?? 0;
    for (let index = 0; index < count; index++)
      if (classIds[index] === classId) values[index] = window[offsets[index] + position];
  }

  /** The reader looks in the batch of a walk by itself. */
  cacheContents(): void {}

  readReferences(take: (references: ReferenceBatch) => void): void {
    if (this.runsPastWindow()) this.readLongRecord(take);
    else take(this.referencesInWindow());
  }

  private runsPastWindow(): boolean {
    const { count, offsets, lengths, classes, length, format } = this.records;
    const width = this.isObjectArray[classes[0]] ? format.idSize : this.widths[classes[0]] || 1;
    return count > 0 && offsets[0] + lengths[0] * width > length;
  }

  private placesOf(classId: number): Int32Array {
    const slots = this.classes.byId[classId].referenceSlots;
    const places = Int32Array.from(slots.flatMap(({ position, offset }) => [position, offset]));
    this.referencePlaces[classId] = places;
    return places;
  }

  /** The hot loop. */
  private referencesInWindow(): ReferenceBatch {
    const { references, referencePlaces, classIds, widths, isObjectArray, baseSizes, recordBytes } = this;
    const { holders, offsets, targets } = references;
    const { count, view, offsets: starts, lengths, format } = this.records;
    const { idSize, scale } = format;
    let found = 0;
    for (let index = 0; index < count; index++) {
      const id = classIds[index];
      const start = starts[index];
      if (widths[id] === 0) {
        // A record that does not fit its class was reported when the dump was opened.
        if (lengths[index] !== recordBytes[id]) continue;
        const places = referencePlaces[id] ?? this.placesOf(id);
        for (let each = 0; each < places.length; each += 2) {
          const target = idAt(view, start + places[each], idSize);
          if (target === 0) continue;
          holders[found] = index;
          offsets[found] = places[each + 1];
          targets[found++] = scale * target;
        }
      } else if (isObjectArray[id]) found = this.addElements(view, start, lengths[index], index, baseSizes[id], found);
    }
    references.count = found;
    return references;
  }

  /** Adds `count` elements of the array `holder`, the first of which has this offset in it. Gives the new number of references. */
  private addElements(
    view: DataView,
    start: number,
    count: number,
    holder: number,
    offset: number,
    before: number,
  ): number {
    const { holders, offsets, targets } = this.references;
    const { idSize, scale } = this.records.format;
    const { referenceSize } = this.classes.sizes.geometry;
    let found = before;
    for (let each = 0; each < count; each++) {
      const target = idAt(view, start + each * idSize, idSize);
      if (target === 0) continue;
      holders[found] = holder;
      offsets[found] = offset + each * referenceSize;
      targets[found++] = scale * target;
    }
    return found;
  }

  /** Reads the references of the batch's only object, as far as the file has them. */
  private readLongRecord(take: (references: ReferenceBatch) => void): void {
    const { references } = this;
    const { cursor, start, next, offsets, lengths, format } = this.records;
    const { kind, referenceSlots, baseSize, elementShift, recordBytes } = this.classes.byId[this.classIds[0]];
    const first = start + offsets[0];
    if (kind === 'objectArray') {
      const { idSize } = format;
      const length = Math.floor((next - first) / idSize);
      for (let done = 0; done < length; done += ELEMENTS_AT_ONCE) {
        const count = Math.min(ELEMENTS_AT_ONCE, length - done);
        const at = cursor.moveTo(first + done * idSize).take(count * idSize);
        references.count = this.addElements(cursor.view, at, count, 0, baseSize + done * 2 ** elementShift, 0);
        take(references);
      }
      return;
    }
    references.count = 0;
    for (const { offset, position } of lengths[0] === recordBytes ? referenceSlots : []) {
      const target = format.scale * cursor.moveTo(first + position).id();
      if (target === 0) continue;
      references.holders[references.count] = 0;
      references.offsets[references.count] = offset;
      references.targets[references.count++] = target;
      if (references.count < MOST_REFERENCES) continue;
      take(references);
      references.count = 0;
    }
    take(references);
  }

  private computeSizes(): void {
    const { ownSizes, classIds, count, baseSizes, widths } = this;
    const { lengths, offsets, view } = this.records;
    const { sizes, chunkClass } = this.classes;
    const mask = sizes.geometry.alignment - 1;
    for (let index = 0; index < count; index++) {
      const id = classIds[index];
      const bytes = baseSizes[id] + widths[id] * lengths[index];
      // `&` cuts to 32 bits, which is safe because only the lowest are needed.
      ownSizes[index] = bytes + (-bytes & mask);
    }
    const words = chunkClass?.slots.get(chunkClass.field('size')?.offset ?? 0);
    if (!chunkClass || !words) return;
    for (let index = 0; index < count; index++)
      if (classIds[index] === chunkClass.id && lengths[index] === chunkClass.recordBytes)
        ownSizes[index] = this.classes.chunkSize(chunkClass, view.getInt32(offsets[index] + words.position));
  }

  private markFillers(): void {
    const { count, classes, addresses } = this.records;
    const { intArrayClass, fillerClass = intArrayClass } = this.classes;
    const used = classes.subarray(0, count);
    for (let index = used.indexOf(intArrayClass.id); index >= 0; index = used.indexOf(intArrayClass.id, index + 1))
      if (isFiller(this.dump, addresses[index])) classes[index] = fillerClass.id;
  }

  private copyElements(): Buffer {
    const { elements, elementStarts, classIds, count, widths, isObjectArray } = this;
    const { window, offsets, lengths } = this.records;
    if (this.runsPastWindow()) {
      elementStarts[0] = -1;
      return elements.subarray(0, 0);
    }
    let end = 0;
    for (let index = 0; index < count; index++) {
      const width = widths[classIds[index]];
      if (width === 0 || isObjectArray[classIds[index]]) continue;
      const from = offsets[index];
      const length = width * lengths[index];
      if (end % 2 !== 0) elements[end++] = 0;
      elementStarts[index] = end;
      // A call costs as much as copying this many bytes one by one.
      if (length > 64)
        swapElements(elements.subarray(end, end + window.copy(elements, end, from, from + length)), width);
      else for (let at = 0; at < length; at++) elements[end + at] = window[from + (at ^ (width - 1))];
      end += length;
    }
    return elements.subarray(0, end);
  }
}

export function isFiller({ fillers: { addresses } }: Dump, array: number): boolean {
  return addresses[lowerBound(addresses, array)] === array;
}

/** The java.lang.Class objects, which have no records of their own. Their references are the static fields. */
export class MirrorBatch implements DumpBatch {
  readonly count: number;
  readonly classIds: Int32Array;
  readonly sizes: Float64Array;
  readonly contents = Buffer.alloc(0);
  private readonly mirrors: Float64Array;

  constructor(private readonly dump: Dump) {
    const { byMirror, mirrorClass } = classesOf(dump);
    this.mirrors = Float64Array.from(byMirror.keys()).sort();
    this.count = this.mirrors.length;
    this.classIds = new Int32Array(this.count).fill(mirrorClass.id);
    this.sizes = this.mirrors.map((mirror) => byMirror.get(mirror)?.mirrorSize ?? 0);
  }

  addresses(): Float64Array {
    return this.mirrors;
  }

  findArrays(): ArraySpans {
    const none = new Int32Array(0);
    return { count: 0, indexes: none, starts: none, ends: none };
  }

  readByteField(): void {}

  cacheContents(): void {}

  readReferences(take: (references: ReferenceBatch) => void): void {
    const { byMirror } = classesOf(this.dump);
    const { scale } = this.dump.classList.format;
    const references = referenceLists(MOST_REFERENCES);
    for (const [index, mirror] of this.mirrors.entries()) {
      const slots = [...(byMirror.get(mirror)?.staticSlots.values() ?? [])];
      if (references.count + slots.length > MOST_REFERENCES) {
        take(references);
        references.count = 0;
      }
      for (const { offset, field } of slots) {
        if (field.target === 0) continue;
        references.holders[references.count] = index;
        references.offsets[references.count] = offset;
        references.targets[references.count++] = scale * field.target;
      }
    }
    take(references);
  }
}
