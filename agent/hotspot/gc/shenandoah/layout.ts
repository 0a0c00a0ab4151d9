// Finds the states and generations of Shenandoah's regions, and whether a young cycle was under way.

import type { Address } from '../../../base/address.js';
import { WORD } from '../../../base/address.js';
import { bounded, ImageError } from '../../../base/errors.js';
import { fact } from '../../../typedb/fact.js';
import { isAmong } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { collectorOf } from '../../runtime/layout.js';
import { shenandoahCardTable } from '../cards/layout.js';
import type { Space } from '../heap-model.js';
import { collectedHeap, hasHeap } from '../layout.js';

const STATE_PREFIX = 'ShenandoahHeapRegion::_';

export interface RegionState {
  readonly isFree?: boolean;
  readonly humongous?: Space['humongous'];
  readonly isInCollectionSet?: boolean;
}

/** By the names of ShenandoahHeapRegion::RegionState. */
const STATES: Readonly<Record<string, RegionState>> = {
  empty_uncommitted: { isFree: true },
  empty_committed: { isFree: true },
  trash: { isFree: true },
  regular: {},
  pinned: {},
  humongous_start: { humongous: 'start' },
  pinned_humongous_start: { humongous: 'start' },
  humongous_cont: { humongous: 'continued' },
  cset: { isInCollectionSet: true },
  pinned_cset: { isInCollectionSet: true },
};

/** Gives the state of a ShenandoahHeapRegion. */
export const shenandoahStates = fact<(region: VMObject) => RegionState>({
  name: "Shenandoah's region states",
  appliesTo: (vm) => collectorOf(vm).name === 'Shenandoah',
  source: 'exported',
  read(vm) {
    const byValue = new Map(
      Object.entries(STATES).map(([name, state]) => [vm.types.constant(STATE_PREFIX + name), state]),
    );
    return (region) => {
      const value = vm.memory.i32(region.addressOf('_state'));
      const state = byValue.get(value);
      if (!state) throw new ImageError('corrupt', `a region has the unknown state ${value}`, region.address);
      return state;
    };
  },
});

const isGenerational = (vm: Vm): boolean =>
  collectorOf(vm).name === 'Shenandoah' && collectorOf(vm).generational && hasHeap(vm);

/** ShenandoahAffiliation. */
const AFFILIATIONS = ['none', 'young', 'old'] as const;

/** The generation of each region, from ShenandoahHeap::_affiliations, whose pointer follows that of the regions. */
export const shenandoahAffiliations = fact<readonly Space['generation'][]>({
  name: "Shenandoah's generations",
  appliesTo: isGenerational,
  source: 'assumed',
  check: 'the array after the regions has a generation for each',
  read(vm) {
    const heap = collectedHeap(vm, 'ShenandoahHeap');
    const array = vm.memory.word(heap.addressOf('_regions') + WORD);
    const bytes = vm.memory.bytes(array, bounded(heap.number('_num_regions'), 'heap regions'));
    return Array.from(bytes, (value) => AFFILIATIONS[value]);
  },
  holds: (_, generations) => generations.every((generation) => generation !== undefined),
});

/** The bits of the collector's state that marking the old generation alone sets: MARKING and OLD_MARKING. */
const OLD_MARKING = 0x42;
/** Thread::_gc_data follows ThreadShadow and three words of the thread's own. */
const GC_DATA_AFTER_SHADOW = 3 * WORD;

const CARD_TABLE_IN_GC_DATA = 4 * WORD;
/** ShenandoahCardTable's own words are its read and write maps, and then their bases. */
const BASES_IN_CARD_TABLE = [2, 3];

/** The first Java thread's ShenandoahThreadLocalData, which is not exported. */
export const shenandoahThreadData = fact<Address>({
  name: "Shenandoah's state",
  appliesTo: isGenerational,
  source: 'assumed',
  check: "a thread's copy of it is followed by the base of the card table",
  read(vm) {
    const thread = vm.memory.word(vm.statics('ThreadsSMRSupport').follow('_java_thread_list').pointer('_threads'));
    return thread + vm.types.type('ThreadShadow').size + GC_DATA_AFTER_SHADOW;
  },
  holds(vm, data) {
    // 24 swaps no tables, and has the thread's buffer for evacuation there.
    if (isAmong(vm, { until: 24 })) return vm.image.mayBeMalloced(vm.memory.word(data + CARD_TABLE_IN_GC_DATA));
    // A cycle starts by swapping the two tables, and only then tells each thread.
    const own = vm.types.type('CardTable').size;
    const bases = BASES_IN_CARD_TABLE.map((word) =>
      vm.memory.word(shenandoahCardTable(vm).address + own + WORD * word),
    );
    return bases.includes(vm.memory.word(data + CARD_TABLE_IN_GC_DATA));
  },
});

/** Each thread has a copy of the collector's state, in the first byte of that. */
export function isInYoungCycle(vm: Vm): boolean {
  const state = vm.memory.u8(shenandoahThreadData(vm));
  return state !== 0 && state !== OLD_MARKING;
}
