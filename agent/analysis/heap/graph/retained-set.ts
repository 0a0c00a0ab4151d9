// The retained size of a set of objects: all that would be freed if every one of them were gone.

import type { Address } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import { visitRetainedBy } from '../../../graph/set-retention.js';
import type { JavaClass } from '../../../java/classes.js';
import type { HeapSource } from '../../../java/heap-source.js';
import { objectGraph } from './build-graph.js';
import type { ObjectGraph } from './object-graph.js';

/** The live members are counted too. Garbage retains nothing. */
export interface RetainedSet {
  readonly bytes: number;
  readonly objects: number;
}

function retainedByNodes(graph: ObjectGraph, isMember: Uint8Array, task: Task): RetainedSet {
  const total = { bytes: 0, objects: 0 };
  const add = (node: number): void => {
    total.bytes += graph.sizeOf(node);
    total.objects++;
  };
  visitRetainedBy(graph, graph.previous, isMember, add, (done, all) => task.progress('Measuring the set', done, all));
  return total;
}

export function retainedByObjects(heap: HeapSource, members: Iterable<Address>, task: Task): RetainedSet {
  const graph = objectGraph(heap, task);
  const isMember = new Uint8Array(graph.root);
  for (const address of members) {
    const node = graph.nodeAt(address);
    if (node >= 0) isMember[node] = 1;
  }
  return retainedByNodes(graph, isMember, task);
}

export function retainedByInstances(heap: HeapSource, types: readonly JavaClass[], task: Task): RetainedSet {
  const graph = objectGraph(heap, task);
  const isWanted = new Uint8Array(graph.objects.classes.byId.length);
  for (const { id } of types) isWanted[id] = 1;
  const isMember = new Uint8Array(graph.root);
  for (let node = 0; node < graph.root; node++) isMember[node] = isWanted[graph.classIdOf(node)];
  return retainedByNodes(graph, isMember, task);
}
