import type { Task } from '../../../base/task.js';
import type { JavaClass } from '../../../hotspot/classes/java-class.js';
import { partialResolver, type Vm } from '../../../typedb/vm.js';
import { objectGraph } from './build-graph.js';
import { type DominatorTree, dominatorTree } from './dominators.js';

export const dominatorsOf = partialResolver((vm, task): DominatorTree => {
  const graph = objectGraph(vm, task);
  return dominatorTree(graph, graph.sizeOf, (done, total) => task.progress('Finding dominators', done, total));
});

/** The numbers that one immediately dominates, those that retain most first. */
export function dominatedBy({ count, dominator, retained }: DominatorTree, parent: number): Int32Array {
  const isChild = (number: number): boolean => dominator[number] === parent;
  let total = 0;
  for (let number = parent + 1; number < count; number++) if (isChild(number)) total++;
  const children = new Int32Array(total);
  for (let number = parent + 1, index = 0; index < total; number++) if (isChild(number)) children[index++] = number;
  return children.sort((a, b) => retained[b] - retained[a] || a - b);
}

export interface ClassRetention {
  readonly type: JavaClass;
  instances: number;
  bytes: number;
  /** An instance that another of its class dominates is counted once. */
  retained: number;
}

export function retainedByClass(vm: Vm, task: Task): ClassRetention[] {
  const graph = objectGraph(vm, task);
  const { count, nodeOf, dominator, retained } = dominatorsOf(vm, task);
  const totals = graph.objects.classes.byId.map(
    (type): ClassRetention => ({ type, instances: 0, bytes: 0, retained: 0 }),
  );
  const firstChild = new Int32Array(count);
  const nextSibling = new Int32Array(count);
  for (let number = count - 1; number > 0; number--) {
    nextSibling[number] = firstChild[dominator[number]];
    firstChild[dominator[number]] = number;
  }
  // By class: how many of the present object's dominators are instances of it.
  const open = new Int32Array(totals.length);
  for (let number = firstChild[0]; number !== 0; ) {
    const total = totals[graph.classIds[nodeOf[number]]];
    total.instances++;
    total.bytes += graph.sizeOf(nodeOf[number]);
    if (open[total.type.id]++ === 0) total.retained += retained[number];
    let next = firstChild[number];
    for (let done = number; next === 0 && done !== 0; done = dominator[done]) {
      open[graph.classIds[nodeOf[done]]]--;
      next = nextSibling[done];
    }
    number = next;
  }
  return totals.filter(({ instances }) => instances > 0).sort((a, b) => b.retained - a.retained);
}
