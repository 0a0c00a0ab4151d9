import { type Address, rangeAt, WORD } from '../../../base/address.js';
import { bounded, ImageError } from '../../../base/errors.js';
import type { Vm } from '../../../typedb/vm.js';
import { collectorOf } from '../../runtime/layout.js';
import { forwardeeOf, isForwarded } from '../forwarding/layout.js';
import type { HeapModel, Space } from '../heap-model.js';

const GENERATIONS = ['none', 'young', 'old'] as const;

/** The bits of the collector's state that marking the old generation alone sets. */
const OLD_MARKING = 0x42;

/** Each thread has a copy of the collector's state, in the first byte of its unexported GC data. */
function isInYoungCycle(vm: Vm): boolean {
  const thread = vm.memory.word(vm.statics('ThreadsSMRSupport').follow('_java_thread_list').pointer('_threads'));
  const state = vm.memory.u8(thread + vm.types.type('ThreadShadow').size + 3 * WORD);
  return state !== 0 && state !== OLD_MARKING;
}

export function shenandoahHeap(vm: Vm, address: Address): HeapModel {
  const { memory, types } = vm;
  const heap = vm.object('ShenandoahHeap', address);
  const prefix = 'ShenandoahHeapRegion::_';
  const stateNames = new Map(
    [...types.intConstants]
      .filter(([name]) => name.startsWith(prefix))
      .map(([name, value]) => [value, name.slice(prefix.length)]),
  );
  // The byte array that gives each region's generation is not exported. Its pointer follows that of the regions.
  const affiliations = collectorOf(vm).generational ? memory.word(heap.addressOf('_regions') + WORD) : undefined;
  const collectionSet: Space[] = [];
  const spaces = Array.from({ length: bounded(heap.number('_num_regions'), 'heap regions') }, (_, index): Space => {
    const region = vm.object('ShenandoahHeapRegion', memory.word(heap.pointer('_regions') + WORD * index));
    const state = stateNames.get(memory.i32(region.addressOf('_state'))) ?? 'unknown';
    const isFree = /^(empty|trash)/.test(state);
    const generation = affiliations === undefined || isFree ? 'none' : GENERATIONS[memory.u8(affiliations + index)];
    if (generation === undefined)
      throw new ImageError('corrupt', `region ${index} belongs to no known generation`, region.address);
    const humongous = state.endsWith('humongous_start')
      ? 'start'
      : state === 'humongous_cont'
        ? 'continued'
        : undefined;
    const use = humongous ? 'humongous' : 'regular';
    const role = isFree ? 'free' : generation === 'none' ? use : humongous ? `${generation} humongous` : generation;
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
    if (state.endsWith('cset')) collectionSet.push(space);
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
