// The library's view of the VM's C++ objects: `vm.struct()`.

import { decodeValue, isEmbeddedStruct } from '../analysis/vm/struct-fields.js';
import type { Address } from '../base/address.js';
import { hex } from '../base/address.js';
import { badInput } from '../base/errors.js';
import type { Reading } from '../model/reading.js';
import { typeNamed } from '../typedb/browse.js';
import type { VmField } from '../typedb/type-database.js';
import { unqualified } from '../typedb/type-database.js';
import type { FieldSource, FieldValue } from './field-proxy.js';
import { withFields } from './field-proxy.js';

/**
 * A view of one of the VM's C++ objects, or of a type's static fields. An embedded struct, and a pointer to a known one, are
 * views too. A null pointer is null, a C string is a string, and any other pointer is a number. A field whose type is not exported is
 * undefined.
 */
export interface StructView {
  readonly [field: string]: FieldValue;
  /** Undefined for static fields. */
  readonly $address: number | undefined;
  readonly $type: string;
  /** The same memory as a subclass, such as G1CollectedHeap for a CollectedHeap. */
  $as(type: string): StructView;
}

function fieldValue(reading: Reading, field: VmField, address: Address): FieldValue {
  const { vm } = reading;
  if (isEmbeddedStruct(vm, field)) return structView(reading, unqualified(field.type ?? ''), address);
  const { value, pointsTo } = decodeValue(vm, unqualified(field.type ?? ''), address);
  if (value === null) return undefined;
  if (typeof value !== 'string') return value;
  if (pointsTo) return structView(reading, pointsTo, Number(value));
  const isPointer = unqualified(field.type ?? '').endsWith('*');
  // The value is the text of a C string here, and not the pointer.
  if (isPointer && value !== hex(vm.memory.u64(address))) return value;
  if (isPointer && Number(value) === 0) return null;
  return Number.isSafeInteger(Number(value)) ? Number(value) : BigInt(value);
}

export function structView(reading: Reading, type: string, address: Address | undefined): StructView {
  const { vm } = reading;
  if (!typeNamed(vm.types, type))
    throw badInput(`this JVM exports no type named ${type}; "coldspot types" lists those that it does`);
  const declared = vm.types
    .lineage(type)
    .reverse()
    .flatMap(({ fields }) => [...fields.values()]);
  const readable = declared.filter(({ isStatic }) => isStatic || address !== undefined);
  const fields = new Map(readable.map((field) => [field.name, field]));
  const source: FieldSource = {
    label: () => (address === undefined ? type : `${type}@${hex(address)}`),
    names: () => [...fields.keys()],
    has: (name) => fields.has(name),
    get(name) {
      const field = fields.get(name) as VmField;
      const place = field.isStatic ? field.address : (address ?? 0) + field.offset;
      return reading.read(`${field.owner}::${name}`, () => fieldValue(reading, field, place));
    },
  };
  const isA = (subclass: string, base: string): boolean => vm.types.lineage(subclass).some(({ name }) => name === base);
  const $as = (other: string): StructView => {
    const view = structView(reading, other, address);
    if (isA(other, type) || isA(type, other)) return view;
    throw badInput(`${other} is no subclass of ${type}; vm.struct(type, address) reads memory as any type`);
  };
  return withFields(source, { $address: address, $type: type, $as });
}
