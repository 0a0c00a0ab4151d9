// Finds the optional tables at the end of a ConstMethod, such as its exception handlers and local variables. See
// oops/constMethod.hpp.

import type { Address } from '../../../base/address.js';
import { WORD } from '../../../base/address.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import type { JavaMethod } from './java-method.js';
import { hasPart } from './layout.js';

const U2 = 2;
const ANNOTATIONS = ['method_annotations', 'parameter_annotations', 'type_annotations', 'default_annotations'];
/** From the end of a ConstMethod backwards. Each is followed by its length. */
const TABLES = {
  method_parameters: 'MethodParametersElement',
  checked_exceptions: 'CheckedExceptionElement',
  exception_table: 'ExceptionTableElement',
  localvariable_table: 'LocalVariableTableElement',
} as const;

/** What ends a ConstMethod, after its tables. */
export interface MethodTrailer {
  readonly start: Address;
  /** The array of each kind that it has. */
  readonly annotations: ReadonlyMap<string, Address>;
  /** An index into the pool, or 0. */
  readonly genericSignature: number;
}

export function methodTrailer(vm: Vm, { body }: JavaMethod): MethodTrailer {
  const end = body.address + WORD * body.number('_constMethod_size');
  const kinds = ANNOTATIONS.filter((part) => hasPart(vm, body, part));
  const annotations = new Map(kinds.map((part, index) => [part, vm.memory.word(end - WORD * (index + 1))]));
  const start = end - WORD * kinds.length;
  if (!hasPart(vm, body, 'generic_signature')) return { start, annotations, genericSignature: 0 };
  return { start: start - U2, annotations, genericSignature: vm.memory.u16(start - U2) };
}

/** The entries of one of a method's tables. None if it lacks the table. */
export function methodTable(vm: Vm, method: JavaMethod, wanted: keyof typeof TABLES): VMObject[] {
  const { body } = method;
  if (!hasPart(vm, body, wanted)) return [];
  let end = methodTrailer(vm, method).start;
  for (const [part, type] of Object.entries(TABLES)) {
    if (!hasPart(vm, body, part)) continue;
    const length = vm.memory.u16(end - U2);
    const { size } = vm.types.type(type);
    const start = end - U2 - size * length;
    if (part === wanted) return Array.from({ length }, (_, index) => vm.object(type, start + size * index));
    end = start;
  }
  return [];
}
