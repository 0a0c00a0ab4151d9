// Reads the objects of a library, whose fields may differ in the next version. Each read checks the field that it relies on.

import type { Address } from '../../base/address.js';
import { bounded } from '../../base/errors.js';
import { isReferenceSignature } from '../../formats/classfile/class-names.js';
import { type Instance, NoValue } from '../instance.js';
import { collectionOf } from '../values/renderers.js';

/** A class lacks a field that a reader relies on, or has it with another type. */
export class UnknownVersion extends Error {}

const ATOMIC_NUMBERS = ['java/util/concurrent/atomic/AtomicInteger', 'java/util/concurrent/atomic/AtomicLong'];

export class Checked {
  readonly address: Address;

  constructor(readonly self: Instance) {
    this.address = self.address;
  }

  has(field: string): boolean {
    return this.self.has(field);
  }

  /** Whether its class, or a superclass, has such a name. */
  is(classes: RegExp): boolean {
    return this.self.type.isKindOf(classes);
  }

  /** A primitive, or the value of an AtomicInteger or AtomicLong. */
  number(field: string): number {
    if (!this.holdsReference(field)) return this.self.number(field);
    const { self } = this.object(field);
    if (ATOMIC_NUMBERS.some((name) => self.type.extends(name))) return self.boxedNumber('value');
    throw this.unknown(`${field} is no number`);
  }

  /** Undefined for null. */
  optional(field: string): Checked | undefined {
    if (!this.holdsReference(field)) throw this.unknown(`${field} is no object`);
    const target = this.self.optional(field);
    return target && new Checked(target);
  }

  /** For a field that every constructor sets. Throws NoValue if the constructor has not yet. */
  object(field: string): Checked {
    const target = this.optional(field);
    if (!target) throw new NoValue();
    return target;
  }

  text(field: string): string | undefined {
    if (this.optional(field)?.is(/^java\/lang\/String$/) === false) throw this.unknown(`${field} is no string`);
    return this.self.text(field);
  }

  /** The elements of this array or collection, or the values of this map, without nulls. */
  *addresses(): Generator<Address> {
    const { objects, type } = this.self;
    if (type.kind === 'objectArray') {
      for (let index = 0, length = objects.lengthOf(this.address); index < length; index++) {
        const element = objects.element(this.address, index);
        if (element !== 0) yield element;
      }
      return;
    }
    const contents = collectionOf(objects, this.address);
    if (!contents) throw this.unknown('it is no collection that coldspot can list');
    for (const { value } of contents.entries) if (value !== 0) yield value;
  }

  elements(): Checked[] {
    const elements: Checked[] = [];
    for (const address of this.addresses())
      bounded(elements.push(new Checked(this.self.at(address) as Instance)), 'entries in one chain');
    return elements;
  }

  private holdsReference(name: string): boolean {
    const field = this.self.type.field(name);
    if (!field) throw this.unknown(`it has no field ${name}`);
    return isReferenceSignature(field.signature);
  }

  private unknown(reason: string): UnknownVersion {
    return new UnknownVersion(`${this.self.type.name}: ${reason}`);
  }
}
