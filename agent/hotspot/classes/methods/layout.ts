// Where each release keeps the details of a method. See oops/constMethod.hpp and oops/methodData.hpp.

import type { Address } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import type { ObjectReader } from '../../../java/object-reader.js';
import { optionalConstant, optionalField } from '../../../typedb/layout.js';
import { resolver, type Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { numericFlag } from '../../runtime/flags/flags.js';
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

/**
 * The flag of an overpass, a method that the VM generates for default methods. It is not exported, but lies between two
 * flags that are.
 */
const IS_OVERPASS = 0x40;

export const isOverpass = (constMethod: VMObject): boolean =>
  (constMethod.number(['_flags', '_flags._flags']) & IS_OVERPASS) !== 0;

/** An InvocationCounter keeps flags below its count: three until 15, and then one. */
export const countShift = (vm: Vm): number =>
  optionalConstant(vm, 'InvocationCounter::count_shift', { since: 11 }) ?? 3;

/** In a MethodData the two counters are followed by their starting values, a count of traps and their two masks. */
const MASKS_AFTER_COUNTERS = 20;
/** Through 8 it has no masks, and an int lies between the counters and the last exported field. */
const JDK8_COUNTERS_AFTER_ARGUMENTS = 12;

/** The address of a MethodData's unexported counter of calls, which that of loops follows. */
export function profileCounters(vm: Vm, data: Address): Address {
  if (!optionalField(vm, 'MethodCounters', '_invoke_mask', { since: 11 }))
    return data + vm.types.offset('MethodData', '_arg_returned') + JDK8_COUNTERS_AFTER_ARGUMENTS;
  const exported = optionalField(vm, 'MethodData', '_invoke_mask', { since: 11, until: 26 });
  if (exported) return data + exported.offset - MASKS_AFTER_COUNTERS;
  // Two flags decide the masks.
  const maskOf = (kind: string): number => (2 ** numericFlag(vm, `Tier0${kind}NotifyFreqLog`) - 1) << countShift(vm);
  const masks = Buffer.from(Int32Array.of(maskOf('Invoke'), maskOf('Backedge')).buffer);
  const offset = vm.memory.bytes(data, vm.types.type('MethodData').size).lastIndexOf(masks);
  if (offset < MASKS_AFTER_COUNTERS)
    throw new ImageError('unsupported', "a profile's counters were not found in this build", data);
  return data + offset - MASKS_AFTER_COUNTERS;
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
