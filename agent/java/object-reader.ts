// Reads single Java objects by their addresses, from any source of a heap.

import { constants } from 'node:buffer';
import { type Address, hex, type Range } from '../base/address.js';
import { ImageError } from '../base/errors.js';
import { type Redaction, redactedError } from '../base/redaction.js';
import { Task } from '../base/task.js';
import type { JavaClass, JavaClasses, JavaField, MethodInfo } from './classes.js';
import { fieldKey, isPlainNumber } from './declared-fields.js';

/** A char is a string of one character, and a long is a bigint. */
export type Primitive = boolean | number | bigint | string;

/** The size in bytes of each primitive type, by its signature. */
export const PRIMITIVE_WIDTHS: Readonly<Record<string, number>> = { Z: 1, B: 1, C: 2, S: 2, I: 4, F: 4, J: 8, D: 8 };

const TELLING_BYTES = 256;

/** An object lacks a field that was asked for. Either a reference leads to the wrong object, or a JDK class has changed. */
export class MissingField extends ImageError {}

/** How the JVM laid its objects out, in bytes. */
export interface ObjectFormat {
  /** Each object's size is a multiple of this. */
  readonly alignment: number;
  readonly referenceSize: 4 | 8;
  /** An array's length comes right after the header, so this is also the size of a header. */
  readonly arrayLengthOffset: number;
}

/**
 * Reads single objects. An object is known by its address, and a field or element by its offset in the JVM's layout. The
 * two are always given apart, since a heap dump does not store an object's fields at its address.
 *
 * Each call may have to find the object first, so a pass over the whole heap uses `HeapSource.walk` instead.
 */
export abstract class ObjectReader {
  abstract readonly classes: JavaClasses;
  abstract readonly layout: ObjectFormat;
  /** Set if the image is redacted. */
  abstract readonly redaction: Redaction | undefined;
  private keptFields?: ReadonlySet<string>;

  /** The feature release of the JDK, such as 21. */
  abstract get javaVersion(): number;

  /** Whether values are to be shown as in a redacted image. Analyses can still read them. */
  abstract get hidesContents(): boolean;

  /** The class of an object. Throws if no object is there. */
  abstract classOf(object: Address): JavaClass;

  /** The class of an object, or undefined if its header names none. */
  abstract tryClassOf(object: Address): JavaClass | undefined;

  /** For an address that may be anything: the class of the object that seems to start there, or else undefined. */
  abstract plausibleClass(address: Address): JavaClass | undefined;

  abstract lengthOf(array: Address): number;

  /** The size of an object in bytes, or 0 if what it says of its own size is impossible. */
  abstract sizeOf(object: Address, type?: JavaClass): number;

  /** The object that a field or an element refers to, or 0 for null. */
  abstract referenceIn(object: Address, offset: number): Address;

  /** What the image stores for a primitive, which is 0 if that was redacted. */
  abstract storedPrimitive(object: Address, offset: number, signature: string): Primitive;

  protected abstract storedBytes(array: Address, start: number, length: number): Buffer;

  /**
   * The offsets of the references that follow an object's instance fields: an array's elements, or the static fields in a
   * mirror. Undefined for any other object.
   */
  abstract trailingOffsets(object: Address, type: JavaClass): Range | undefined;

  /** The class that a java.lang.Class object stands for. Undefined for a primitive type, such as int.class. */
  abstract mirrored(mirror: Address): JavaClass | undefined;

  /** The name of the class that a java.lang.Class object stands for. */
  abstract mirroredName(mirror: Address): string;

  /** The method with this id in its class. An exception's backtrace records its frames by such ids. */
  abstract methodWithId(type: JavaClass, id: number): MethodInfo | undefined;

  /** Throws if the value was redacted. */
  primitiveIn(object: Address, offset: number, signature: string): Primitive {
    const value = this.storedPrimitive(object, offset, signature);
    if (!this.redaction || (value && value !== '\0') || this.wasKept(object, offset)) return value;
    throw redactedError(
      `${this.nameAtOffset(object, offset)} of the ${this.classOf(object).name} at ${hex(object)}`,
      object,
    );
  }

  /**
   * Part of an array of primitives, in little-endian order. `start` is counted in bytes from the first element. Throws if the
   * contents were redacted.
   */
  arrayBytes(array: Address, start: number, length: number): Buffer {
    const bytes = this.storedBytes(array, start, length);
    if (!this.redaction || length === 0 || bytes.some(Boolean) || this.wasKept(array, 0)) return bytes;
    throw redactedError(`the ${this.classOf(array).name} at ${hex(array)}`, array);
  }

  /** The instance fields whose values the image has for this object. */
  instanceFieldsOf(object: Address): readonly JavaField[] {
    return this.classOf(object).instanceFields;
  }

  /** Whether an object has an instance field of this name. */
  has(object: Address, name: string): boolean {
    return this.classOf(object).field(name) !== undefined;
  }

