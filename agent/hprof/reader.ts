// Reads single objects from their records.

import { type Address, alignUp, hex, type Range } from '../base/address.js';
import { forHint, ImageError } from '../base/errors.js';
import type { Redaction } from '../base/redaction.js';
import { Cursor } from '../formats/hprof/cursor.js';
import { DUMP, idAt, OBJECT_TYPE, objectHeaderSize } from '../formats/hprof/records.js';
import { redactionIn } from '../formats/hprof/redaction-record.js';
import type { JavaClass, JavaField } from '../java/classes.js';
import { staticReference } from '../java/instance.js';
import { type ObjectFormat, ObjectReader, PRIMITIVE_WIDTHS, type Primitive } from '../java/object-reader.js';
import { isFiller, swapElements } from './batch.js';
import { classesOf, type DumpClass, type DumpClasses } from './classes.js';
import { type Dump, dumpResolver } from './dump.js';
import { Locator } from './locator.js';
import { latestBatch } from './walk.js';

/** A reference leads to an id that has no record. That is normal: the JVM leaves out some objects that it has archived. */
export class NotInDump extends ImageError {
  constructor(object: Address) {
    super('not-dumped', `the dump has no object at ${hex(object)}`, object);
  }
}

interface ObjectRecord {
  readonly type: DumpClass;
  /** An array's number of elements, or the bytes of an instance's fields. */
  readonly length: number;
  /** Where those start in the file. */
  readonly position: number;
  /** Set for a mirror, which has only the record of this class. */
  readonly mirrored?: DumpClass;
}

const RECORDS_KEPT = 1 << 10;
/** Reads go back and forth between a few objects, such as a table, a node and its key. Each keeps its bytes in a cursor. */
const CURSORS = 4;

export class DumpReader extends ObjectReader {
  readonly classes: DumpClasses;
  readonly layout: ObjectFormat;
  readonly locator: Locator;
  readonly redaction: Redaction | undefined;
  private readonly records = new Map<Address, ObjectRecord | undefined>();
  private last?: { object: Address; record: ObjectRecord | undefined };
  private readonly cursors: Cursor[];
  private turn = 0;
  /** `place` sets this to the bytes that it has found. */
  private view: DataView = new DataView(new ArrayBuffer(0));
  private readonly classIndexes: ReadonlyMap<number, number>;
  private readonly hasBigEndianText: boolean;

  constructor(private readonly dump: Dump) {
    super();
    this.classes = classesOf(dump);
    this.layout = this.classes.sizes.geometry;
    this.redaction = redactionIn(dump.cursor);
    this.locator = new Locator(dump);
    this.cursors = Array.from({ length: CURSORS }, () => new Cursor(dump.bytes, dump.cursor.idSize));
    this.classIndexes = new Map(Array.from(dump.classList.format.classIds, (id, index) => [id, index]));
    this.hasBigEndianText = this.classes.stated.staticNumber('java/lang/StringUTF16', 'HI_BYTE_SHIFT') === 8;
  }

  /** The JDK's version, such as 21.0.4+7. Undefined if the dump lacks that string. */
  get release(): string | undefined {
    const string = ['java/lang/VersionProps', 'sun/misc/Version']
      .map((name) => staticReference(this, name, 'java_runtime_version'))
      .find((each) => each !== 0);
    return string === undefined ? undefined : forHint(() => this.string(string, 100).text);
  }

  get hidesContents(): boolean {
    return this.dump.hidesContents;
  }

  get javaVersion(): number {
    return Number(/^(?:1\.)?(\d+)/.exec(this.release ?? '')?.[1] ?? this.classes.stated.jdk.release);
  }

  classOf(object: Address): DumpClass {
    return this.recordOf(object).type;
  }

  tryClassOf(object: Address): DumpClass | undefined {
    return this.findRecord(object)?.type;
  }

  plausibleClass(address: Address): DumpClass | undefined {
    return this.tryClassOf(address);
  }

  lengthOf(array: Address): number {
    return this.arrayRecordOf(array).length;
  }

  sizeOf(object: Address): number {
    const { type, length, mirrored } = this.recordOf(object);
    if (mirrored) return mirrored.mirrorSize;
    if (type.kind === 'stackChunk') return this.classes.chunkSize(type, Number(this.primitive(object, 'size')));
    return type.isArray ? this.classes.arraySize(type, length) : type.baseSize;
  }

  /** A dump has none of a mirror's own fields, unless that stands for a primitive type. */
  override instanceFieldsOf(object: Address): readonly JavaField[] {
    const { type, mirrored } = this.recordOf(object);
    return mirrored ? [] : type.instanceFields;
  }

  referenceIn(object: Address, offset: number): Address {
    const { idSize, scale } = this.dump.classList.format;
    const at = this.place(this.positionOf(object, offset, true), idSize);
    return scale * idAt(this.view, at, idSize);
  }

  storedPrimitive(object: Address, offset: number, signature: string): Primitive {
    const at = this.place(this.positionOf(object, offset, false), PRIMITIVE_WIDTHS[signature] ?? 0);
    const { view } = this;
    switch (signature) {
      case 'Z':
        return view.getUint8(at) !== 0;
      case 'B':
        return view.getInt8(at);
      case 'C':
        return String.fromCharCode(view.getUint16(at));
      case 'S':
        return view.getInt16(at);
      case 'I':
        return view.getInt32(at);
      case 'F':
        return view.getFloat32(at);
      case 'D':
        return view.getFloat64(at);
      default:
        return view.getBigInt64(at);
    }
  }

