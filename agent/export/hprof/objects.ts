// Writes instances and arrays as hprof records. This is the hot loop of the `hprof` command.

import { type Address, hex } from '../../base/address.js';
import type { AddressSet } from '../../base/address-set.js';
import { Task } from '../../base/task.js';
import { type HprofWriter, ID_SIZE, NO_TRACE, putId } from '../../formats/hprof/hprof-writer.js';
import { DUMP, LONGEST_RECORD, typeCodeOf } from '../../formats/hprof/records.js';
import { type Batch, type OopWalk, WINDOW } from '../../hotspot/heap/walk/batch.js';
import type { OopReader } from '../../hotspot/oops/oop-reader.js';
import type { JavaClass } from '../../java/classes.js';
import { PRIMITIVE_WIDTHS } from '../../java/object-reader.js';
import { classIdOf, dumpedFields, dumpedWidth } from './classes.js';

/** How the instances of one class are written. */
interface Plan {
  readonly type: JavaClass;
  readonly classId: Address;
  /** Each field's offset, then its width or REFERENCE. A subclass's fields come first. */
  readonly fields: Int32Array;
  readonly fieldBytes: number;
  readonly elementCode: number;
}

const REFERENCE = 0;
const INSTANCE_HEAD = 9 + 2 * ID_SIZE;
const OBJECT_ARRAY_HEAD = 9 + 2 * ID_SIZE;
const PRIMITIVE_ARRAY_HEAD = 10 + ID_SIZE;
/** Below this, a loop copies faster than a call does. */
const SHORT_COPY = 64;

/** Turns the heap's objects into hprof records. */
export class ObjectDumper {
  private count = 0;
  private cutArrays = 0;
  private task = Task.reportedElsewhere();
  private readonly plans: (Plan | undefined)[];
  /** The address of the first byte of the view that is being read. */
  private sourceBase: Address = 0;
  /** For what does not fit a batch's window. */
  private readonly piece = new Uint8Array(4 * WINDOW);
  private readonly pieceView = new DataView(this.piece.buffer);

  constructor(
    private readonly out: HprofWriter,
    private readonly objects: OopReader,
    /**
     * The objects to keep, if not all. A weak reference to any other is written as null, as it would be after a collection.
     */
    private readonly live: AddressSet | undefined,
    private readonly longestRecord: number = LONGEST_RECORD,
  ) {
    this.plans = objects.classes.byId.map(() => undefined);
  }

  dump(walk: OopWalk, task: Task): { objects: number; cutArrays: number } {
    this.task = task;
    this.count = 0;
    this.cutArrays = 0;
    for (const batch of walk) this.dumpBatch(batch);
    return { objects: this.count, cutArrays: this.cutArrays };
  }

  private dumpBatch(batch: Batch): void {
    const { view, offsets, classIds, sizes, length } = batch;
    const lengthOffset = this.objects.layout.arrayLengthOffset;
    // Only a batch's last object can be large, and be read from elsewhere.
    this.sourceBase = batch.base;
    for (let index = 0; index < batch.count; index++) {
      if (this.live?.has(batch.base + offsets[index]) === false) continue;
      const plan = this.plans[classIds[index]] ?? this.plan(classIds[index]);
      const at = offsets[index];
      const object = batch.base + at;
      const { type } = plan;
      this.count++;
      if (type.kind === 'mirror' && this.isClassDump(object)) continue;
      if (at + sizes[index] > length) this.large(object, plan);
      else if (!type.isArray) this.instance(object, plan, view, at);
      else {
        const count = view.getInt32(at + lengthOffset, true);
        this.arrayHead(object, plan, count);
        this.elements(type, view, at + type.baseSize, count);
      }
    }
  }

  private isClassDump(mirror: Address): boolean {
    return classIdOf(this.task.attempt('a class object', () => this.objects.mirrored(mirror))) === mirror;
  }

  private plan(id: number): Plan {
    const type = this.objects.classes.byId[id];
    const lineage = this.task.attempt(`the class ${type.name}`, () => type.instanceFields && type.lineage) ?? [type];
    const fields = lineage.flatMap((each) => dumpedFields(each, false));
    const plan = {
      type,
      classId: classIdOf(type),
      // A field that damage has put outside its object is read from the header.
      fields: Int32Array.from(
        fields.flatMap(({ offset, signature }) => [
          offset < type.baseSize ? offset : 0,
          PRIMITIVE_WIDTHS[signature] ?? REFERENCE,
        ]),
      ),
      fieldBytes: fields.reduce((sum, { signature }) => sum + dumpedWidth(signature), 0),
      elementCode: typeCodeOf(type.elementSignature),
    };
    this.plans[id] = plan;
    return plan;
  }

