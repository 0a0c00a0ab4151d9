// Finds the instances of some classes in the object graph, which is quicker than a walk once the graph is there.

import { indexesOf } from '../../../base/column.js';
import type { Task } from '../../../base/task.js';
import type { JavaClass } from '../../../java/classes.js';
import type { ObjectGraph } from './object-graph.js';

/** The nodes of the classes that `isWanted` accepts, garbage too. It is not asked about arrays. */
export function nodesOf(graph: ObjectGraph, isWanted: (type: JavaClass) => boolean, task: Task): number[] {
  const wanted = Uint8Array.from(graph.objects.classes.byId, (type) =>
    Number(!type.isArray && task.attempt(`the class ${type.name}`, () => isWanted(type)) === true),
  );
  const nodes: number[] = [];
  const first = wanted.indexOf(1);
  if (first < 0) return nodes;
  const classIds = graph.columns.classIds.all;
  if (first === wanted.lastIndexOf(1)) return indexesOf(classIds, first);
  for (let node = 0, end = graph.root; node < end; node++) if (wanted[classIds[node]]) nodes.push(node);
  return nodes;
}
