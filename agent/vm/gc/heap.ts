import { bounded, ImageError } from '../../formats/errors.js';
import { type Collector, type CollectorName, collectorOf } from '../../layout/release.js';
import { type Address, byStart, formatRange, WORD } from '../../memory/address.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import { cmsHeap } from './cms.js';
import { epsilonHeap } from './epsilon.js';
import { g1Heap } from './g1.js';
import type { HeapModel } from './heap-model.js';
import { parallelHeap } from './parallel.js';
import { serialHeap } from './serial.js';
import { shenandoahHeap } from './shenandoah.js';
import { zgcHeap } from './zgc.js';

export interface Heap extends HeapModel {
  readonly collector: Collector;
  readonly collections: number;
  /** What the collector was doing, if it was in a pause or was moving objects. */
  readonly collecting: string | undefined;
}

const MODELS: Record<CollectorName, (vm: Vm, heap: Address) => HeapModel> = {
  Serial: serialHeap,
  Parallel: parallelHeap,
  CMS: cmsHeap,
  G1: g1Heap,
  Epsilon: epsilonHeap,
  Shenandoah: shenandoahHeap,
  ZGC: zgcHeap,
};

/** The address of the byte that is set during a collection pause. */
export function pauseFlagAddress(vm: Vm): Address {
  const heap = vm.statics('Universe').follow('_collectedHeap');
  if (heap.address === 0)
    throw new ImageError('unsupported', 'the JVM had not yet made its heap; "coldspot flags" shows how it was started');
  return heap.addressOf(['_is_stw_gc_active', '_is_gc_active']);
}

/** The Java heap. Its spaces are sorted by address. */
export const heapOf = resolver((vm): Heap => {
  const collector = collectorOf(vm);
  const heap = vm.statics('Universe').follow('_collectedHeap');
  const inPause = vm.memory.u8(pauseFlagAddress(vm)) !== 0;
  const model = MODELS[collector.name](vm, heap.address);
  const spaces = [...model.spaces].sort(byStart);
  spaces.forEach((space, index) => {
    const { start, top, end } = space;
    if (start > top || top > end || start < (spaces[index - 1]?.end ?? 1) || start % WORD !== 0 || top % WORD !== 0) {
      throw new ImageError('corrupt', `the space ${space.name} has the impossible bounds ${formatRange(space)}`);
    }
    bounded(end - spaces[0].start, 'heap bytes');
  });

  return {
    ...model,
    spaces,
    collector,
    collections: heap.number('_total_collections'),
    collecting: inPause ? `${collector.name} was in a collection pause` : model.concurrentPhase,
  };
});
