import { constants } from 'node:buffer';
import { type Address, alignUp, hex, type Range, rangeAt, WORD } from '../../base/address.js';
import { ImageError, probe } from '../../base/errors.js';
import { Task } from '../../base/task.js';
import type { AddressSpace } from '../../process/address-space.js';
import { partialResolver, type Vm } from '../../typedb/vm.js';
import { type ClassTable, classTable } from '../classes/class-table.js';
import { JavaClass, type JavaField } from '../classes/java-class.js';
import { heapOf } from '../gc/heap.js';
import { isUnsettled } from '../gc/pause/pause.js';
import { mirrorLayout, type ObjectLayout, objectLayout } from './layout.js';
import { type ReferenceReader, referenceReader } from './references.js';

export type Primitive = boolean | number | bigint | string;

/** Either a reference leads to the wrong object, or a class of the JDK has changed. */
export class MissingField extends ImageError {}

/** Reads single Java objects by address. Bulk walks use the scanner instead. */
export class ObjectReader {
  readonly memory: AddressSpace;
  readonly layout: ObjectLayout;
  readonly references: ReferenceReader;
  private readonly byNarrowKlass = new Map<number, JavaClass>();

  constructor(
    readonly vm: Vm,
    readonly classes: ClassTable,
  ) {
    this.memory = vm.memory;
    this.layout = objectLayout(vm);
    this.references = referenceReader(vm);
  }

  /** The class that a header names, or undefined if it names none. */
  classInHeader(object: Address): JavaClass | undefined {
    const { klasses, klassOffset, klassShift } = this.layout;
    const field = object + klassOffset;
    if (!klasses) return this.classes.at(this.memory.word(field));
    // A Map is several times faster with a small integer as its key than with an address.
    const narrow = (this.memory.u32(field) >>> klassShift) | 0;
    const known = this.byNarrowKlass.get(narrow);
    if (known) return known;
    const type = this.classes.at(klasses.base + (narrow >>> 0) * klasses.scale);
    if (type) this.byNarrowKlass.set(narrow, type);
    return type;
  }

  classOf(object: Address): JavaClass {
    const type = this.classInHeader(object);
    if (!type) throw new ImageError('corrupt', `the header at ${hex(object)} names no class`, object);
    return type;
  }

  /** The class of what looks like an object in the used part of the heap, or undefined. */
  plausibleClass(address: Address): JavaClass | undefined {
    const space = address % this.layout.alignment === 0 ? rangeAt(heapOf(this.vm).spaces, address) : undefined;
    if (!space || address >= space.top || space.humongous === 'continued') return undefined;
    return probe(() => {
      const type = this.classInHeader(address);
      const size = type ? this.sizeOf(address, type) : 0;
      return size > 0 && (space.humongous ? address === space.start : address + size <= space.top) ? type : undefined;
    });
  }

  lengthOf(array: Address): number {
    return this.memory.i32(array + this.layout.arrayLengthOffset);
  }

  /** In bytes, or 0 if the object's own account of its size is impossible. */
  sizeOf(object: Address, type: JavaClass = this.classOf(object)): number {
    let size = type.baseSize;
    if (type.isArray) size += this.lengthOf(object) * 2 ** type.elementShift;
    else if (type.kind === 'mirror') size = WORD * this.memory.i32(object + mirrorLayout(this.vm).sizeInWords);
    else if (type.kind === 'stackChunk') return this.sizeOfChunk(type, Number(this.primitive(object, 'size')));
    return size < type.baseSize ? 0 : alignUp(size, this.layout.alignment);
  }

  /** A StackChunk's stack is followed by a bitmap, with a bit for each place where a reference can be. */
  sizeOfChunk({ baseSize }: JavaClass, stackWords: number): number {
    const { referenceSize, alignment } = this.layout;
    const stack = WORD * stackWords;
    return stack < 0 ? 0 : alignUp(baseSize + stack + WORD * Math.ceil(stack / referenceSize / 64), alignment);
  }

  /** The references that follow one another after the fixed fields: an array's elements, or a mirror's statics. */
  trailingSlots(object: Address, type: JavaClass): Range | undefined {
    if (type.kind !== 'objectArray' && type.kind !== 'mirror') return undefined;
    const start = object + type.baseSize;
    const count = type.isArray
      ? this.lengthOf(object)
      : this.memory.i32(object + mirrorLayout(this.vm).staticReferenceCount);
    return { start, end: Math.min(start + count * this.layout.referenceSize, object + this.sizeOf(object, type)) };
  }

  /** The class that a java.lang.Class stands for. A primitive type has none. */
  mirrored(mirror: Address): JavaClass | undefined {
    return this.classes.at(this.memory.word(mirror + mirrorLayout(this.vm).klass));
  }

