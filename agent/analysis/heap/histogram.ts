import type { Task } from '../../base/task.js';
import type { JavaClass } from '../../hotspot/classes/java-class.js';
import { javaHeap } from '../../hotspot/oops/java-heap.js';
import { partialResolver, type Vm } from '../../typedb/vm.js';
import { objectGraph } from './graph/build-graph.js';
import { UNREACHED } from './graph/graph.js';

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

/** With `paths`, which has an entry for each object in address order, only those that a root reaches are counted. */
function countObjects(vm: Vm, task: Task, paths?: Int32Array): Histogram {
  const heap = javaHeap(vm, task);
  const walk = heap.walk();
  const byId = heap.classes;
  // Instances and bytes alternate.
  let totals = new Float64Array(2 * byId.length);
  let first = 0;
  for (const { count, classIds, sizes } of walk) {
    if (totals.length < 2 * byId.length)
      totals = Float64Array.from({ length: 2 * byId.length }, (_, i) => totals[i] ?? 0);
    tally(totals, classIds, sizes, count, paths?.subarray(first));
    first += count;
  }
  const classes = byId
    .map((type) => ({ type, instances: totals[2 * type.id] ?? 0, bytes: totals[2 * type.id + 1] }))
    .filter(({ instances }) => instances > 0)
    .sort((a, b) => b.bytes - a.bytes || (a.type.name < b.type.name ? -1 : 1));
  return { classes, unparsedBytes: walk.unparsedBytes, unfinishedBytes: walk.unfinishedBytes };
}

function tally(
  totals: Float64Array,
  classIds: Int32Array,
  sizes: Float64Array,
  count: number,
  paths?: Int32Array,
): void {
  for (let index = 0; index < count; index++) {
    if (paths !== undefined && paths[index] === UNREACHED) continue;
    const slot = 2 * classIds[index];
    totals[slot]++;
    totals[slot + 1] += sizes[index];
  }
}

export const histogram = partialResolver((vm, task) => countObjects(vm, task));

/** Counts only the objects that a full collection would leave. */
export const liveHistogram = partialResolver((vm, task) => countObjects(vm, task, objectGraph(vm, task).previous));
