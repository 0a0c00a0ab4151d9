// Counts the heap's objects and bytes by class.

import { UNREACHED } from '../../graph/graph.js';
import { indexed } from '../../io/indexed.js';
import type { JavaClass, JavaClasses } from '../../java/classes.js';
import { type HeapJob, heapResolver } from '../../java/heap-source.js';
import { ClassTally } from '../../java/tally.js';
import { objectGraph } from './graph/build-graph.js';

export interface ClassCount {
  readonly type: JavaClass;
  readonly instances: number;
  readonly bytes: number;
}

export interface Histogram {
  /** The classes that have instances, most bytes first. */
  readonly classes: readonly ClassCount[];
  readonly unparsedBytes: number;
  /** Memory that threads had taken for allocations under way, and that holds no objects yet. */
  readonly unfinishedBytes: number;
}

/** Gives triples of a class id, instances and bytes. */
export const COUNT_OBJECTS: HeapJob<undefined, Float64Array> = {
  id: 'count-objects',
  label: 'Walking the heap',
  isLight: true,
  prepare(heap, _input, task) {
    const { byId } = heap.objects(task).classes;
    let tally = new ClassTally(byId.length);
    return (walk) => {
      const found: number[] = [];
      // A walk that failed has left its counts behind.
      tally.moveInto([]);
      for (const batch of walk) {
        // If the list of classes is damaged, the walk finds more.
        if (tally.classCount < byId.length) {
          tally.moveInto(found);
          tally = new ClassTally(2 * byId.length);
        }
        tally.add(batch);
      }
      tally.moveInto(found);
      return Float64Array.from(found);
    };
  },
};

export function ranked({ byId }: JavaClasses, instances: ArrayLike<number>, bytes: ArrayLike<number>): ClassCount[] {
  return byId
    .filter(({ id }) => instances[id] > 0)
    .map((type) => ({ type, instances: instances[type.id], bytes: bytes[type.id] }))
    .sort((a, b) => b.bytes - a.bytes || (a.type.name < b.type.name ? -1 : 1));
}

export const histogram = heapResolver((heap, task): Histogram => {
  if (heap.classTotals) {
    const { instances, bytes, unparsedBytes } = heap.classTotals;
    return { classes: ranked(heap.classes(task), instances, bytes), unparsedBytes, unfinishedBytes: 0 };
  }
  const instances: number[] = [];
  const bytes: number[] = [];
  const leftOut = { unparsedBytes: 0, unfinishedBytes: 0 };
  for (const result of heap.walkInParallel(COUNT_OBJECTS, undefined, task, leftOut)) {
    for (let at = 0; at < result.length; at += 3) {
      const id = result[at];
      instances[id] = (instances[id] ?? 0) + result[at + 1];
      bytes[id] = (bytes[id] ?? 0) + result[at + 2];
    }
  }
  return { classes: ranked(heap.classes(task), instances, bytes), ...leftOut };
});

/** Counts only the objects that a full collection would leave. */
export const liveHistogram = heapResolver((heap, task): Histogram => {
  const { columns, metadata } = indexed(heap, 'live', task, (own) => {
    const graph = objectGraph(heap, own);
    const { previous, root } = graph;
    const instances = new Float64Array(graph.objects.classes.byId.length);
    const bytes = new Float64Array(instances.length);
    for (let node = 0; node < root; node++) {
      if (previous[node] === UNREACHED) continue;
      const id = graph.classIdOf(node);
      instances[id]++;
      bytes[id] += graph.sizeOf(node);
    }
    return { arrays: { instances, bytes }, metadata: graph.leftOut };
  });
  return { classes: ranked(heap.classes(task), columns.instances.all, columns.bytes.all), ...metadata };
});
