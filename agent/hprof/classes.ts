// The classes of a dump. Each field has the offset that it had in the JVM, and a place in the records of the dump.

import { type Address, alignUp, WORD } from '../base/address.js';
import { plural } from '../base/figures.js';
import { resolveOnceWithProblems } from '../base/resolver.js';
import { Task } from '../base/task.js';
import { externalName } from '../formats/classfile/class-names.js';
import { type FieldRecord, type StaticRecord, widthOf } from '../formats/hprof/heap-records.js';
import { DUMP, OBJECT_TYPE, TYPE_CODES } from '../formats/hprof/records.js';
import { type ClassShape, JavaClass, type JavaClasses, type JavaField, type JavaLoader } from '../java/classes.js';
import { MIRROR_CLASS } from './class-list.js';
import { type StatedClass, StatedClasses, signatureOf } from './class-records.js';
import { type Dump, dumpResolver } from './dump.js';
import { packStatics } from './field-packing.js';
import { FILLER_ARRAYS } from './layout.js';
import { elementShiftOf, inDeclarationOrder, type ObjectSizes, objectSizes, shapeOf } from './object-sizes.js';
import { tallyOf } from './survey.js';

/** Where the value of a field is. */
export interface Slot<Field extends FieldRecord = FieldRecord> {
  /** In the JVM's object. */
  readonly offset: number;
  /** In an instance's record, counted from its first field. For a static field, in the file. */
  readonly position: number;
  readonly field: Field;
}

export class DumpClass extends JavaClass {
  private lazyFields?: readonly JavaField[];
  private lazySlots?: ReadonlyMap<number, Slot>;
  private lazyStatics?: { readonly slots: ReadonlyMap<number, Slot<StaticRecord>>; readonly end: number };
  private lazyReferences?: readonly Slot[];

  constructor(
    private readonly table: DumpClasses,
    readonly stated: StatedClass,
    shape: ClassShape,
    /** The bytes of the fields in an instance's record. */
    readonly recordBytes: number,
  ) {
    const { id, mirror, internalName, record } = stated;
    super(id, mirror, internalName, record !== undefined || shape.arrayKind !== undefined, shape);
  }

  get name(): string {
    return externalName(this.internalName);
  }

  get superclass(): DumpClass | undefined {
    const { superclass } = this.stated;
    return superclass && this.table.byId[superclass.id];
  }

  /** A dump does not say which interfaces a class implements. */
  get supertypeAddresses(): Address[] {
    return this.lineage.map(({ address }) => address);
  }

  /** A dump does not say. */
  get isAbstract(): boolean {
    return false;
  }

  /** In a dump an interface looks like a class that extends Object, and has no instance fields, instances or subclasses. */
  override get hasUnknownSubtypes(): boolean {
    const { table, id, isArray, recordBytes, lineage } = this;
    const isBare = !isArray && recordBytes === 0 && lineage.length === 2 && table.instancesOf(id) === 0;
    return isBare && !table.byId.some(({ superclass }) => superclass === this);
  }

  get mirror(): Address {
    return this.address;
  }

  get fields(): readonly JavaField[] {
    const { stated } = this.table;
    const fieldOf = ({ offset, field }: Slot, isStatic: boolean): JavaField => ({
      name: stated.nameOf(field),
      signature: signatureOf(field),
      offset,
      isStatic,
      isInjected: false,
      owner: this,
    });
    this.lazyFields ??= [
      ...[...this.staticSlots.values()].map((slot) => fieldOf(slot, true)),
      ...this.ownSlots(0).map((slot) => fieldOf(slot, false)),
    ];
    return this.lazyFields;
  }

  /** The fields of an instance, by their offsets. */
  get slots(): ReadonlyMap<number, Slot> {
    // A record has the class's own fields first, and then those of each superclass.
    this.lazySlots ??= new Map(
      (this.lineage as DumpClass[])
        .flatMap((type) => type.ownSlots(this.recordBytes - type.recordBytes))
        .map((slot) => [slot.offset, slot]),
    );
    return this.lazySlots;
  }

