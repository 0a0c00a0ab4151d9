// Reads the VM's C++ objects by the names of their fields, with offsets from the type database.

import { type Address, type Range, WORD } from '../base/address.js';
import { ImageError } from '../base/errors.js';
import type { AddressSpace } from '../process/address-space.js';
import type { Names, TypeDatabase, VmField, VmType } from './type-database.js';

export interface TypedMemory {
  readonly memory: AddressSpace;
  readonly types: TypeDatabase;
}

/** Reads an integer of the width and sign that its type has. */
export function readInteger(memory: AddressSpace, address: Address, { size, isUnsigned }: VmType): bigint {
  if (size === 1) return BigInt(isUnsigned ? memory.u8(address) : memory.i8(address));
  if (size === 2) return BigInt(isUnsigned ? memory.u16(address) : memory.i16(address));
  if (size === 4) return BigInt(isUnsigned ? memory.u32(address) : memory.i32(address));
  return isUnsigned ? memory.u64(address) : memory.i64(address);
}

/** A C++ object of the VM, whose fields are read by name. Static fields are reached the same way. */
export class VMObject {
  constructor(
    private readonly vm: TypedMemory,
    readonly type: string,
    readonly address: Address,
  ) {}

  has(name: Names): boolean {
    return this.vm.types.findField(this.type, name) !== undefined;
  }

  addressOf(name: Names): Address {
    const field = this.field(name);
    return field.isStatic ? field.address : this.address + field.offset;
  }

  pointer(name: Names): Address {
    return this.vm.memory.word(this.addressOf(name));
  }

  /** An integer, enum or bool field. */
  number(name: Names): number {
    const field = this.field(name);
    const type = this.vm.types.declared(field.type);
    if (!type) throw new ImageError('unsupported', `${field.owner}::${field.name} has the unknown type ${field.type}`);
    return Number(readInteger(this.vm.memory, this.addressOf(name), type));
  }

  cString(name: Names): string | null {
    return this.vm.memory.cStringAt(this.addressOf(name));
  }

  /** A struct that is embedded in this one. */
  struct(name: Names, type?: Names): VMObject {
    return new VMObject(this.vm, this.typeOf(name, type, false), this.addressOf(name));
  }

  /** The struct that a pointer field leads to. */
  follow(name: Names, type?: Names): VMObject {
    return new VMObject(this.vm, this.typeOf(name, type, true), this.pointer(name));
  }

  /** This object's bounds, if it is a MemRegion. */
  asRange(): Range {
    const start = this.pointer('_start');
    return { start, end: start + WORD * this.number('_word_size') };
  }

  private field(name: Names): VmField {
    return this.vm.types.field(this.type, name);
  }

  private typeOf(name: Names, given: Names | undefined, isPointer: boolean): string {
    const { types } = this.vm;
    return (given === undefined ? types.typeOfField(this.field(name), isPointer) : types.type(given)).name;
  }
}
