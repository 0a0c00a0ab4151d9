// A small wrapper for reading one Java object's fields by name, for the code that renders values and lists collections.

import { type Address, hex } from '../base/address.js';
import { ImageError } from '../base/errors.js';
import { orRedacted } from '../base/redaction.js';
import type { JavaClass } from './classes.js';
import type { ObjectReader } from './object-reader.js';

/** Thrown for an object that has no value to show: its constructor has not finished, or it is too large. */
export class NoValue extends Error {}

const LONGEST_TEXT = 1 << 20;
const bootClasses = new WeakMap<ObjectReader, Map<string, JavaClass | undefined>>();

/** One object, whose fields a renderer reads by name. */
export class Instance {
  readonly type: JavaClass;

  constructor(
    readonly objects: ObjectReader,
    readonly address: Address,
  ) {
    this.type = objects.classOf(address);
  }

  get label(): string {
    return `${this.type.name}@${hex(this.address)}`;
  }

  /** The first of these fields that it has, for one that was renamed between releases. */
  fieldAmong(...names: string[]): string {
    return names.find((name) => this.has(name)) ?? names[0];
  }

  has(field: string): boolean {
    return this.type.field(field) !== undefined;
  }

  number(field: string): number {
    return Number(this.objects.primitive(this.address, field));
  }

  /** A number in a box that a declared field refers to. Redaction keeps that, though not the same field of other boxes. */
  boxedNumber(field: string): number {
    const { offset = 0, signature = '' } = this.type.field(field) ?? {};
    return signature ? Number(this.objects.storedPrimitive(this.address, offset, signature)) : this.number(field);
  }

  long(field: string): bigint {
    return BigInt(this.objects.primitive(this.address, field));
  }

  reference(field: string): Address {
    return this.objects.reference(this.address, field);
  }

  /** Undefined for null. */
  at(address: Address): Instance | undefined {
    return address === 0 ? undefined : new Instance(this.objects, address);
  }

  optional(field: string): Instance | undefined {
    return this.at(this.reference(field));
  }

  /** The objects in those of these fields that it has, for the code that looks inside wrappers of any class. */
  objectsAmong(...fields: string[]): Instance[] {
    return fields.flatMap((name) => (this.type.field(name)?.signature.startsWith('L') && this.optional(name)) || []);
  }

  /** For a field that every constructor sets. */
  follow(field: string): Instance {
    const target = this.optional(field);
    if (!target) throw new NoValue();
    return target;
  }

  /** Undefined for null, and REDACTED if the image has lost it. */
  text(field: string): string | undefined {
    const string = this.reference(field);
    if (string === 0) return undefined;
    return orRedacted(() => {
      const { text, length } = this.objects.string(string, LONGEST_TEXT);
      if (text.length < length) throw new NoValue();
      return text;
    });
  }

  /** The elements of an array of references, none if it is null. */
  array(field: string): { length: number; at(index: number): Address } {
    const array = this.optional(field);
    if (array && array.type.kind !== 'objectArray')
      throw new ImageError('corrupt', `${field} of the ${this.label} is no array of references`, this.address);
    const { objects } = this;
    const [address, first] = array ? [array.address, array.type.baseSize] : [0, 0];
    return {
      length: array ? objects.lengthOf(array.address) : 0,
      at: (index) => objects.referenceIn(address, first + index * objects.layout.referenceSize),
    };
  }

  /** The contents of this array of primitives. */
  bytes(): Buffer {
    const { objects, address, type } = this;
    if (type.kind !== 'primitiveArray')
      throw new ImageError('corrupt', `the ${this.label} is no array of primitives`, address);
    const length = objects.lengthOf(address) * 2 ** type.elementShift;
    if (length > LONGEST_TEXT) throw new NoValue();
    return objects.arrayBytes(address, 0, length);
  }

  /** A static field of one of the JDK's classes, or 0 if there is none such. */
  constant(className: string, field: string): Address {
    return staticReference(this.objects, className, field);
  }
}

export function staticReference(objects: ObjectReader, className: string, fieldName: string): Address {
  const known = bootClasses.get(objects) ?? new Map<string, JavaClass | undefined>();
  bootClasses.set(objects, known);
  if (!known.has(className))
    known.set(
      className,
      objects.classes.loaded.find(({ internalName }) => internalName === className),
    );
  const type = known.get(className);
  const field = type?.fields.find(({ name, isStatic }) => isStatic && name === fieldName);
  return type && field && type.mirror !== 0 ? objects.referenceIn(type.mirror, field.offset) : 0;
}

/** The nodes of a circular list, after its `header` and until they come back to that. The JDK's lists were so until JDK 7 or 8. */
export function* ring(header: Instance, field: string): Generator<Instance> {
  for (const node of chain(header.optional(field), field)) {
    if (node.address === header.address) return;
    yield node;
  }
}

/**
 * The nodes of a linked list. It detects a cycle by Brent's algorithm ("An improved Monte Carlo factorization algorithm",
 * 1980), since a list can have more nodes than a Set can hold.
 */
export function* chain(first: Instance | undefined, field: string): Generator<Instance> {
  let landmark = 0;
  for (let node = first, count = 1; node; node = node.optional(field), count++) {
    if (node.address === landmark)
      throw new ImageError('corrupt', `the chain at ${hex(landmark)} runs in a circle`, landmark);
    if ((count & (count - 1)) === 0) landmark = node.address;
    yield node;
    // A concurrent queue points a node that it has dropped at itself.
    if (
      node.type.internalName.startsWith('java/util/concurrent/') &&
      node.has('item') &&
      node.reference(field) === node.address
    )
      return;
  }
}
