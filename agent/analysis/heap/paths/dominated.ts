// One level of the dominator tree, as people want to read it.

import type { DominatorTree } from '../graph/dominators.js';
import { UNREACHED } from '../graph/graph.js';
import type { ObjectGraph } from '../graph/object-graph.js';
import { byRetained } from '../graph/retained.js';
import type { Insides } from './insides.js';

/** What a collection dominates, with its insides taken apart. `insideBytes` is their own size. */
export function dominatedElements(
  graph: ObjectGraph,
  tree: DominatorTree,
  insides: Insides,
  parent: number,
): { children: Int32Array; insideBytes: number } {
  const { count, dominator, nodeOf } = tree;
  const collection = insides.collectionAt(nodeOf[parent]);
  const isOpened = new Uint8Array(count);
  const children = new Int32Array(count);
  let found = 0;
  let insideBytes = 0;
  isOpened[parent] = 1;
  for (let number = parent + 1; number < count; number++) {
    if (!isOpened[dominator[number]]) continue;
    if (insides.ownerOf(nodeOf[number]) !== collection) children[found++] = number;
    else {
      isOpened[number] = 1;
      insideBytes += graph.sizeOf(nodeOf[number]);
    }
  }
  return { children: children.slice(0, found).sort(byRetained(tree)), insideBytes };
}

/** One more than this are looked for, to tell whether there are more. */
export const HOLDERS_OFFERED = 3;

/** For each child, the first live objects that refer to it and that it does not dominate. One pass serves them all. */
export function holdersOf(
  graph: ObjectGraph,
  { count, dominator, numberOf, nodeOf }: DominatorTree,
  children: Int32Array,
): (index: number) => Int32Array {
  const room = HOLDERS_OFFERED + 1;
  // By number: one more than the index of the child that it is, or is under.
  const under = new Int32Array(count);
  for (const [index, number] of children.entries()) under[number] = index + 1;
  for (let number = 1; number < count; number++) under[number] ||= under[dominator[number]];
  const isChild = new Uint8Array(graph.root);
  for (const number of children) isChild[nodeOf[number]] = 1;
  const holders = new Int32Array(room * children.length);
  const counts = new Uint8Array(children.length);
  const { firstEdge, targets } = graph;
  for (let node = 0; node < graph.root; node++) {
    for (let edge = firstEdge[node], end = firstEdge[node + 1]; edge < end; edge++) {
      if (!isChild[targets[edge]] || numberOf[node] === UNREACHED) continue;
      const index = under[numberOf[targets[edge]]] - 1;
      const isKnown = counts[index] > 0 && holders[room * index + counts[index] - 1] === node;
      if (counts[index] < room && under[numberOf[node]] !== index + 1 && !isKnown)
        holders[room * index + counts[index]++] = node;
    }
  }
  return (index) => holders.subarray(room * index, room * index + counts[index]);
}
