// Writes instances and arrays as hprof records. A kernel does the ordinary ones, and this does the rest.

import { type Address, hex } from '../../base/address.js';
import type { AddressSet } from '../../base/address-set.js';
import type { Task } from '../../base/task.js';
import { type HprofWriter, ID_SIZE, NO_TRACE, putId } from '../../formats/hprof/hprof-writer.js';
import { DUMP, LONGEST_RECORD, RECORD, typeCodeOf } from '../../formats/hprof/records.js';
import type { Batch } from '../../hotspot/heap/walk/batch.js';
import { GUEST, PIECE, PIECE_SIZE, WINDOW } from '../../hotspot/heap/walk/kernels/memory-map.js';
import type { WalkKernels } from '../../hotspot/heap/walk/walk-kernels.js';
import type { JavaClass } from '../../java/classes.js';
import { classIdOf } from './classes.js';
import * as at from './memory-map.js';
import { Plans } from './plans.js';

const OBJECT_ARRAY_HEAD = 9 + 2 * ID_SIZE;
const PRIMITIVE_ARRAY_HEAD = 10 + ID_SIZE;
const NONE = -1;

/** Turns the objects of one walk into hprof records. A walk fills the same batch again and again. */
export class ObjectDumper {
  count = 0;
  cutArrays = 0;
  private readonly kernels: WalkKernels;
  private readonly plans: Plans;
  private readonly records: DataView;

  constructor(
    private readonly out: HprofWriter,
    private readonly batch: Batch,
    private readonly task: Task,
    /**
     * The objects to keep, if not all. A weak reference to any other is written as null, as it would be after a collection.
     */
    private readonly live: AddressSet | undefined,
    private readonly longestRecord: number = LONGEST_RECORD,
  ) {
    const { kernels } = batch;
    this.kernels = kernels;
    this.plans = new Plans(kernels, task);
    this.records = new DataView(kernels.buffer, GUEST + at.RECORDS, at.RECORDS_SIZE);
    kernels.prepareToDecode();
    kernels.set(GUEST + at.RECORDS_END, 0);
    kernels.set(GUEST + at.FIXUP_COUNT, 0);
    kernels.set(GUEST + at.DEFERS_ALL, Number(live !== undefined));
  }

  /** Writes the objects that the batch has now. */
  dumpBatch(): void {
    const { batch, kernels } = this;
    const { base, offsets, classIds, objects } = batch;
    if (this.live) keepLive(batch, this.live);
    if (batch.count === 0) return;
    this.count += batch.count;
    const inWindow = batch.overflows ? batch.count - 1 : batch.count;
    for (let index = 0, allowed = NONE; index < batch.count; ) {
      index = kernels.run.writeRecords(index, inWindow, base, allowed);
      this.writeFixups(base);
      if (kernels.get(GUEST + at.RECORDS_END) >= at.ENOUGH_RECORDS) this.flush();
      if (index === batch.count) break;
      const type = objects.classes.byId[classIds[index]];
      const object = base + offsets[index];
      if (type.kind === 'mirror' && this.isClassDump(object)) index++;
      else if (index === inWindow) {
        this.dumpLarge(object, type);
        index++;
      } else {
        this.plans.of(type);
        allowed = index;
      }
    }
  }

  /** Passes on the records that the kernel has gathered, as one segment. */
  flush(): void {
    const length = this.kernels.get(GUEST + at.RECORDS_END);
    if (length === 0) return;
    this.out.record(RECORD.segment, length);
    this.passOn();
  }

  private passOn(): void {
    const { kernels } = this;
    this.out.append(new Uint8Array(kernels.buffer, GUEST + at.RECORDS, kernels.get(GUEST + at.RECORDS_END)));
    kernels.set(GUEST + at.RECORDS_END, 0);
  }

  private isClassDump(mirror: Address): boolean {
    return classIdOf(this.task.attempt('a class object', () => this.batch.objects.mirrored(mirror))) === mirror;
  }

  /** Writes the references that the kernel has left. A slot's address is its position plus `origin`. */
  private writeFixups(origin: Address): void {
    const { kernels, live, records } = this;
    for (let index = 0, count = kernels.get(GUEST + at.FIXUP_COUNT); index < count; index++) {
      const position = kernels.get(GUEST + at.FIXUPS + 8 * index + 4);
      let target = 0;
      try {
        target = kernels.decode(position, origin + position);
      } catch (error) {
        this.task.recover('a reference is written as null', error);
      }
      putId(records, kernels.get(GUEST + at.FIXUPS + 8 * index), live?.has(target) === false ? 0 : target);
    }
    kernels.set(GUEST + at.FIXUP_COUNT, 0);
  }

  /** Reads part of a large object. A record's length is already written, so what cannot be read becomes zeros and a problem. */
  private readPiece(object: Address, address: Address, length: number): void {
    const piece = new Uint8Array(this.kernels.buffer, PIECE, Math.min(length, PIECE_SIZE)).fill(0);
    this.task.attempt(`part of the object at ${hex(object)} is written as zeros`, () =>
      this.batch.objects.memory.readInto(address, piece),
    );
  }

  private dumpLarge(object: Address, type: JavaClass): void {
    const { kernels } = this;
    const plan = this.plans.of(type);
    if (!type.isArray) {
      this.readPiece(object, object, type.baseSize);
      kernels.run.writeInstanceInPiece(plan, object);
      this.writeFixups(object - PIECE);
      return;
    }
    this.flush();
    const count = this.startArray(object, type);
    for (let done = 0, step = WINDOW >> type.elementShift; done < count; done += step) {
      const part = Math.min(step, count - done);
      const first = object + type.baseSize + done * 2 ** type.elementShift;
      this.task.progress('Writing a large array', done, count);
      this.readPiece(object, first, part << type.elementShift);
      kernels.run.writeElementsInPiece(plan, part);
      this.writeFixups(first - PIECE);
      this.passOn();
    }
  }

  /** Starts a segment for one array, and gives how many elements are to follow. */
  private startArray(object: Address, type: JavaClass): number {
    const isOfObjects = type.kind === 'objectArray';
    const width = isOfObjects ? ID_SIZE : 1 << type.elementShift;
    const length = this.batch.objects.lengthOf(object);
    const count = Math.min(length, Math.floor((this.longestRecord - OBJECT_ARRAY_HEAD) / width));
    if (count < length) {
      this.cutArrays++;
      const message = `the ${type.name} at ${hex(object)} is too large for the hprof format, and is cut from ${length} to ${count} elements`;
      this.task.report({ kind: 'array-cut', message, address: object });
    }
    const out = this.out
      .record(RECORD.segment, (isOfObjects ? OBJECT_ARRAY_HEAD : PRIMITIVE_ARRAY_HEAD) + width * count)
      .u8(isOfObjects ? DUMP.objectArray : DUMP.primitiveArray)
      .id(object)
      .u32(NO_TRACE)
      .u32(count);
    if (isOfObjects) out.id(classIdOf(type));
    else out.u8(typeCodeOf(type.elementSignature));
    return count;
  }
}

function keepLive(batch: Batch, live: AddressSet): void {
  const { base, offsets, classIds, sizes, count } = batch;
  let kept = 0;
  for (let index = 0; index < count; index++) {
    if (!live.has(base + offsets[index])) continue;
    offsets[kept] = offsets[index];
    classIds[kept] = classIds[index];
    sizes[kept++] = sizes[index];
  }
  batch.count = kept;
}
