// The one space of Epsilon, the collector that never collects. See HotSpot's gc/epsilon/epsilonHeap.hpp.

import type { Address } from '../../../base/address.js';
import type { Vm } from '../../../typedb/vm.js';
import { contiguousSpace } from '../contiguous.js';
import type { HeapModel } from '../heap-model.js';

export function epsilonHeap(vm: Vm, address: Address): HeapModel {
  return { spaces: [contiguousSpace('heap', 'none', vm.object('EpsilonHeap', address).follow('_space'))] };
}
