// Reads the values of the JVM's -XX flags. See HotSpot's runtime/flags/jvmFlag.hpp.

import type { Address } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import type { Vm } from '../../../typedb/vm.js';
import { FLAG_TYPE, flagEntries, flagTypes, ORIGIN_MASK, ORIGINS } from './layout.js';

export type FlagValue = boolean | number | bigint | string | null;

export interface Flag {
  readonly name: string;
  readonly type: string;
  readonly value: FlagValue;
  readonly origin: string;
}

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

export function flagValue(vm: Vm, name: string): FlagValue {
  const flag = readFlag(vm, name);
  if (!flag) throw new ImageError('unsupported', `this JVM has no flag ${name}; coldspot does not know this build`);
  return flag.value;
}

/** For a flag that every release has. */
export const flagIsOn = (vm: Vm, name: string): boolean => flagValue(vm, name) === true;

export const numericFlag = (vm: Vm, name: string): number => Number(flagValue(vm, name));
