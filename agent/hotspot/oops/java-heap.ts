import type { Address, Range } from '../../base/address.js';
import { contains, sizeOf } from '../../base/address.js';
import { EVERYWHERE } from '../../base/ranges.js';
import type { Task } from '../../base/task.js';
import type { Vm } from '../../typedb/vm.js';
import type { JavaClass } from '../classes/java-class.js';
import { heapOf } from '../gc/heap.js';
import type { Space } from '../gc/heap-model.js';
import type { Batch, ReferenceVisitor } from './batch.js';
import type { ObjectReader } from './object-reader.js';
import { objectReader } from './object-reader.js';
import { certainAllocationResults } from './walk/collect-for-allocation.js';
import { HeapScanner } from './walk/scanner.js';
import type { WalkRange } from './walk/walk-ranges.js';
import { walkRanges } from './walk/walk-ranges.js';

/** Which part of the heap to walk. It is plain data, and means the same to every thread that opens the image. */
export interface WalkOptions {
  /** One of the heap's partitions, or any other range. The walk may start before it and end after it, unless it is a partition. */
  readonly within?: Range;
  readonly generation?: Space['generation'];
  /** For the progress line. */
  readonly label?: string;
}

/** One pass over the objects, in address order. The same batch is filled again and again. */
export interface HeapWalk extends Iterable<Batch> {
  /** Used heap in which no objects could be told apart so far, through damage or because it is not in the image. */
  readonly gaps: readonly (Range & { readonly isDamage: boolean })[];
  readonly unparsedBytes: number;
  /** Memory that was taken for allocations which have no header yet. Damage can look the same, so answers state it. */
  readonly unfinishedBytes: number;
  /** Whether an object may start here that the walk did not give. */
  mayHaveLeftOut(address: Address): boolean;
  /** Visits the references of the batch that the walk has just given. */
  references(batch: Batch, visit: ReferenceVisitor): void;
}

/** All that an analysis needs of the heap, whatever the collector. */
export interface JavaHeap {
  readonly spaces: readonly Space[];
  /** By the ids in a batch, which are the same in every thread. */
  readonly classes: readonly JavaClass[];
  /** For single objects. */
  readonly objects: ObjectReader;
  walk(options?: WalkOptions): HeapWalk;
  /** At most this many ranges, in order, whose walks together give what one whole walk does. */
  partitions(count: number): Range[];
  /** The stretches that are parsed from end to end. */
  parsedRanges(): readonly Range[];
}

/** A walk can start only where a range does, so a contiguous space stays in one piece. */
function partition(ranges: readonly Range[], count: number): Range[] {
  const share = ranges.reduce((sum, range) => sum + sizeOf(range), 0) / count;
  const starts = [EVERYWHERE.start];
  let bytes = 0;
  for (const range of ranges) {
    if (bytes >= share * starts.length && starts.length < count) starts.push(range.start);
    bytes += sizeOf(range);
  }
  return starts.map((start, index) => ({ start, end: starts[index + 1] ?? EVERYWHERE.end }));
}

export function javaHeap(vm: Vm, task: Task): JavaHeap {
  const objects = objectReader(vm, task);
  return {
    spaces: heapOf(vm).spaces,
    classes: objects.classes.byId,
    objects,
    parsedRanges: () => walkRanges(vm, task),
    // Where the list of classes is damaged, the others get their ids in the order in which a walk meets them.
    partitions: (count) => partition(walkRanges(vm, task), objects.classes.isWhole ? count : 1),
    walk({ within = EVERYWHERE, generation, label = 'Walking the heap' } = {}) {
      const isWanted = ({ start, end, space }: WalkRange): boolean =>
        start < within.end && end > within.start && (generation ?? space.generation) === space.generation;
      const unfinished = certainAllocationResults(vm, task).filter(({ start }) => contains(within, start));
      return new HeapScanner(objects, walkRanges(vm, task).filter(isWanted), unfinished, task, label);
    },
  };
}
