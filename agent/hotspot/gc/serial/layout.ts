// Where each JDK release keeps the young and old generations of Serial and CMS.

import type { Address } from '../../../base/address.js';
import { WORD } from '../../../base/address.js';
import { optionalField } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';

/** The generations of the heap that Serial and CMS share. 8 keeps them in an array. */
export function generationAddresses(vm: Vm, address: Address): { young: Address; old: Address } {
  const heap = vm.object(['GenCollectedHeap', 'SerialHeap'], address);
  if (optionalField(vm, heap.type, '_young_gen', { since: 11 }))
    return { young: heap.pointer('_young_gen'), old: heap.pointer('_old_gen') };
  const array = heap.addressOf('_gens');
  return { young: vm.memory.word(array), old: vm.memory.word(array + WORD) };
}
