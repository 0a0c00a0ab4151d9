import { type Address, WORD } from '../../../base/address.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { committedRange, contiguousSpace, youngSpaces } from '../contiguous.js';
import type { HeapModel, Space } from '../heap-model.js';

/** The two-generation heap that Serial and CMS share. */
export function generationalHeap(
  vm: Vm,
  address: Address,
  oldType: string,
  oldSpace: (old: VMObject) => Space,
): HeapModel {
  const heap = vm.object(['GenCollectedHeap', 'SerialHeap'], address);
  // 8 keeps its generations in an array.
  const [young, old] = ['_young_gen', '_old_gen'].map((field, index) =>
    vm.object(
      index === 0 ? 'DefNewGeneration' : oldType,
      heap.has(field) ? heap.pointer(field) : vm.memory.word(heap.addressOf('_gens') + WORD * index),
    ),
  );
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
