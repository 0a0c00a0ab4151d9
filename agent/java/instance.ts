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

  /** The same, for the field of the lowest class that declares one. The entries of weak maps hide Reference's `next` so. */
  hiding(field: string): Instance | undefined {
    const { offset } = this.type.instanceFields.findLast(({ name }) => name === field) ?? {};
    return offset === undefined ? this.optional(field) : this.at(this.objects.referenceIn(this.address, offset));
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

/** Thrown once every node of a list that runs in a circle has been given. `address` is the node that would come again. */
export class Cycle extends ImageError {
  constructor(node: Address) {
    super('corrupt', `the chain at ${hex(node)} runs in a circle`, node);
  }
}

/** A concurrent queue points a node that it has dropped at itself. */
function nodeAfter(node: Instance, field: string): Instance | undefined {
  const next = node.optional(field);
  const isDropped =
    next?.address === node.address && node.type.internalName.startsWith('java/util/concurrent/') && node.has('item');
  return isDropped ? undefined : next;
}

type Link = (node: Instance) => Instance | undefined;

/**
 * How many different nodes a list has if it runs in a circle, and otherwise Infinity. This is Brent's algorithm ("An improved Monte
 * Carlo factorization algorithm", 1980), which needs no memory.
 */
function nodesUntilRepeat(first: Instance, next: Link): number {
  let landmark = first;
  let period = 1;
  for (let node = next(first), power = 1; node?.address !== landmark.address; node = next(node), period++) {
    if (!node) return Number.POSITIVE_INFINITY;
    if (period === power) [landmark, power, period] = [node, 2 * power, 0];
  }
  let [behind, ahead] = [first, first];
  for (let count = 0; count < period; count++) ahead = next(ahead) as Instance;
  let count = period;
  for (; behind.address !== ahead.address; count++) [behind, ahead] = [next(behind), next(ahead)] as Instance[];
  return count;
}

/** A list can have more nodes than a Set can hold. One that is longer than this is measured first. */
const MOST_REMEMBERED = 1 << 16;

/** The nodes of a linked list, each once. `link` is the field that leads to the next, or reads that. */
export function* chain(first: Instance | undefined, link: string | Link): Generator<Instance> {
  if (!first) return;
  const next: Link = typeof link === 'string' ? (node) => nodeAfter(node, link) : link;
  yield first;
  // Most chains are a hash table's, and have one node.
  let seen: Set<Address> | undefined;
  let length = Number.POSITIVE_INFINITY;
  for (let node = next(first), count = 1; node; node = next(node), count++) {
    seen ??= new Set([first.address]);
    if (count === MOST_REMEMBERED) length = nodesUntilRepeat(first, next);
    if (count === length || seen.has(node.address)) throw new Cycle(node.address);
    if (count < MOST_REMEMBERED) seen.add(node.address);
    yield node;
  }
}
