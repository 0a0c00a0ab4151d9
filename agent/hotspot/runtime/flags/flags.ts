// Reads the values of the JVM's -XX flags. See HotSpot's runtime/flags/jvmFlag.hpp.

import type { Address } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import { orRedacted } from '../../../base/redaction.js';
import type { AddressSpace } from '../../../process/address-space.js';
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
  return { name, type, value: readValue(vm, name, type, entry.pointer('_addr')), origin };
}

/** The flags whose text is one of a few words of the VM's own. */
const NAMES_A_MODE = /(Mode|Heuristics|^NativeMemoryTracking)$/;

function readValue({ memory }: Vm, name: string, type: string, address: Address): FlagValue {
  if (type === 'bool') return memory.u8(address) !== 0;
  if (type === 'int') return memory.i32(address);
  if (type === 'uint') return memory.u32(address);
  if (type === 'double') return memory.f64(address);
  if (type.startsWith('ccstr'))
    return NAMES_A_MODE.test(name) ? memory.cStringAt(address) : contentUnlessEmpty(memory, address);
  const value = type === 'intx' ? memory.i64(address) : memory.u64(address);
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

/** Redaction keeps that a flag is unset, which some flags show by an empty string. */
function contentUnlessEmpty(memory: AddressSpace, pointer: Address): string | null {
  const isEmpty = memory.word(pointer) !== 0 && orRedacted(() => memory.u8(memory.word(pointer))) === 0;
  return isEmpty ? '' : memory.contentStringAt(pointer);
}

export function flagValue(vm: Vm, name: string): FlagValue {
  const flag = readFlag(vm, name);
  if (!flag) throw new ImageError('unsupported', `this JVM has no flag ${name}; coldspot does not know this build`);
  return flag.value;
}

/** For a flag that every release has. */
export const flagIsOn = (vm: Vm, name: string): boolean => flagValue(vm, name) === true;

export const numericFlag = (vm: Vm, name: string): number => Number(flagValue(vm, name));
