// Describes Shenandoah's regions as spaces of the heap. See HotSpot's gc/shenandoah/shenandoahHeapRegion.hpp.

import { type Address, rangeAt, WORD } from '../../../base/address.js';
import { bounded } from '../../../base/errors.js';
import type { Vm } from '../../../typedb/vm.js';
import { collectorOf } from '../../runtime/layout.js';
import { forwardeeOf, isForwarded } from '../forwarding/layout.js';
import type { HeapModel, Space } from '../heap-model.js';
import type { RegionState } from './layout.js';
import { isInYoungCycle, shenandoahAffiliations, shenandoahStates } from './layout.js';

function roleOf({ isFree, humongous }: RegionState, generation: Space['generation']): string {
  if (isFree) return 'free';
  if (generation === 'none') return humongous ? 'humongous' : 'regular';
  return humongous ? `${generation} humongous` : generation;
}

export function shenandoahHeap(vm: Vm, address: Address): HeapModel {
  const { memory } = vm;
  const heap = vm.object('ShenandoahHeap', address);
  const stateOf = shenandoahStates(vm);
  const affiliations = collectorOf(vm).generational ? shenandoahAffiliations(vm) : undefined;
  const collectionSet: Space[] = [];
  const spaces = Array.from({ length: bounded(heap.number('_num_regions'), 'heap regions') }, (_, index): Space => {
    const region = vm.object('ShenandoahHeapRegion', memory.word(heap.pointer('_regions') + WORD * index));
    const state = stateOf(region);
    const { isFree, humongous } = state;
    const generation = affiliations === undefined || isFree ? 'none' : affiliations[index];
    const role = roleOf(state, generation);
    const start = region.pointer('_bottom');
    const space: Space = {
      name: `${role} #${index}`,
      role,
      generation,
      humongous,
      start,
      top: isFree ? start : region.pointer('_top'),
      end: region.pointer('_end'),
    };
    if (state.isInCollectionSet) collectionSet.push(space);
    return space;
  });
  if (collectionSet.length === 0)
    return { spaces, mustBeTraced: true, cardsAreInUse: affiliations !== undefined && isInYoungCycle(vm) };
  const forward = (object: Address): Address => {
    if (!rangeAt(collectionSet, object) || !isForwarded(vm, object)) return object;
    return forwardeeOf(vm, object) || object;
  };
  return { spaces, mustBeTraced: true, forward, concurrentPhase: 'Shenandoah was evacuating' };
}
