// Works out which ranges of the heap can be parsed, by leaving out each space's unused end, the threads' allocation buffers
// and free chunks.

import { byStart, firstEndingAfter } from '../../../base/address.js';
import type { AddressSet } from '../../../base/address-set.js';
import { partialResolver, resolver } from '../../../typedb/vm.js';
import { heapOf } from '../../gc/heap.js';
import { tlabGaps, type UnusedRange } from '../../threads/tlab/tlab-gaps.js';
import { certainAllocationResults } from './collect-for-allocation.js';
import { tracedObjects } from './trace.js';
import type { WalkRange } from './walk-range.js';

/** In a helper thread, the objects that the main thread's trace has found, so that the helper need not trace again. */
export const tracedElsewhere = resolver((): { found?: AddressSet } => ({}));

export const walkRanges = partialResolver((vm, task): WalkRange[] => {
  const { spaces, mustBeTraced } = heapOf(vm);
  const traced = mustBeTraced ? (tracedElsewhere(vm).found ?? tracedObjects(vm, task).found) : undefined;
  const freeChunks = spaces.flatMap(({ freeList }) => freeList?.gaps ?? []);
  const gaps: UnusedRange[] = (
    traced ? [] : [...tlabGaps(vm, task), ...certainAllocationResults(vm, task), ...freeChunks]
  )
    .filter(({ start, end }) => start < end && start % 8 === 0 && end % 8 === 0)
    .sort(byStart);
  const ranges: WalkRange[] = [];
  spaces.forEach((space, index) => {
    if (space.humongous === 'continued' || space.top === space.start) return;
    let end = space.top;
    for (let next = index + 1; space.humongous && spaces[next]?.humongous === 'continued'; next++)
      end = spaces[next].top;
    const marked = traced
      ? { liveness: traced, end }
      : task.attempt("the collector's liveness data", () => space.marked?.());
    const common = { space, liveness: marked?.liveness, markedEnd: marked?.end ?? 0 };
    let start = space.start;
    for (let next = firstEndingAfter(gaps, start); next < gaps.length && gaps[next].start < end; next++) {
      const gap = gaps[next];
      if (gap.start > start)
        ranges.push({ ...common, start, end: gap.start, endsInFlight: gap.isInFlight, clearingFrom: gap.clearingFrom });
      start = Math.max(start, gap.end);
    }
    if (start < end) ranges.push({ ...common, start, end });
  });
  return ranges;
});
