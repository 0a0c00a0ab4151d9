// Walks the objects of HotSpot's heap in batches, from one header to the next.

import type { Range } from '../../../base/address.js';
import { EVERYWHERE } from '../../../base/ranges.js';
import type { Task } from '../../../base/task.js';
import type { JavaClass } from '../../../java/classes.js';
import type { FoundObject } from '../../../java/heap-source.js';
import type { Vm } from '../../../typedb/vm.js';
import { heapOf } from '../../gc/heap.js';
import type { Space } from '../../gc/heap-model.js';
import type { OopReader } from '../../oops/oop-reader.js';
import { objectReader } from '../../oops/readers.js';
import type { OopWalk } from './batch.js';
import { HeapScanner } from './scanner.js';
import type { WalkRange } from './walk-range.js';
import { walkRanges } from './walk-ranges.js';

/** Which part of the heap to walk. */
export interface WalkOptions {
  /** The walk may start before it and end after it. */
  readonly within?: Range;
  readonly generation?: Space['generation'];
  /** For the progress line. */
  readonly label?: string;
}

/** Walks the heap, or a part of it, in this thread, for the analyses that need to know the collector's spaces. */
export interface HeapWalker {
  readonly spaces: readonly Space[];
  /** By the ids in a batch, which are the same in every thread. */
  readonly classes: readonly JavaClass[];
  /** For single objects. */
  readonly objects: OopReader;
  walk(options?: WalkOptions): OopWalk;

  /** The stretches that are parsed from end to end. */
  parsedRanges(): readonly Range[];
}

export function heapWalker(vm: Vm, task: Task): HeapWalker {
  const objects = objectReader(vm, task);
  return {
    spaces: heapOf(vm).spaces,
    classes: objects.classes.byId,
    objects,
    parsedRanges: () => walkRanges(vm, task),

    walk({ within = EVERYWHERE, generation, label = 'Walking the heap' } = {}) {
      const isWanted = ({ start, end, space }: WalkRange): boolean =>
        start < within.end && end > within.start && (generation ?? space.generation) === space.generation;
      return new HeapScanner(objects, walkRanges(vm, task).filter(isWanted), task, label);
    },
  };
}

/** The objects that lie in a range, wholly or in part. */
export function objectsIn(vm: Vm, { start, end }: Range, task: Task): FoundObject[] {
  const heap = heapWalker(vm, task);
  const found: FoundObject[] = [];
  for (const { base, count, offsets, classIds, sizes } of heap.walk({ within: { start, end } })) {
    if (base + offsets[count - 1] + sizes[count - 1] <= start) continue;
    for (let index = 0; index < count; index++) {
      const address = base + offsets[index];
      if (address >= end) return found;
      if (address + sizes[index] > start)
        found.push({ address, type: heap.classes[classIds[index]], size: sizes[index] });
    }
  }
  return found;
}
