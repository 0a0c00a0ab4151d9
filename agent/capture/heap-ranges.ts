// Finds which addresses of a running JVM are its heap, and which of those hold objects.

import type { Range } from '../base/address.js';
import { rangeAt } from '../base/address.js';
import { intersect, mergeRanges, pagesOf } from '../base/ranges.js';
import { pageSizeOf } from '../formats/elf/core-notes.js';
import { heapOf } from '../hotspot/gc/heap.js';
import { reservedHeap } from '../hotspot/gc/layout.js';
import { collectorOf } from '../hotspot/runtime/layout.js';
import type { Vm } from '../typedb/vm.js';
import type { ProcessMapping } from './process/live-memory.js';

/** The file that ZGC maps its heap from, in up to three views. */
function heapViews(vm: Vm, mappings: readonly ProcessMapping[]): ProcessMapping[] {
  const inode = rangeAt(mappings, heapOf(vm).spaces.find(({ start, top }) => top > start)?.start ?? 0)?.inode;
  return mappings.filter((mapping) => mapping.isShared && mapping.inode === inode);
}

/** The addresses of the Java heap. */
export function heapArea(vm: Vm, mappings: readonly ProcessMapping[]): Range[] {
  return mergeRanges(collectorOf(vm).name === 'ZGC' ? heapViews(vm, mappings) : [reservedHeap(vm)]);
}

const shifted = ({ start, end }: Range, by: number): Range => ({ start: start + by, end: end + by });

/** Adds, for each range, the other addresses at which ZGC maps the same memory. */
function inEveryView(ranges: readonly Range[], views: readonly ProcessMapping[]): Range[] {
  const toFile = (view: ProcessMapping): number => view.fileOffset - view.start;
  const inFile = mergeRanges(
    views.flatMap((view) => intersect([view], ranges).map((part) => shifted(part, toFile(view)))),
  );
  return mergeRanges(
    views.flatMap((view) =>
      intersect([shifted(view, toFile(view))], inFile).map((part) => shifted(part, -toFile(view))),
    ),
  );
}

/** The pages of the heap that these ranges touch, at every address that they have. */
export function heapPages(vm: Vm, ranges: readonly Range[], mappings: readonly ProcessMapping[]): Range[] {
  const pages = pagesOf(ranges, pageSizeOf(vm.image.core.auxiliary));
  return collectorOf(vm).name === 'ZGC' ? inEveryView(pages, heapViews(vm, mappings)) : pages;
}

/** The pages that hold objects. */
export function usedHeap(vm: Vm, mappings: readonly ProcessMapping[]): Range[] {
  const used = heapOf(vm).spaces.map(({ start, top }) => ({ start, end: top }));
  return heapPages(vm, mergeRanges(used), mappings);
}
