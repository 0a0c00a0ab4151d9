import type { Task } from '../../../base/task.js';
import type { JavaClass } from '../../../hotspot/classes/java-class.js';
import { partialResolver, type Vm } from '../../../typedb/vm.js';
import { objectGraph } from './build-graph.js';
import { type DominatorTree, dominatorTree } from './dominators.js';
import { UNREACHED } from './graph.js';

export const dominatorsOf = partialResolver((vm, task): DominatorTree => {
  const graph = objectGraph(vm, task);
  return dominatorTree(graph, graph.sizeOf, (done, total) => task.progress('Finding dominators', done, total));
});

export const byRetained =
  ({ retained }: DominatorTree) =>
  (a: number, b: number): number =>
    retained[b] - retained[a] || a - b;

/** The numbers that one immediately dominates, those that retain most first. */
export function dominatedBy(tree: DominatorTree, parent: number): Int32Array {
  const { count, dominator } = tree;
  const isChild = (number: number): boolean => dominator[number] === parent;
  let total = 0;
  for (let number = parent + 1; number < count; number++) if (isChild(number)) total++;
  const children = new Int32Array(total);
  for (let number = parent + 1, index = 0; index < total; number++) if (isChild(number)) children[index++] = number;
  return children.sort(byRetained(tree));
}

export interface ClassRetention {
  readonly type: JavaClass;
  instances: number;
  bytes: number;
  /** An instance that another of its class dominates is counted once. */
  retained: number;
}

/** By group, what its members retain. A member that another of its group dominates is counted once. */
export function retainedByGroup(
  { count, nodeOf, dominator, retained }: DominatorTree,
  groupCount: number,
  groupOf: (node: number) => number,
): Float64Array {
  const totals = new Float64Array(groupCount);
  const firstChild = new Int32Array(count);
  const nextSibling = new Int32Array(count);
  for (let number = count - 1; number > 0; number--) {
    nextSibling[number] = firstChild[dominator[number]];
    firstChild[dominator[number]] = number;
  }
  // By group: how many of the present object's dominators are in it.
  const open = new Int32Array(groupCount);
  for (let number = firstChild[0]; number !== 0; ) {
    const group = groupOf(nodeOf[number]);
    if (open[group]++ === 0) totals[group] += retained[number];
    let next = firstChild[number];
    for (let done = number; next === 0 && done !== 0; done = dominator[done]) {
      open[groupOf(nodeOf[done])]--;
      next = nextSibling[done];
    }
    number = next;
  }
  return totals;
}

export function retainedByClass(vm: Vm, task: Task): ClassRetention[] {
  const graph = objectGraph(vm, task);
  const tree = dominatorsOf(vm, task);
  const types = graph.objects.classes.byId;
  const retained = retainedByGroup(tree, types.length, (node) => graph.classIds[node]);
  const totals = types.map((type): ClassRetention => ({ type, instances: 0, bytes: 0, retained: retained[type.id] }));
  for (let node = 0; node < graph.root; node++) {
    if (tree.numberOf[node] === UNREACHED) continue;
    totals[graph.classIds[node]].instances++;
    totals[graph.classIds[node]].bytes += graph.sizeOf(node);
  }
  return totals.filter(({ instances }) => instances > 0).sort((a, b) => b.retained - a.retained);
}