  /** The name of the class that a java.lang.Class stands for. */
  mirroredName(mirror: Address): string {
    const klass = this.memory.word(mirror + mirrorLayout(this.vm).klass);
    if (klass === 0) return '(primitive)';
    return this.classes.at(klass)?.name ?? JavaClass.nameAt(this.vm, klass).replaceAll('/', '.');
  }

  /** A char is a string of one character, and a long is a bigint. */
  primitiveAt(address: Address, signature: string): Primitive {
    const { memory } = this;
    switch (signature) {
      case 'Z':
        return memory.u8(address) !== 0;
      case 'B':
        return memory.i8(address);
      case 'C':
        return String.fromCharCode(memory.u16(address));
      case 'S':
        return memory.i16(address);
      case 'I':
        return memory.i32(address);
      case 'F':
        return memory.f32(address);
      case 'D':
        return memory.f64(address);
      default:
        return memory.i64(address);
    }
  }

  has(object: Address, name: string): boolean {
    return this.classOf(object).field(name) !== undefined;
  }

  primitive(object: Address, name: string): Primitive {
    const { offset, signature } = this.field(object, name);
    return this.primitiveAt(object + offset, signature);
  }

  reference(object: Address, name: string): Address {
    return this.references.inHeap(object + this.field(object, name).offset);
  }

  element(array: Address, index: number): Address {
    return this.references.inHeap(array + this.classOf(array).baseSize + index * this.layout.referenceSize);
  }

  /** The text of a String, or of a bare char[]. At most `limit` characters are read. */
  string(object: Address, limit: number): { text: string; length: number } {
    const isBare = this.classOf(object).isArray;
    const array = isBare ? object : this.reference(object, 'value');
    if (array === 0) return { text: '', length: 0 };
    const type = this.classOf(array);
    if (type.kind !== 'primitiveArray' || type.elementShift > 1)
      throw new ImageError('corrupt', `the text at ${hex(array)} is a ${type.name}, not bytes or chars`, array);
    const width = type.elementShift === 1 || (!isBare && this.primitive(object, 'coder') !== 0) ? 2 : 1;
    const length = (this.lengthOf(array) * 2 ** type.elementShift) / width;
    if (Math.min(limit, length) > constants.MAX_STRING_LENGTH)
      throw new ImageError('corrupt', `the text at ${hex(array)} claims ${length} characters`, array);
    if (length === 0) return { text: '', length };
    const bytes = this.memory.bytes(array + type.baseSize, width * Math.min(limit, length));
    return { text: bytes.toString(width === 2 ? 'utf16le' : 'latin1'), length };
  }

  /** What a slot of an object is called: a field, an index, or a static field. */
  slotName(object: Address, slot: Address): string {
    const type = this.classOf(object);
    const offset = slot - object;
    if (type.isArray)
      return offset < type.baseSize ? 'header' : `[${Math.floor((offset - type.baseSize) / 2 ** type.elementShift)}]`;
    const statics =
      type.kind === 'mirror' ? (this.mirrored(object)?.fields.filter(({ isStatic }) => isStatic) ?? []) : [];
    const widthOf = ({ signature }: JavaField): number => PRIMITIVE_WIDTHS[signature] ?? this.layout.referenceSize;
    const field = [...type.instanceFields, ...statics].find(
      (each) => offset >= each.offset && offset < each.offset + widthOf(each),
    );
    if (field) return field.isStatic ? `static ${field.owner.name}.${field.name}` : field.name;
    if (offset < this.layout.arrayLengthOffset) return 'header';
    return type.kind === 'stackChunk' ? 'stack frames' : 'padding';
  }

  /** The name of the class of a class's loader. If that cannot be read it is "unknown", and the task is told. */
  loaderName(type: JavaClass, task: Task = new Task()): string {
    const name = task.attempt('a class loader', () => {
      const loader = this.classes.loaderOf(type)?.object;
      return loader === 0 ? 'bootstrap' : loader && this.classOf(loader).name;
    });
    return name || 'unknown';
  }

  private field(object: Address, name: string): JavaField {
    const type = this.classOf(object);
    const field = type.field(name);
    if (!field)
      throw new MissingField('corrupt', `the ${type.name} at ${hex(object)} has no field named ${name}`, object);
    return field;
  }
}

export const PRIMITIVE_WIDTHS: Readonly<Record<string, number>> = { Z: 1, B: 1, C: 2, S: 2, I: 4, F: 4, J: 8, D: 8 };

export const objectReader = partialResolver((vm, task) => {
  const { pause, collecting } = heapOf(vm);
  if (isUnsettled(pause)) {
    const doing = pause?.stage === 'unknown' ? 'its phase was not found' : 'references were being rewritten';
    const message = `${collecting}, and ${doing}, so a reference may be read as leading to another object`;
    task.report({ kind: 'in-collection', message });
  }
  return new ObjectReader(vm, classTable(vm, task));
});
