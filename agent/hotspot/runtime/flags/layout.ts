import type { Address } from '../../../base/address.js';
import { bounded, ImageError } from '../../../base/errors.js';
import { fact } from '../../../typedb/fact.js';
import type { Releases } from '../../../typedb/layout.js';
import { agreesWithConstants, isAmong } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';
import { constantResolver } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';

export type FlagValue = boolean | number | bigint | string | null;

export interface Flag {
  readonly name: string;
  readonly type: string;
  readonly value: FlagValue;
  readonly origin: string;
}

/** JVMFlag::FlagType, which is not exported. */
const TYPES = ['bool', 'int', 'uint', 'intx', 'uintx', 'uint64_t', 'size_t', 'double', 'ccstr', 'ccstrlist'];
const ORIGINS = [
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
const ORIGIN_MASK = 0xf;
const FLAG_TYPE = ['JVMFlag', 'Flag'];

const flagEntries = constantResolver((vm): Map<string, Address> => {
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

export const flagNames = (vm: Vm): string[] => [...flagEntries(vm).keys()].sort();

export function readFlag(vm: Vm, name: string): Flag | undefined {
  const address = flagEntries(vm).get(name);
  if (address === undefined) return undefined;
  const entry = vm.object(FLAG_TYPE, address);
  const type = flagTypes(vm)(entry) ?? 'unknown';
  const origin = ORIGINS[vm.memory.u32(entry.addressOf('_flags')) & ORIGIN_MASK] ?? 'unknown';
  return { name, type, value: readValue(vm, type, entry.pointer('_addr')), origin };
}

function readValue({ memory }: Vm, type: string, address: Address): FlagValue {
  if (type === 'bool') return memory.u8(address) !== 0;
  if (type === 'int') return memory.i32(address);
  if (type === 'uint') return memory.u32(address);
  if (type === 'double') return memory.f64(address);
  if (type.startsWith('ccstr')) return memory.cStringAt(address);
  const value = type === 'intx' ? memory.i64(address) : memory.u64(address);
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function flagValue(vm: Vm, name: string): FlagValue {
  const flag = readFlag(vm, name);
  if (!flag) throw new ImageError('unsupported', `this JVM has no flag ${name}; coldspot does not know this build`);
  return flag.value;
}

/** For a flag that every release has. */
export const flagIsOn = (vm: Vm, name: string): boolean => flagValue(vm, name) === true;

export const numericFlag = (vm: Vm, name: string): number => Number(flagValue(vm, name));

/** For one that only some have. See `optionalField`. */
export const optionalFlag = (vm: Vm, name: string, releases: Releases): FlagValue | undefined =>
  isAmong(vm, releases) ? flagValue(vm, name) : readFlag(vm, name)?.value;
