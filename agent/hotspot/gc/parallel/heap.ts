// The spaces of the Parallel collector. See HotSpot's gc/parallel/parallelScavengeHeap.hpp.

import type { Address } from '../../../base/address.js';
import type { Vm } from '../../../typedb/vm.js';
import { flagIsOn } from '../../runtime/flags/flags.js';
import { contiguousSpace, youngSpaces } from '../contiguous.js';
import type { HeapModel } from '../heap-model.js';
import { committedRange } from '../layout.js';
import { numaParts } from './layout.js';

export function parallelHeap(vm: Vm, address: Address): HeapModel {
  const heap = vm.object('ParallelScavengeHeap', address);
  const young = heap.follow('_young_gen');
  const old = heap.follow('_old_gen');
  const [eden, ...survivors] = youngSpaces(young);
  // Each node allocates in a part of its own, which leaves gaps below eden's top.
  const edens = flagIsOn(vm, 'UseNUMA')
    ? numaParts(vm, young.follow('_eden_space')).map(({ node, space }) => ({
        ...contiguousSpace('eden', 'young', space),
        name: `eden of node ${node}`,
      }))
    : [eden];
  return {
    spaces: [...edens, ...survivors, contiguousSpace('old', 'old', old.follow('_object_space'))],
    generations: Object.entries({ young, old }).map(([name, generation]) => ({
      name,
      ...committedRange(generation.follow('_virtual_space')),
    })),
  };
}
