import type { Address } from '../../../base/address.js';
import { optionalField } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';
import { resolver } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import type { ObjectReader } from '../../oops/object-reader.js';
import { constantPoolName } from '../layout.js';

/** The name of a method's source file. Its index moved from the class to the constant pool. */
export function sourceFileOf(vm: Vm, pool: VMObject, klass: VMObject): string | undefined {
  const isInPool = optionalField(vm, 'ConstantPool', '_source_file_name_index', { since: 17 }) !== undefined;
  const index = (isInPool ? pool : klass).number('_source_file_name_index');
  const names = isInPool ? pool.address : klass.pointer('_constants');
  return index === 0 ? undefined : constantPoolName(vm, names, index);
}

/** The module of a java.lang.Class, as in java.base@21.0.4. Undefined for an unnamed one, and before JEP 261. */
export function moduleOf(objects: ObjectReader, mirror: Address): string | undefined {
  const step = (from: Address, field: string): Address =>
    from !== 0 && objects.has(from, field) ? objects.reference(from, field) : 0;
  const follow = (object: Address, ...path: string[]): Address => path.reduce(step, object);
  const text = (string: Address): string => objects.string(string, Number.POSITIVE_INFINITY).text;
  const module = follow(mirror, 'module');
  const name = follow(module, 'name');
  if (name === 0) return undefined;
  const version =
    follow(module, 'descriptor', 'version', 'version') || follow(module, 'descriptor', 'rawVersionString');
  return version === 0 ? text(name) : `${text(name)}@${text(version)}`;
}

const flagBits = resolver(() => new Map<string, number>());

/** Whether a ConstMethod has one of its optional parts, such as `exception_table`. */
export function hasPart(vm: Vm, constMethod: VMObject, part: string): boolean {
  const bit =
    flagBits(vm).get(part) ?? vm.types.constant([`ConstMethodFlags::_misc_has_${part}`, `ConstMethod::_has_${part}`]);
  flagBits(vm).set(part, bit);
  return (constMethod.number(['_flags', '_flags._flags']) & bit) !== 0;
}

const repeated = (opcode: number, count: number): number[] => Array(count).fill(opcode);
const FIRST_REWRITTEN = 203;
/**
 * The standard opcode behind each of the interpreter's own, in the order of bytecodes.hpp: getfield, putfield, aload_0, iload,
 * invokevirtual, lookupswitch, ldc, ldc_w, return, invokevirtual, and the four that are kept from being rewritten.
 */
const REWRITTEN = [
  ...repeated(180, 8),
  ...repeated(181, 9),
  ...repeated(42, 4),
  ...repeated(21, 3),
  182,
  171,
  171,
  18,
  19,
  177,
  182,
  180,
  181,
  42,
  21,
];

/** Undefined for a breakpoint. Nothing exports these, so the caller checks that a whole method decodes. */
export const standardOpcode = (opcode: number): number | undefined =>
  opcode < FIRST_REWRITTEN - 1 ? opcode : REWRITTEN[opcode - FIRST_REWRITTEN];
