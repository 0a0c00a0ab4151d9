import type { Address } from '../../../base/address.js';
import { bounded } from '../../../base/errors.js';
import { resolver, type Vm } from '../../../typedb/vm.js';

export type FlagValue = boolean | number | bigint | string | null;

export interface Flag {
  readonly name: string;
  readonly type: string;
  readonly value: FlagValue;
  readonly origin: string;
}

/** A flag's type is a C string through 11, and later an index into this list, which is not exported. */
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

const flagEntries = resolver((vm): Map<string, Address> => {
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

export const flagNames = (vm: Vm): string[] => [...flagEntries(vm).keys()].sort();

export function readFlag(vm: Vm, name: string): Flag | undefined {
  const address = flagEntries(vm).get(name);
  if (address === undefined) return undefined;
  const entry = vm.object(FLAG_TYPE, address);
  const isNamed = vm.types.field(FLAG_TYPE, '_type').type?.endsWith('*');
  const type = (isNamed ? entry.cString('_type') : TYPES[entry.number('_type')]) ?? 'unknown';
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

export const flagIsOn = (vm: Vm, name: string): boolean => readFlag(vm, name)?.value === true;

export function numericFlag(vm: Vm, name: string): number | undefined {
  const value = readFlag(vm, name)?.value;
  return typeof value === 'number' ? value : undefined;
}
