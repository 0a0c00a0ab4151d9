// The layout of the JVM's table of flags. See runtime/flags/jvmFlag.hpp.

import type { Address } from '../../../base/address.js';
import { bounded } from '../../../base/errors.js';
import { fact } from '../../../typedb/fact.js';
import { agreesWithConstants } from '../../../typedb/layout.js';
import { constantResolver, type Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';

/** JVMFlag::FlagType, which is not exported. */
const TYPES = ['bool', 'int', 'uint', 'intx', 'uintx', 'uint64_t', 'size_t', 'double', 'ccstr', 'ccstrlist'];
export const ORIGINS = [
  'default',
  'command line',
  'environment',
  'config file',
  'management',
  'ergonomic',
  'attach',
  'internal',
  'jimage',
];
export const ORIGIN_MASK = 0xf;
export const FLAG_TYPE = ['JVMFlag', 'Flag'];

export const flagEntries = constantResolver((vm): Map<string, Address> => {
  const table = vm.statics(FLAG_TYPE);
  const stride = vm.types.type(FLAG_TYPE).size;
  const [nameOffset, valueOffset] = ['_name', '_addr'].map((field) => vm.types.offset(FLAG_TYPE, field));
  const count = bounded(table.number('numFlags'), 'type database entries');
  const entries = new Map<string, Address>();
  for (let index = 0, entry = table.pointer('flags'); index < count; index++, entry += stride) {
    const name = vm.memory.cStringAt(entry + nameOffset);
    // Flags that only debug builds have are listed, without storage.
    if (name !== null && vm.memory.word(entry + valueOffset) !== 0) entries.set(name, entry);
  }
  return entries;
});

/** Flags whose types have never changed, spread over the list. */
const KNOWN_TYPES = { UseTLAB: 'bool', ParallelGCThreads: 'uint', MaxHeapSize: 'size_t', ErrorFile: 'ccstr' };

/** Gives the name of a flag's type. It is a C string through 15, and later an index. */
export const flagTypes = fact<(entry: VMObject) => string | null | undefined>({
  name: 'flag types',
  source: 'assumed',
  check: 'well-known flags have their usual types, and origins their exported numbers',
  read: (vm) => (hasNamedTypes(vm) ? (entry) => entry.cString('_type') : (entry) => TYPES[entry.number('_type')]),
  holds(vm, typeOf) {
    const hasType = ([name, type]: [string, string]): boolean => {
      const address = flagEntries(vm).get(name);
      return address === undefined || typeOf(vm.object(FLAG_TYPE, address)) === type;
    };
    const origins = {
      'JVMFlag::VALUE_ORIGIN_MASK': ORIGIN_MASK,
      'JVMFlagOrigin::COMMAND_LINE': ORIGINS.indexOf('command line'),
      'JVMFlagOrigin::ERGONOMIC': ORIGINS.indexOf('ergonomic'),
      'JVMFlagOrigin::JIMAGE_RESOURCE': ORIGINS.indexOf('jimage'),
    };
    return hasNamedTypes(vm) || (Object.entries(KNOWN_TYPES).every(hasType) && agreesWithConstants(vm, origins));
  },
});

const hasNamedTypes = (vm: Vm): boolean => vm.types.field(FLAG_TYPE, '_type').type?.endsWith('*') === true;
