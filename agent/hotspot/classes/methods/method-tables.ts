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

/** The entries of one of a method's tables. None if it lacks the table. */
export function methodTable(vm: Vm, { body }: JavaMethod, wanted: keyof typeof TABLES): VMObject[] {
  if (!hasPart(vm, body, wanted)) return [];
  let end: Address = body.address + WORD * body.number('_constMethod_size');
  end -= WORD * ANNOTATIONS.filter((part) => hasPart(vm, body, part)).length;
  if (hasPart(vm, body, 'generic_signature')) end -= U2;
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
