import type { Address } from '../../memory/address.js';
import type { Vm } from '../../typedb/vm.js';
import { committedRange, contiguousSpace, youngSpaces } from './contiguous.js';
import type { HeapModel } from './heap-model.js';

export function parallelHeap(vm: Vm, address: Address): HeapModel {
  const heap = vm.object('ParallelScavengeHeap', address);
  const [young, old] = [heap.follow('_young_gen'), heap.follow('_old_gen')];
  return {
    spaces: [...youngSpaces(young), contiguousSpace('old', 'old', old.follow('_object_space'))],
    generations: Object.entries({ young, old }).map(([name, generation]) => ({
      name,
      ...committedRange(generation.follow('_virtual_space')),
    })),
  };
}
