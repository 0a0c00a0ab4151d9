// Reads the heap of whichever collector the JVM ran.

import { type Address, byStart, formatRange, WORD } from '../../base/address.js';
import { bounded, ImageError } from '../../base/errors.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import { type Collector, type CollectorName, collectorOf } from '../runtime/layout.js';
import { cmsHeap } from './cms/heap.js';
import { epsilonHeap } from './epsilon/heap.js';
import { g1Heap } from './g1/heap.js';
import { g1FullGcMarksInBitmap } from './g1/layout.js';
import type { HeapModel, Space } from './heap-model.js';
import { collectedHeap, pauseFlagAddress } from './layout.js';
import { parallelHeap } from './parallel/heap.js';
import { type Pause, pauseOf } from './pause/pause.js';
import { serialHeap } from './serial/heap.js';
import { shenandoahHeap } from './shenandoah/heap.js';
import { zgcHeap } from './zgc/heap.js';

export interface Heap extends HeapModel {
  readonly collector: Collector;
  readonly collections: number;
  /** What the collector was doing, if it was in a pause or was moving objects. */
  readonly collecting: string | undefined;
  /** Set in a pause of a collector that moves objects only in pauses. */
  readonly pause?: Pause;
}

const MODELS: Record<CollectorName, (vm: Vm, heap: Address, inPause: boolean) => HeapModel> = {
  Serial: serialHeap,
  Parallel: parallelHeap,
  CMS: cmsHeap,
  G1: g1Heap,
  Epsilon: epsilonHeap,
  Shenandoah: shenandoahHeap,
  ZGC: zgcHeap,
};

/**
 * While Parallel compacts, objects may lie above a space's top, which it sets only at the end. So the whole space counts as
 * used.
 */
function duringPause(space: Space, { stage, records }: Pause, { name }: Collector): Space {
  const mayPassTop = name === 'Parallel' && records !== 'mark words' && (stage === 'moving' || stage === 'settling');
  return mayPassTop ? { ...space, top: space.end, used: space.top - space.start } : space;
}

function describePause({ name }: Collector, pause: Pause | undefined): string {
  const phase = pause?.phase ? `, at "${pause.phase}" of a full collection` : '';
  return `${name} was in a collection pause${phase}`;
}

/** The Java heap. Its spaces are sorted by address. */
export const heapOf = resolver((vm): Heap => {
  const collector = collectorOf(vm);
  const heap = collectedHeap(vm);
  const inPause = vm.memory.u8(pauseFlagAddress(vm)) !== 0;
  const model = MODELS[collector.name](vm, heap.address, inPause);
  const hasBitmap = collector.name === 'G1' && g1FullGcMarksInBitmap(vm);
  const pause =
    inPause && !model.mustBeTraced ? pauseOf(vm, [heap.address, model.youngGeneration ?? 0], hasBitmap) : undefined;
  const spaces = model.spaces.map((space) => (pause ? duringPause(space, pause, collector) : space)).sort(byStart);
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
    pause,
    // In a pause the heap has holes, and objects in two places.
    mustBeTraced: model.mustBeTraced || pause !== undefined,
    collections: heap.number('_total_collections'),
    collecting: inPause ? describePause(collector, pause) : model.concurrentPhase,
  };
});
