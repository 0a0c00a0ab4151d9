import type { Address } from '../../../base/address.js';
import { optionalField } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';
import { resolver } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import type { ObjectReader } from '../../oops/object-reader.js';
import { constantPoolName } from '../layout.js';

/** The bit of a ConstMethod's flags that says that a line table follows its bytecodes. */
const lineTableBit = resolver((vm): number =>
  vm.types.constant(['ConstMethodFlags::_misc_has_linenumber_table', 'ConstMethod::_has_linenumber_table']),
);

export const hasLineTable = (vm: Vm, constMethod: VMObject): boolean =>
  (constMethod.number(['_flags', '_flags._flags']) & lineTableBit(vm)) !== 0;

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