  protected storedBytes(array: Address, start: number, length: number): Buffer {
    const { type, position, length: elements } = this.arrayRecordOf(array);
    const width = 2 ** type.elementShift;
    if (type.kind !== 'primitiveArray' || start < 0 || length < 0 || start + length > width * elements)
      throw new ImageError('corrupt', `the ${type.name} at ${hex(array)} does not have those elements`, array);
    const skipped = start % width;
    const whole = this.cursorFor(position + start)
      .moveTo(position + start - skipped)
      .bytes(alignUp(skipped + length, width));
    return swapElements(whole, width).subarray(skipped, skipped + length);
  }

  /** A String has its UTF-16 in a byte[], in the order of the JVM's own processor. */
  protected override wideText(bytes: Buffer, array: JavaClass): string {
    return super.wideText(this.hasBigEndianText && array.elementShift === 0 ? bytes.swap16() : bytes, array);
  }

  trailingOffsets(object: Address, type: JavaClass): Range | undefined {
    const { length, mirrored } = this.recordOf(object);
    if (!mirrored && type.kind !== 'objectArray') return undefined;
    const count = mirrored ? mirrored.stated.statics.filter((field) => field.type === OBJECT_TYPE).length : length;
    return { start: type.baseSize, end: type.baseSize + count * this.layout.referenceSize };
  }

  mirrored(mirror: Address): DumpClass | undefined {
    return this.classes.byMirror.get(mirror);
  }

  mirroredName(mirror: Address): string {
    return this.mirrored(mirror)?.name ?? '(primitive)';
  }

  methodWithId(): undefined {
    return undefined;
  }

  private findRecord(object: Address): ObjectRecord | undefined {
    if (this.last?.object === object) return this.last.record;
    const { records } = this;
    const record = records.has(object) ? records.get(object) : this.readRecord(object);
    if (records.size === RECORDS_KEPT) records.clear();
    records.set(object, record);
    this.last = { object, record };
    return record;
  }

  private recordOf(object: Address): ObjectRecord {
    const record = this.findRecord(object);
    if (record) return record;
    throw new NotInDump(object);
  }

  private arrayRecordOf(array: Address): ObjectRecord {
    const record = this.recordOf(array);
    if (record.type.isArray) return record;
    throw new ImageError('corrupt', `the ${record.type.name} at ${hex(array)} is no array`, array);
  }

  private readRecord(object: Address): ObjectRecord | undefined {
    const { byMirror, mirrorClass, byId, intArrayClass, fillerClass = intArrayClass } = this.classes;
    const mirrored = byMirror.get(object);
    if (mirrored) return { type: mirrorClass, length: 0, position: 0, mirrored };
    const start = this.locator.positionOf(object);
    if (start === undefined) return undefined;
    const { idSize, primitiveClasses } = this.dump.classList.format;
    const tagAt = this.place(start, 1);
    const tag = this.view.getUint8(tagAt);
    const headerSize = objectHeaderSize(tag, idSize);
    // The tag, the object's id and a trace's serial number come first.
    const at = this.place(start, headerSize) + 5 + idSize;
    const { view } = this;
    const isInstance = tag === DUMP.instance;
    const id =
      tag === DUMP.primitiveArray
        ? primitiveClasses[view.getUint8(at + 4)]
        : this.classIndexes.get(idAt(view, isInstance ? at : at + 4, idSize));
    const type = byId[id ?? -1];
    if (!type) throw new ImageError('corrupt', 'the dump has changed since it was opened; wait until it is written');
    return {
      type: type === intArrayClass && isFiller(this.dump, object) ? fillerClass : type,
      length: view.getUint32(isInstance ? at + idSize : at),
      position: start + headerSize,
    };
  }

  /** Where the field or element at an offset has its value in the file. */
  private positionOf(object: Address, offset: number, isReference: boolean): number {
    const { type, length, position, mirrored } = this.recordOf(object);
    if (type.isArray) {
      const index = (offset - type.baseSize) / 2 ** type.elementShift;
      if (Number.isInteger(index) && index >= 0 && index < length && isReference === (type.kind === 'objectArray'))
        return position + index * (isReference ? this.classes.idSize : 2 ** type.elementShift);
    } else if (mirrored || length === type.recordBytes) {
      const slot = (mirrored?.staticSlots ?? type.slots).get(offset);
      if (slot && isReference === (slot.field.type === OBJECT_TYPE)) return position + slot.position;
      if (mirrored)
        throw new ImageError('unsupported', 'a heap dump has only the static fields of a java.lang.Class', object);
    }
    throw new ImageError('corrupt', `the record of the ${type.name} at ${hex(object)} has no such value`, object);
  }

  /** Finds some bytes of the file. It sets `view`, and gives their offset in that. */
  private place(position: number, length: number): number {
    const records = latestBatch(this.dump).batch?.records;
    if (records && position >= records.start && position + length <= records.start + records.length) {
      this.view = records.view;
      return position - records.start;
    }
    const cursor = this.cursorFor(position);
    this.view = cursor.view;
    return cursor.moveTo(position).take(length);
  }

  private cursorFor(position: number): Cursor {
    return this.cursors.find((cursor) => cursor.isNear(position)) ?? this.cursors[this.turn++ % CURSORS];
  }
}

export const readerOf = dumpResolver((dump) => new DumpReader(dump));
