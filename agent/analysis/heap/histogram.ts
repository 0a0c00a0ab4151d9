import { totalSize } from '../../base/ranges.js';
import type { Task } from '../../base/task.js';
import { classTable } from '../../hotspot/classes/class-table.js';
import type { JavaClass } from '../../hotspot/classes/java-class.js';
import type { Batch } from '../../hotspot/oops/batch.js';
import { objectReader } from '../../hotspot/oops/object-reader.js';
import type { HeapJob } from '../../hotspot/oops/parts/heap-job.js';
import { walkInParts } from '../../hotspot/oops/parts/walk-in-parts.js';
import { awaitedBytes } from '../../hotspot/oops/walk/allocation.js';
import { partialResolver, type Vm } from '../../typedb/vm.js';
import { objectGraph } from './graph/build-graph.js';
import { UNREACHED } from './graph/graph.js';
import { indexed } from './indexed.js';

export interface ClassCount {
  readonly type: JavaClass;
  readonly instances: number;
  readonly bytes: number;
}

export interface Histogram {
  /** The classes that have instances, most bytes first. */
  readonly classes: readonly ClassCount[];
  readonly unparsedBytes: number;
  /** Taken for allocations that were under way, which are no objects yet. */
  readonly unfinishedBytes: number;
}

/** Instances and bytes alternate in `totals`. */
function tally(totals: Float64Array, { classIds, sizes, count }: Batch): void {
  for (let index = 0; index < count; index++) {
    const slot = 2 * classIds[index];
    totals[slot]++;
    totals[slot + 1] += sizes[index];
  }
}

/** Gives the id, the instances and the bytes of each class that has any. */
export const COUNT_OBJECTS: HeapJob<undefined, Float64Array> = {
  label: 'Walking the heap',
  prepare(vm, _input, task) {
    const { byId } = objectReader(vm, task).classes;
    let totals = new Float64Array(2 * byId.length);
    return (walk) => {
      totals.fill(0);
      for (const batch of walk) {
        if (totals.length < 2 * byId.length)
          totals = Float64Array.from({ length: 2 * byId.length }, (_, slot) => totals[slot] ?? 0);
        tally(totals, batch);
      }
      const found: number[] = [];
      for (let slot = 0; slot < totals.length; slot += 2)
        if (totals[slot] > 0) found.push(slot / 2, totals[slot], totals[slot + 1]);
      return Float64Array.from(found);
    };
  },
};

export function ranked(vm: Vm, instances: ArrayLike<number>, bytes: ArrayLike<number>, task: Task): ClassCount[] {
  return classTable(vm, task)
    .byId.filter(({ id }) => instances[id] > 0)
    .map((type) => ({ type, instances: instances[type.id], bytes: bytes[type.id] }))
    .sort((a, b) => b.bytes - a.bytes || (a.type.name < b.type.name ? -1 : 1));
}

export const histogram = partialResolver((vm, task): Histogram => {
  const instances: number[] = [];
  const bytes: number[] = [];
  let unparsedBytes = 0;
  let unfinishedBytes = 0;
  for (const { result, ...walked } of walkInParts(vm, COUNT_OBJECTS, undefined, task)) {
    for (let at = 0; at < result.length; at += 3) {
      const id = result[at];
      instances[id] = (instances[id] ?? 0) + result[at + 1];
      bytes[id] = (bytes[id] ?? 0) + result[at + 2];
    }
    unparsedBytes += totalSize(walked.gaps);
    unfinishedBytes += walked.unfinishedBytes;
  }
  unfinishedBytes += awaitedBytes(vm, task);
  return { classes: ranked(vm, instances, bytes, task), unparsedBytes, unfinishedBytes };
});

/** Counts only the objects that a full collection would leave. */
export const liveHistogram = partialResolver((vm, task): Histogram => {
  const { columns, facts } = indexed(vm, 'live', task, (own) => {
    const graph = objectGraph(vm, own);
    const { previous, root } = graph;
    const instances = new Float64Array(graph.objects.classes.byId.length);
    const bytes = new Float64Array(instances.length);
    for (let node = 0; node < root; node++) {
      if (previous[node] === UNREACHED) continue;
      const id = graph.classIdOf(node);
      instances[id]++;
      bytes[id] += graph.sizeOf(node);
    }
    return { arrays: { instances, bytes }, facts: graph.leftOut };
  });
  return { classes: ranked(vm, columns.instances.all, columns.bytes.all, task), ...facts };
});