  private reference(source: DataView, at: number): Address {
    const { references } = this.objects;
    try {
      const low = source.getUint32(at, true);
      const target =
        references.size === 4
          ? references.narrow(low, this.sourceBase + at)
          : references.wide(low, source.getUint32(at + 4, true), this.sourceBase + at);
      return this.live?.has(target) === false ? 0 : target;
    } catch (error) {
      this.task.recover('a reference is written as null', error);
      return 0;
    }
  }

  private instance(object: Address, { classId, fields, fieldBytes }: Plan, source: DataView, start: number): void {
    const { out } = this;
    const { view } = out.reserve(INSTANCE_HEAD + fieldBytes);
    let to = this.head(DUMP.instance, object);
    putId(view, to, classId);
    view.setUint32(to + ID_SIZE, fieldBytes);
    to += ID_SIZE + 4;
    for (let index = 0; index < fields.length; index += 2) {
      const at = start + fields[index];
      const width = fields[index + 1];
      if (width === REFERENCE) putId(view, to, this.reference(source, at));
      else if (width === 4) view.setInt32(to, source.getInt32(at, true));
      else if (width === 8) {
        view.setInt32(to, source.getInt32(at + 4, true));
        view.setInt32(to + 4, source.getInt32(at, true));
      } else if (width === 1) view.setUint8(to, source.getUint8(at));
      else view.setUint16(to, source.getUint16(at, true));
      to += width || ID_SIZE;
    }
    out.at = to;
  }

  /** Writes a record's tag, object id and trace number, and gives the position after them. */
  private head(tag: number, object: Address): number {
    const { view, at } = this.out;
    view.setUint8(at, tag);
    putId(view, at + 1, object);
    view.setUint32(at + 1 + ID_SIZE, NO_TRACE);
    return at + 1 + ID_SIZE + 4;
  }

  private arrayHead(object: Address, { type, classId, elementCode }: Plan, count: number): void {
    const { out } = this;
    if (type.kind === 'objectArray')
      out
        .reserve(OBJECT_ARRAY_HEAD + ID_SIZE * count)
        .u8(DUMP.objectArray)
        .id(object)
        .u32(NO_TRACE)
        .u32(count)
        .id(classId);
    else
      out
        .reserve(PRIMITIVE_ARRAY_HEAD + count * (1 << type.elementShift))
        .u8(DUMP.primitiveArray)
        .id(object)
        .u32(NO_TRACE)
        .u32(count)
        .u8(elementCode);
  }

  private elements({ kind, elementShift }: JavaClass, source: DataView, start: number, count: number): void {
    const { out } = this;
    const length = count << elementShift;
    if (kind === 'objectArray') {
      for (let at = start; at < start + length; at += 1 << elementShift) out.id(this.reference(source, at));
    } else if (elementShift === 0 && length < SHORT_COPY) {
      const { view, at } = out;
      let index = 0;
      for (; index + 4 <= length; index += 4) view.setInt32(at + index, source.getInt32(start + index, true), true);
      for (; index < length; index++) view.setUint8(at + index, source.getUint8(start + index));
      out.at += length;
    } else {
      const copy = out.bytes.subarray(out.at, out.at + length);
      copy.set(new Uint8Array(source.buffer, start, length));
      if (elementShift > 0) copy[(['swap16', 'swap32', 'swap64'] as const)[elementShift - 1]]();
      out.at += length;
    }
  }

  /** Reads part of a large object. A record's length is already written, so what cannot be read becomes zeros and a problem. */
  private read(object: Address, address: Address, length: number): DataView {
    const target = this.piece.subarray(0, length).fill(0);
    this.task.attempt(`part of the object at ${hex(object)} is written as zeros`, () =>
      this.objects.memory.readInto(address, target),
    );
    this.sourceBase = address;
    return this.pieceView;
  }

  private large(object: Address, plan: Plan): void {
    const { type } = plan;
    if (!type.isArray) {
      this.instance(object, plan, this.read(object, object, type.baseSize), 0);
      return;
    }
    const width = type.kind === 'objectArray' ? ID_SIZE : 1 << type.elementShift;
    const length = this.objects.lengthOf(object);
    const count = Math.min(length, Math.floor((this.longestRecord - OBJECT_ARRAY_HEAD) / width));
    if (count < length) {
      this.cutArrays++;
      const message = `the ${type.name} at ${hex(object)} is too large for the hprof format, and is cut from ${length} to ${count} elements`;
      this.task.report({ kind: 'array-cut', message, address: object });
    }
    this.arrayHead(object, plan, count);
    for (let done = 0, step = WINDOW >> type.elementShift; done < count; done += step) {
      const part = Math.min(step, count - done);
      this.task.progress('Writing a large array', done, count);
      this.out.room(part * width);
      this.elements(
        type,
        this.read(object, object + type.baseSize + done * 2 ** type.elementShift, part << type.elementShift),
        0,
        part,
      );
    }
  }
}
