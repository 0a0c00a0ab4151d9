// Works out which pages of the Java heap were resident. Where an image lacks the kernel's figures, the heap's own
// bookkeeping tells that better than which pages are zero.

import { contains, type Range, rangeAt, sizeOf } from '../../base/address.js';
import { mergeRanges, subtract } from '../../base/ranges.js';
import type { Task } from '../../base/task.js';
import { heapOf } from '../../hotspot/gc/heap.js';
import { usedBytes } from '../../hotspot/gc/heap-model.js';
import { zgcViews } from '../../hotspot/gc/zgc/layout.js';
import { collectorOf } from '../../hotspot/runtime/layout.js';
import { tlabGaps } from '../../hotspot/threads/tlab/tlab-gaps.js';
import type { Mapping } from '../../process/residence.js';
import type { Vm } from '../../typedb/vm.js';

/** Where objects have been allocated. The VM cleared each, so their pages were resident even if they hold only zeros. */
export function allocatedRanges(vm: Vm, task: Task): Range[] {
  // ZGC has the kernel allocate all of a page before it uses any, so whole pages count.
  if (collectorOf(vm).name === 'ZGC') return mergeRanges(heapOf(vm).spaces);
  // A space with a free list always looks used to its end. That tells nothing, so it is left out.
  const spaces = heapOf(vm).spaces.filter(({ freeList }) => !freeList);
  const used = mergeRanges(spaces.map((space) => ({ start: space.start, end: space.start + usedBytes(space) })));
  return subtract(used, mergeRanges(tlabGaps(vm, task)));
}

/**
 * Single-generation ZGC maps its heap three times, and the kernel counts a page in each view that has touched it. To count
 * it once, this gives the view in use the largest of the three figures, and treats the other two as reserved only. `snapshot`
 * records for each view what all three have touched.
 */
export function withHeapOnce(vm: Vm, mappings: readonly Mapping[]): readonly Mapping[] {
  const { name, generational } = collectorOf(vm);
  if (name !== 'ZGC' || generational) return mappings;
  const { good, others } = zgcViews(vm);
  return mappings.map((mapping) => {
    const { start, resident } = mapping;
    if (rangeAt(others, start))
      return { ...mapping, isCommitted: false, resident: resident === undefined ? undefined : 0 };
    if (resident === undefined || !contains(good, start)) return mapping;
    const twins = others.map((view) => rangeAt(mappings, view.start + start - good.start)?.resident ?? 0);
    return { ...mapping, resident: Math.min(sizeOf(mapping), Math.max(resident, ...twins)) };
  });
}