  /** The static fields, by their offsets in the mirror. */
  get staticSlots(): ReadonlyMap<number, Slot<StaticRecord>> {
    return this.statics.slots;
  }

  /** The size of its java.lang.Class object. */
  get mirrorSize(): number {
    const { mirrorClass, sizes, stated } = this.table;
    return stated.jdk.hasStaticsInMirror ? alignUp(this.statics.end, sizes.geometry.alignment) : mirrorClass.baseSize;
  }

  /** The fields of an instance that keep an object alive, in the order of their offsets. */
  get referenceSlots(): readonly Slot[] {
    if (this.lazyReferences) return this.lazyReferences;
    // The collector links the References that it meets through this field.
    const discovered = this.extends('java/lang/ref/Reference') ? this.field('discovered')?.offset : undefined;
    this.lazyReferences = [...this.slots.values()]
      .filter(({ field, offset }) => field.type === OBJECT_TYPE && offset !== discovered)
      .sort((a, b) => a.offset - b.offset);
    return this.lazyReferences;
  }

  get referenceOffsets(): Int32Array {
    return Int32Array.from(this.referenceSlots, ({ offset }) => offset);
  }

  /** A dump has no methods. */
  get methodNames(): string[] {
    return [];
  }

  get archive(): undefined {
    return undefined;
  }

  checkName(): void {}

  protected get clearsPhantomReferences(): boolean {
    return this.table.stated.jdk.clearsPhantomReferences;
  }

  private get statics(): NonNullable<DumpClass['lazyStatics']> {
    if (this.lazyStatics) return this.lazyStatics;
    const { stated, sizes, mirrorClass } = this.table;
    const fields = inDeclarationOrder(stated, this.stated.statics);
    const shapes = fields.map((field) => shapeOf(field, sizes.geometry));
    const { offsets, size } = packStatics(shapes, mirrorClass.baseSize);
    const slots = new Map(
      fields.map((field, index) => [offsets[index], { offset: offsets[index], position: field.position, field }]),
    );
    this.lazyStatics = { slots, end: size };
    return this.lazyStatics;
  }

  /** The instance fields that it declares, in that order, where their values start at `start` in a record. */
  private ownSlots(start: number): Slot[] {
    const { stated, sizes, idSize } = this.table;
    let end = start;
    const placed = this.stated.record?.fields.map((field) => {
      const position = end;
      end += widthOf(field.type, idSize);
      return { position, field };
    });
    return inDeclarationOrder(stated, placed).map((slot, index) => ({
      ...slot,
      offset: sizes.packings[this.id].offsets[index],
    }));
  }
}

export class DumpClasses implements JavaClasses {
  readonly byId: DumpClass[] = [];
  readonly loaded: readonly DumpClass[];
  readonly loaders: readonly JavaLoader[];
  readonly stated: StatedClasses;
  readonly sizes: ObjectSizes;
  readonly idSize: number;
  /** The classes that have a mirror, by its address. */
  readonly byMirror: ReadonlyMap<Address, DumpClass>;
  readonly mirrorClass: DumpClass;
  readonly intArrayClass: DumpClass;
  /** Absent before JDK 19. */
  readonly fillerClass: DumpClass | undefined;
  readonly chunkClass: DumpClass | undefined;
  private readonly byLoader = new Map<Address, { object: Address; classes: DumpClass[] }>();

