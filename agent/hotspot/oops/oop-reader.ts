// Reads single Java objects from HotSpot's heap: their class, their size and their references. See HotSpot's
// oops/oop.inline.hpp.

import { type Address, alignUp, hex, type Range, rangeAt, WORD } from '../../base/address.js';
import { ImageError, probe } from '../../base/errors.js';
import type { Redaction } from '../../base/redaction.js';
import type { JavaClass, MethodInfo } from '../../java/classes.js';
import { ObjectReader, type Primitive } from '../../java/object-reader.js';
import type { AddressSpace } from '../../process/address-space.js';
import type { Vm } from '../../typedb/vm.js';
import type { ClassTable } from '../classes/class-table.js';
import { mirrorLayout, type ObjectLayout, objectLayout } from '../classes/headers/layout.js';
import { klassName } from '../classes/klass.js';
import { javaMethod } from '../classes/methods/java-method.js';
import { findMethod } from '../classes/methods/method-list.js';
import { heapOf } from '../gc/heap.js';
import { featureRelease } from '../runtime/layout.js';
import type { ReferenceReader } from './references.js';

/** Reads single Java objects from the JVM's memory. "Oop" is HotSpot's word for a pointer to an object. */
export class OopReader extends ObjectReader {
  readonly memory: AddressSpace;
  readonly layout: ObjectLayout;
  readonly redaction: Redaction | undefined;
  private readonly byNarrowKlass = new Map<number, JavaClass>();

  constructor(
    readonly vm: Vm,
    readonly classes: ClassTable,
    readonly references: ReferenceReader,
  ) {
    super();
    this.memory = vm.memory;
    this.layout = objectLayout(vm);
    this.redaction = vm.image.redacted?.redaction;
  }

  get hidesContents(): boolean {
    return this.memory.hidesContents;
  }

  get javaVersion(): number {
    return featureRelease(this.vm);
  }

  tryClassOf(object: Address): JavaClass | undefined {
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
    const type = this.tryClassOf(object);
    if (!type) throw new ImageError('corrupt', `the header at ${hex(object)} names no class`, object);
    return type;
  }

  plausibleClass(address: Address): JavaClass | undefined {
    const space = address % this.layout.alignment === 0 ? rangeAt(heapOf(this.vm).spaces, address) : undefined;
    if (!space || address >= space.top || space.humongous === 'continued') return undefined;
    return probe(() => {
      const type = this.tryClassOf(address);
      const size = type ? this.sizeOf(address, type) : 0;
      return size > 0 && (space.humongous ? address === space.start : address + size <= space.top) ? type : undefined;
    });
  }

  lengthOf(array: Address): number {
    return this.memory.i32(array + this.layout.arrayLengthOffset);
  }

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

  trailingOffsets(object: Address, type: JavaClass): Range | undefined {
    if (type.kind !== 'objectArray' && type.kind !== 'mirror') return undefined;
    const start = type.baseSize;
    const count = type.isArray
      ? this.lengthOf(object)
      : this.memory.i32(object + mirrorLayout(this.vm).staticReferenceCount);
    return { start, end: Math.min(start + count * this.layout.referenceSize, this.sizeOf(object, type)) };
  }

  /** The addresses of the references at `trailingOffsets`. */
  trailingSlots(object: Address, type: JavaClass): Range | undefined {
    const offsets = this.trailingOffsets(object, type);
    return offsets && { start: object + offsets.start, end: object + offsets.end };
  }

  mirrored(mirror: Address): JavaClass | undefined {
    return this.classes.at(this.memory.word(mirror + mirrorLayout(this.vm).klass));
  }

  mirroredName(mirror: Address): string {
    const klass = this.memory.word(mirror + mirrorLayout(this.vm).klass);
    if (klass === 0) return '(primitive)';
    return this.classes.at(klass)?.name ?? klassName(this.vm, klass).replaceAll('/', '.');
  }

  /** A primitive at any address, such as a slot of a stack. */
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

  referenceIn(object: Address, offset: number): Address {
    return this.references.inHeap(object + offset);
  }

  storedPrimitive(object: Address, offset: number, signature: string): Primitive {
    return this.primitiveAt(object + offset, signature);
  }

  protected storedBytes(array: Address, start: number, length: number): Buffer {
    return this.memory.bytes(array + this.classOf(array).baseSize + start, length);
  }

  methodWithId(type: JavaClass, id: number): MethodInfo | undefined {
    const method = type.isArray ? undefined : findMethod(this.vm, type.address, id);
    return method ? javaMethod(this, method) : undefined;
  }
}
