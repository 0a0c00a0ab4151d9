// The values of a compiled frame's variables, as debugInfo.cpp records them.

import type { Address } from '../../base/address.js';
import { WORD } from '../../base/address.js';
import { bounded, ImageError } from '../../base/errors.js';
import type { Vm } from '../../typedb/vm.js';
import { CompressedStream } from './compressed-stream.js';

/** A register or a stack slot, by HotSpot's number for it or by its offset from the stack pointer. */
export type Location = { readonly register: number } | { readonly frameOffset: number };

/** An object that escape analysis has replaced with its fields. */
export interface VirtualObject {
  readonly kind: 'virtual';
  /** Its java.lang.Class. */
  mirror: ScopeValue;
  readonly fields: ScopeValue[];
}

export type ScopeValue =
  | { readonly kind: 'dead' }
  | {
      readonly kind: 'location';
      readonly location: Location;
      readonly holds: 'bits' | 'oop' | 'narrow oop' | 'float in double';
    }
  | { readonly kind: 'constant'; readonly bits: bigint }
  /** The slot is 0 for null. */
  | { readonly kind: 'constant oop'; readonly slot: Address }
  | VirtualObject
  /**
   * The compiler has merged several objects, and the selector's value says which this is. With -1 it is an object that
   * really exists.
   */
  | {
      readonly kind: 'merge';
      readonly selector: ScopeValue;
      readonly real: ScopeValue;
      readonly choices: readonly ScopeValue[];
    };

const CODE = {
  location: 0,
  int: 1,
  oop: 2,
  long: 3,
  double: 4,
  object: 5,
  objectId: 6,
  box: 7,
  marker: 8,
  merge: 9,
} as const;
const DEAD: ScopeValue = { kind: 'dead' };
const DEEPEST_OBJECT = 200;
/** Stack slots, and the halves of registers, are counted in these. */
export const SLOT_SIZE = 4;

const reversedBits = (value: number): bigint =>
  BigInt(`0b${[...value.toString(2).padStart(32, '0')].reverse().join('')}`);

/** Reads the values of one safepoint, whose scopes share its virtual objects. */
export class ScopeValueReader {
  private readonly objects = new Map<number, ScopeValue>();

  constructor(
    private readonly vm: Vm,
    private readonly scopeData: Address,
    private readonly constants: Address,
  ) {}

  /** None at the offset 0. */
  listAt<T>(offset: number, read: (stream: CompressedStream) => T): T[] {
    if (offset === 0) return [];
    const stream = new CompressedStream(this.vm, this.scopeData + offset);
    return Array.from({ length: bounded(stream.unsigned(), 'members of one class') }, () => read(stream));
  }

  valuesAt(offset: number): ScopeValue[] {
    return this.listAt(offset, (stream) => this.value(stream));
  }

  value(stream: CompressedStream, depth: number = 0): ScopeValue {
    const code = stream.unsigned();
    switch (depth < DEEPEST_OBJECT ? code : undefined) {
      case CODE.location:
        return this.located(stream.unsigned());
      case CODE.int:
        return { kind: 'constant', bits: BigInt(stream.signed()) };
      case CODE.oop: {
        const index = stream.unsigned();
        return { kind: 'constant oop', slot: index === 0 ? 0 : this.constants + WORD * (index - 1) };
      }
      case CODE.long:
        return { kind: 'constant', bits: BigInt(stream.signed() >>> 0) | (BigInt(stream.signed()) << 32n) };
      case CODE.double:
        return { kind: 'constant', bits: (reversedBits(stream.unsigned()) << 32n) | reversedBits(stream.unsigned()) };
      case CODE.object:
      case CODE.box:
        return this.virtualObject(stream, depth + 1);
      case CODE.objectId:
        return this.objects.get(stream.unsigned()) ?? DEAD;
      case CODE.marker:
        return DEAD;
      case CODE.merge:
        return this.merge(stream, depth + 1);
      default:
        throw new ImageError('unsupported', `a compiled frame has a value of the unknown kind ${code}`, this.scopeData);
    }
  }

  private located(bits: number): ScopeValue {
    const constant = (name: string): number => this.vm.types.constant(`Location::${name}`);
    const type = bits & constant('TYPE_MASK');
    if (type === constant('invalid')) return DEAD;
    const number = bits >>> constant('OFFSET_SHIFT');
    const location = bits & constant('WHERE_MASK') ? { register: number } : { frameOffset: SLOT_SIZE * number };
    if (type === constant('oop')) return { kind: 'location', location, holds: 'oop' };
    if (type === constant('narrowoop')) return { kind: 'location', location, holds: 'narrow oop' };
    return { kind: 'location', location, holds: type === constant('float_in_dbl') ? 'float in double' : 'bits' };
  }

  private virtualObject(stream: CompressedStream, depth: number): VirtualObject {
    const object: VirtualObject = { kind: 'virtual', mirror: DEAD, fields: [] };
    this.objects.set(stream.unsigned(), object);
    // JDK-8287061, which some vendors have backported, put a flag here. The class's code is never that small.
    if (stream.peek() < CODE.oop) stream.byte();
    object.mirror = this.value(stream, depth);
    for (let left = bounded(stream.unsigned(), 'members of one class'); left > 0; left--)
      object.fields.push(this.value(stream, depth));
    return object;
  }

  private merge(stream: CompressedStream, depth: number): ScopeValue {
    const id = stream.unsigned();
    const selector = this.value(stream, depth);
    const real = this.value(stream, depth);
    const choices = Array.from({ length: bounded(stream.unsigned(), 'members of one class') }, () =>
      this.value(stream, depth),
    );
    const merged: ScopeValue = { kind: 'merge', selector, real, choices };
    this.objects.set(id, merged);
    return merged;
  }
}
