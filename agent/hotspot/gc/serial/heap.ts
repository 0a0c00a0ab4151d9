// The spaces of the Serial collector. See HotSpot's gc/serial/defNewGeneration.hpp and tenuredGeneration.hpp.

import type { Address } from '../../../base/address.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { contiguousSpace, youngSpaces } from '../contiguous.js';
import type { HeapModel, Space } from '../heap-model.js';
import { committedRange } from '../layout.js';
import { generationAddresses } from './layout.js';

/** The two-generation heap that Serial and CMS share. */
export function generationalHeap(
  vm: Vm,
  address: Address,
  oldType: string,
  oldSpace: (old: VMObject) => Space,
): HeapModel {
  const addresses = generationAddresses(vm, address);
  const young = vm.object('DefNewGeneration', addresses.young);
  const old = vm.object(oldType, addresses.old);
  return {
    spaces: [...youngSpaces(young), oldSpace(old)],
    youngGeneration: young.address,
    generations: Object.entries({ young, old }).map(([name, generation]) => ({
      name,
      ...committedRange(generation.struct('_virtual_space')),
    })),
  };
}

export function serialHeap(vm: Vm, address: Address): HeapModel {
  return generationalHeap(vm, address, 'TenuredGeneration', (old) =>
    contiguousSpace('old', 'old', old.follow('_the_space', 'ContiguousSpace')),
  );
}