  constructor(
    private readonly dump: Dump,
    task: Task,
  ) {
    const { classTags, idSize, primitiveClasses } = dump.classList.format;
    this.idSize = idSize;
    this.stated = new StatedClasses(dump, task);
    this.sizes = objectSizes(dump, this.stated, task);
    for (const type of this.stated.fromTheTop) {
      const { id, internalName, record, superclass } = type;
      const arrayKind = ARRAY_KINDS[classTags[id]];
      const elementShift = arrayKind ? elementShiftOf(internalName, this.sizes.geometry) : 0;
      const inherited = superclass ? this.byId[superclass.id].recordBytes : 0;
      const recordBytes = (record?.fields ?? []).reduce((sum, field) => sum + widthOf(field.type, idSize), inherited);
      this.byId[id] = new DumpClass(
        this,
        type,
        { arrayKind, baseSize: this.sizes.baseSizes[id], elementShift },
        recordBytes,
      );
    }
    this.loaded = this.byId.filter(({ isLoaded }) => isLoaded);
    this.byMirror = new Map(this.loaded.flatMap((type) => (type.mirror === 0 ? [] : [[type.mirror, type]])));
    this.mirrorClass =
      this.byId[(this.stated.bootClass(MIRROR_CLASS) ?? { id: dump.classList.names.indexOf(MIRROR_CLASS) }).id];
    this.intArrayClass = this.byId[primitiveClasses[TYPE_CODES.I]];
    this.fillerClass = this.loaded.find(({ internalName }) => FILLER_ARRAYS.includes(internalName));
    this.chunkClass = this.loaded.find((type) => type.kind === 'stackChunk' && this.instancesOf(type.id) > 0);
    for (const type of this.loaded) {
      const object = this.loaderObjectOf(type);
      if (!this.byLoader.get(object)?.classes.push(type)) this.byLoader.set(object, { object, classes: [type] });
    }
    this.loaders = [...this.byLoader.values()].sort((a, b) => a.object - b.object);
    this.checkRecordSizes(task);
  }

  at(address: Address): DumpClass | undefined {
    return this.byMirror.get(address);
  }

  loaderOf(type: JavaClass): JavaLoader | undefined {
    return this.byLoader.get(this.loaderObjectOf(this.byId[type.id]));
  }

  /** How many records of objects a class has. */
  instancesOf(id: number): number {
    return tallyOf(this.dump.survey, id, 'objects');
  }

  /** The size of an array. */
  arraySize({ baseSize, elementShift }: JavaClass, length: number): number {
    return alignUp(baseSize + length * 2 ** elementShift, this.sizes.geometry.alignment);
  }

  /**
   * The size of a stack chunk whose field `size` has this value. Its stack of so many words is followed by a bitmap, with a bit
   * for each place where a reference could be. See oops/instanceStackChunkKlass.inline.hpp.
   */
  chunkSize({ baseSize }: JavaClass, words: number): number {
    const { referenceSize, alignment } = this.sizes.geometry;
    const bitmapBytes = alignUp((words * WORD) / referenceSize, 8 * WORD) / 8;
    return alignUp(baseSize + Math.max(0, WORD * words + bitmapBytes), alignment);
  }

  private loaderObjectOf({ stated }: DumpClass): Address {
    return this.dump.classList.format.scale * (stated.record?.loader ?? 0);
  }

  private checkRecordSizes(task: Task): void {
    for (const { id, isArray, recordBytes, name, isLoaded } of this.byId) {
      const count = this.instancesOf(id);
      if (isArray || count === 0 || (isLoaded && tallyOf(this.dump.survey, id, 'lengths') === count * recordBytes))
        continue;
      const fault = isLoaded ? 'do not all have the fields of their class' : 'have no description of their class';
      task.report({ kind: 'corrupt', message: `the records of ${plural(count, `${name} object`)} ${fault}` });
    }
  }
}

const ARRAY_KINDS: Readonly<Record<number, ClassShape['arrayKind']>> = {
  [DUMP.objectArray]: 'objectArray',
  [DUMP.primitiveArray]: 'primitiveArray',
};

/** Opening a dump reads its classes, and their problems are then among those of the dump. */
export const readClasses = resolveOnceWithProblems((dump: Dump, task) => new DumpClasses(dump, task));

export const classesOf = dumpResolver((dump): DumpClasses => readClasses(dump, Task.reportedElsewhere()));
