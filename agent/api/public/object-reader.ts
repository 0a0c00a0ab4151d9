// The reader that `objectReader` gives to a program. coldspot's own code knows what it is reading, and the reader underneath
// takes that on trust. This one checks, since a field of the wrong type or an index past the end would give other bytes.

import { type Address, hex } from '../../base/address.js';
import { badInput } from '../../base/errors.js';
import { isReferenceSignature } from '../../formats/classfile/class-names.js';
import type { JavaClass, JavaField } from '../../java/classes.js';
import type { ObjectReader as InternalReader, Primitive } from '../../java/object-reader.js';
import type { ObjectReader } from './types.js';

const TEXT_HOLDERS = ['java/lang/String', 'java/lang/AbstractStringBuilder', '[C', '[B'];

export class CheckedReader implements ObjectReader {
  constructor(readonly unchecked: InternalReader) {}

  classOf(object: Address): JavaClass {
    return this.unchecked.classOf(object);
  }

  sizeOf(object: Address): number {
    return this.unchecked.sizeOf(object);
  }

  has(object: Address, name: string): boolean {
    return this.unchecked.has(object, name);
  }

  lengthOf(array: Address): number {
    this.expect(array, 'an array', ({ isArray }) => isArray);
    return this.unchecked.lengthOf(array);
  }

  primitive(object: Address, name: string): Primitive {
    const { offset, signature } = this.field(object, name);
    if (isReferenceSignature(signature)) throw badInput(`the field ${name} is a reference; read it with reference()`);
    return this.unchecked.primitiveIn(object, offset, signature);
  }

  reference(object: Address, name: string): Address {
    const { offset, signature } = this.field(object, name);
    if (!isReferenceSignature(signature)) throw badInput(`the field ${name} is a primitive; read it with primitive()`);
    return this.unchecked.referenceIn(object, offset);
  }

  element(array: Address, index: number): Address {
    this.expect(array, 'an array of references', ({ isArray, kind }) => isArray && kind !== 'primitiveArray');
    const length = this.unchecked.lengthOf(array);
    if (!Number.isInteger(index) || index < 0 || index >= length)
      throw badInput(`the array at ${hex(array)} has ${length} elements, and none at ${index}`);
    return this.unchecked.element(array, index);
  }

  string(object: Address, limit: number = Number.POSITIVE_INFINITY): { text: string; length: number } {
    this.expect(object, 'a string, a builder or an array of chars', (type) =>
      TEXT_HOLDERS.some((name) => type.extends(name)),
    );
    if (!(limit >= 0)) throw badInput(`give a limit of 0 or more characters, not ${limit}`);
    return this.unchecked.string(object, Math.floor(limit));
  }

  mirrored(mirror: Address): JavaClass | undefined {
    this.expect(mirror, 'a java.lang.Class', ({ kind }) => kind === 'mirror');
    return this.unchecked.mirrored(mirror);
  }

  private expect(object: Address, wanted: string, fits: (type: JavaClass) => boolean): void {
    const type = this.classOf(object);
    if (!fits(type)) throw badInput(`the ${type.name} at ${hex(object)} is not ${wanted}`);
  }

  private field(object: Address, name: string): JavaField {
    const type = this.classOf(object);
    const field = type.field(name);
    if (field) return field;
    const names = type.instanceFields.map((each) => each.name).join(', ') || 'none';
    throw badInput(`${type.name} has no instance field named ${name}; it has ${names}`);
  }
}
