import type { Range } from '../../base/address.js';
import { EVERYWHERE } from '../../base/ranges.js';
import type { Task } from '../../base/task.js';
import type { Vm } from '../../typedb/vm.js';
import type { JavaClass } from '../classes/java-class.js';
import { heapOf } from '../gc/heap.js';
import type { Space } from '../gc/heap-model.js';
import type { Batch, References, ReferenceVisitor } from './batch.js';
import type { ObjectReader } from './object-reader.js';
import { objectReader } from './object-reader.js';
import { HeapScanner } from './walk/scanner.js';
import type { WalkRange } from './walk/walk-ranges.js';
import { walkRanges } from './walk/walk-ranges.js';

/** Which part of the heap to walk. */
export interface WalkOptions {
  /** The walk may start before it and end after it. */
  readonly within?: Range;
  readonly generation?: Space['generation'];
  /** For the progress line. */
  readonly label?: string;
}

/** Used heap in which no objects could be told apart, through damage or because it is not in the image. */
export interface HeapGap extends Range {
  readonly isDamage: boolean;
}

/** One pass over the objects, in address order. The same batch is filled again and again. */
export interface HeapWalk extends Iterable<Batch> {
  /** Visits the references of the batch that the walk has just given. */
  references(batch: Batch, visit: ReferenceVisitor): void;
  /** The same for a hot loop. */
  referenceLots(batch: Batch, take: (references: References) => void): void;
}

/** All that an analysis needs of the heap, whatever the collector. `walkInParts` walks it on every core. */
export interface JavaHeap {
  readonly spaces: readonly Space[];
  /** By the ids in a batch, which are the same in every thread. */
  readonly classes: readonly JavaClass[];
  /** For single objects. */
  readonly objects: ObjectReader;
  walk(options?: WalkOptions): HeapWalk;

  /** The stretches that are parsed from end to end. */
  parsedRanges(): readonly Range[];
}

export function javaHeap(vm: Vm, task: Task): JavaHeap {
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