  /** The value of the primitive field of this name. */
  primitive(object: Address, name: string): Primitive {
    const { offset, signature } = this.field(object, name);
    return this.primitiveIn(object, offset, signature);
  }

  /** The object in the field of this name, or 0 for null. */
  reference(object: Address, name: string): Address {
    return this.referenceIn(object, this.field(object, name).offset);
  }

  /** One element of an array of references, or 0 for null. */
  element(array: Address, index: number): Address {
    return this.referenceIn(array, this.classOf(array).baseSize + index * this.layout.referenceSize);
  }

  /** The first `limit` characters of a String, a builder or a char[], and the length of all of it. */
  string(object: Address, limit: number): { text: string; length: number } {
    const isBare = this.classOf(object).isArray;
    const array = isBare ? object : this.reference(object, 'value');
    if (array === 0) return { text: '', length: 0 };
    const type = this.classOf(array);
    if (type.kind !== 'primitiveArray' || type.elementShift > 1)
      throw new ImageError('corrupt', `the text at ${hex(array)} is a ${type.name}, not bytes or chars`, array);
    // Since JEP 254 the characters are in a byte[], and `coder` says whether they are Latin-1 (0) or UTF-16.
    const width = type.elementShift === 1 || (!isBare && this.primitive(object, 'coder') !== 0) ? 2 : 1;
    // Until JDK 7u6, several Strings could each have a part of one array.
    const isSlice = !isBare && this.classOf(object).field('offset')?.owner.internalName === 'java/lang/String';
    const start = isSlice ? Number(this.primitive(object, 'offset')) : 0;
    const length = isSlice
      ? Number(this.primitive(object, 'count'))
      : (this.lengthOf(array) * 2 ** type.elementShift) / width;
    if (Math.min(limit, length) > constants.MAX_STRING_LENGTH)
      throw new ImageError('corrupt', `the text at ${hex(array)} claims ${length} characters`, array);
    if (length === 0) return { text: '', length };
    const bytes = this.arrayBytes(array, width * start, width * Math.min(limit, length));
    return { text: width === 2 ? this.wideText(bytes, type) : bytes.toString('latin1'), length };
  }

  /** What is at an offset of an object, such as `next`, `[7]`, `static Shop.sessions` or `header`. */
  nameAtOffset(object: Address, offset: number): string {
    const type = this.classOf(object);
    if (type.isArray)
      return offset < type.baseSize ? 'header' : `[${Math.floor((offset - type.baseSize) / 2 ** type.elementShift)}]`;
    const field = this.fieldAt(object, offset);
    if (field) return field.isStatic ? `static ${field.owner.name}.${field.name}` : field.name;
    if (offset < this.layout.arrayLengthOffset) return 'header';
    return type.kind === 'stackChunk' ? 'stack frames' : 'padding';
  }

  /** The class name of a class's loader, or "bootstrap". If that cannot be read it is "unknown", and the task is told. */
  loaderName(type: JavaClass, task: Task = Task.forHint()): string {
    const name = task.attempt('a class loader', () => {
      const loader = this.classes.loaderOf(type)?.object;
      return loader === 0 ? 'bootstrap' : loader && this.classOf(loader).name;
    });
    return name || 'unknown';
  }

  /** Decodes UTF-16 that `arrayBytes` has given for an array of this class. */
  protected wideText(bytes: Buffer, _array: JavaClass): string {
    return bytes.toString('utf16le');
  }

  private fieldAt(object: Address, offset: number): JavaField | undefined {
    const type = this.classOf(object);
    const statics =
      type.kind === 'mirror' ? (this.mirrored(object)?.fields.filter(({ isStatic }) => isStatic) ?? []) : [];
    const widthOf = ({ signature }: JavaField): number => PRIMITIVE_WIDTHS[signature] ?? this.layout.referenceSize;
    return [...type.instanceFields, ...statics].find(
      (each) => offset >= each.offset && offset < each.offset + widthOf(each),
    );
  }

  /** Whether a zero in a redacted image is a true one. An array is kept or zeroed as a whole, so its start tells. */
  private wasKept(object: Address, offset: number): boolean {
    const type = this.classOf(object);
    if (type.isArray)
      return this.storedBytes(object, 0, Math.min(TELLING_BYTES, this.lengthOf(object) * 2 ** type.elementShift)).some(
        Boolean,
      );
    const field = this.fieldAt(object, offset);
    this.keptFields ??= new Set(this.redaction?.fields);
    if (!field) return false;
    return (
      field.isInjected ||
      (this.redaction?.keepNumbers === true && isPlainNumber(field)) ||
      this.keptFields.has(fieldKey(field))
    );
  }

  private field(object: Address, name: string): JavaField {
    const type = this.classOf(object);
    const field = type.field(name);
    if (!field)
      throw new MissingField('corrupt', `the ${type.name} at ${hex(object)} has no field named ${name}`, object);
    return field;
  }
}
