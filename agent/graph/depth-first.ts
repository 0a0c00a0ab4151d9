// Numbers a part of a graph in depth-first order, and lists the edges that lead to each node. The search for dominators then
// works on these numbers alone. Nothing here recurses, since a linked list can be millions of nodes deep.

import { freeNow } from '../base/column.js';
import { type EdgeId, type Graph, type NodeId, SLICE } from './graph.js';

/** The position of a node in the preorder of the depth-first search. The root's is 0, and a dominator's is less than its nodes'. */
export type DfsNumber = number & { readonly brand?: 'dfs' };

/** What the depth-first search finds. */
export interface SpanningTree {
  /** By DfsNumber, its NodeId. */
  readonly nodeOf: Int32Array;
  /** By DfsNumber, the number of its parent in the search. */
  readonly parent: Int32Array;
  /** By DfsNumber, where its list starts in `predecessors`. The list ends where the next one starts. */
  readonly firstPredecessor: Uint32Array;
  /** The numbers that have an edge to each number. The list is empty for a node that has only the edge from its parent. */
  readonly predecessors: Int32Array;
}

class DepthFirstSearch {
  /** By NodeId, its DfsNumber, or 0 if it has none yet. */
  private readonly numberOf: Int32Array;
  readonly nodeOf: Int32Array;
  readonly parent: Int32Array;
  /** How many nodes have a number. */
  count = 1;
  /** The two ends of each edge that is not in the tree. Their pages take no memory until they are written. */
  readonly sources: Int32Array;
  readonly ends: Int32Array;
  otherEdges = 0;
  /** The stack has only nodes with edges left to follow: for each its number, its next edge, and the end of its edges. */
  private readonly numbers: Int32Array;
  private readonly nextEdges: Uint32Array;
  private readonly lastEdges: Uint32Array;
  private depth = 1;

  constructor(
    private readonly graph: Graph,
    private readonly isSearched: Uint8Array,
    most: number,
  ) {
    const { root, firstEdge } = graph;
    this.numberOf = new Int32Array(root + 1);
    [this.nodeOf, this.parent, this.numbers] = [0, 1, 2].map(() => new Int32Array(most));
    [this.nextEdges, this.lastEdges] = [0, 1].map(() => new Uint32Array(most));
    [this.sources, this.ends] = [0, 1].map(() => new Int32Array(firstEdge[root + 1]));
    this.nodeOf[0] = root;
    this.nextEdges[0] = firstEdge[root];
    this.lastEdges[0] = firstEdge[root + 1];
  }

  run(onProgress: (done: number) => void): void {
    while (this.depth > 0) {
      onProgress(this.count);
      this.slice();
    }
    freeNow(this.numberOf, this.numbers, this.nextEdges, this.lastEdges);
  }

  private slice(): void {
    const { numberOf, nodeOf, parent, sources, ends, numbers, nextEdges, lastEdges, isSearched } = this;
    const { firstEdge, targets } = this.graph;
    let { count, otherEdges, depth } = this;
    for (const stop = count + SLICE; depth > 0 && count < stop; ) {
      let current: DfsNumber = numbers[--depth];
      let last: EdgeId = lastEdges[depth];
      for (let edge: EdgeId = nextEdges[depth]; edge < last; ) {
        const target: NodeId = targets[edge++];
        if (isSearched[target] === 0) continue;
        const number: DfsNumber = numberOf[target];
        if (number !== 0) {
          if (number === current) continue;
          sources[otherEdges] = current;
          ends[otherEdges++] = number;
          continue;
        }
        if (edge < last) {
          numbers[depth] = current;
          nextEdges[depth] = edge;
          lastEdges[depth++] = last;
        }
        numberOf[target] = count;
        nodeOf[count] = target;
        parent[count] = current;
        current = count++;
        edge = firstEdge[target];
        last = firstEdge[target + 1];
      }
    }
    this.count = count;
    this.otherEdges = otherEdges;
    this.depth = depth;
  }
}

/** Sorts the edges by their targets, by counting. */
function predecessorLists({
  count,
  parent,
  sources,
  ends,
  otherEdges,
}: DepthFirstSearch): Pick<SpanningTree, 'firstPredecessor' | 'predecessors'> {
  const firstPredecessor = new Uint32Array(count + 1);
  for (let edge = 0; edge < otherEdges; edge++) firstPredecessor[ends[edge]]++;
  // Each entry becomes the end of its list, and moves down to its start as the list is filled.
  const predecessors = new Int32Array(otherEdges + Math.min(count, otherEdges));
  let total = 0;
  for (let number = 0; number <= count; number++) {
    total += firstPredecessor[number];
    const hasList = firstPredecessor[number] > 0;
    firstPredecessor[number] = total;
    if (hasList) predecessors[total++] = parent[number];
  }
  // In two loops, since a store whose place must first be fetched holds up the loads after it.
  const places = new Uint32Array(ends.buffer);
  for (let edge = 0; edge < otherEdges; edge++) places[edge] = --firstPredecessor[ends[edge]];
  for (let edge = 0; edge < otherEdges; edge++) predecessors[places[edge]] = sources[edge];
  return { firstPredecessor, predecessors };
}

/** Searches the nodes that are not 0 in `isSearched`, of which there are `most` with the root. No edge may lead to the root. */
export function depthFirst(
  graph: Graph,
  isSearched: Uint8Array,
  most: number,
  onProgress: (done: number) => void,
): SpanningTree {
  const search = new DepthFirstSearch(graph, isSearched, most);
  search.run(onProgress);
  const lists = predecessorLists(search);
  const { nodeOf, parent, count, sources, ends } = search;
  freeNow(sources, ends);
  return { nodeOf: nodeOf.subarray(0, count), parent: parent.subarray(0, count), ...lists };
}
