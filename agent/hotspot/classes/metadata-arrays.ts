// Reads Array<T>, the length-prefixed array in which HotSpot keeps class metadata. See oops/array.hpp.

import type { Address } from '../../base/address.js';
import { WORD } from '../../base/address.js';
import { bounded } from '../../base/errors.js';
import type { Vm } from '../../typedb/vm.js';

/** The elements of a metaspace Array<T>, which follow its length. None for a null pointer. */
export function arrayElements({ memory }: Vm, array: Address, size: number): Address[] {
  const length = array === 0 ? 0 : bounded(memory.i32(array), 'members of one class');
  const data = array + (size < WORD ? 4 : WORD);
  return Array.from({ length }, (_, index) => data + size * index);
}

export const shortsOf = (vm: Vm, array: Address): number[] =>
  arrayElements(vm, array, 2).map((at) => vm.memory.u16(at));
export const pointersOf = (vm: Vm, array: Address): Address[] =>
  arrayElements(vm, array, WORD).map((at) => vm.memory.word(at));

/** An Array<u1>, in which the VM keeps the body of an attribute as it came. */
export const bytesOf = ({ memory }: Vm, array: Address): Buffer | undefined =>
  array === 0 ? undefined : memory.bytes(array + 4, memory.i32(array));
