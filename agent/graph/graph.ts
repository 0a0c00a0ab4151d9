// A directed graph in flat arrays, and the search for shortest paths in it.

import { type Column, freeNow } from '../base/column.js';

// Several kinds of number index these arrays. Their brands are optional, so that arithmetic needs no casts, but passing one
// kind where another is expected does not compile.

/** The number of a node, from 0. */
export type NodeId = number & { readonly brand?: 'node' };
/** The number of an edge, which indexes `targets`. */
export type EdgeId = number & { readonly brand?: 'edge' };

/** A graph in compressed sparse row form. */
export interface Graph {
  /** The last node, from which every search starts. */
  readonly root: NodeId;
  /** The edges of node `n` are those from `firstEdge[n]` up to `firstEdge[n + 1]`. */
  readonly firstEdge: Uint32Array;
  /** For each edge, the node that it leads to. */
  readonly targets: Int32Array;
}

/** Stands in place of a node that no path leads to. */
export const UNREACHED = -1;

/**
 * Long loops run this many steps at a time, in a function that is called again and again. V8 optimises such a function
 * better than a loop that it has to replace while it is running.
 */
export const SLICE = 1 << 14;

/** A loop reports its progress whenever its counter has none of these bits set. */
export const PROGRESS_MASK = (1 << 17) - 1;

function searchSlice(
  { firstEdge, targets }: Graph,
  previous: Int32Array,
  queue: Int32Array,
  first: number,
  length: number,
): { head: number; tail: number } {
  let head = first;
  let tail = length;
  for (const stop = first + SLICE; head < tail && head < stop; head++) {
    const node: NodeId = queue[head];
    for (let edge: EdgeId = firstEdge[node], end = firstEdge[node + 1]; edge < end; edge++) {
      const target: NodeId = targets[edge];
      if (previous[target] !== UNREACHED) continue;
      previous[target] = node;
      queue[tail++] = target;
    }
  }
  return { head, tail };
}

/**
 * A breadth-first search from the root. For each node that it reaches, it sets `previous` to the node before it on a shortest
 * path; of two such paths, the one with the earlier edge wins. A node whose entry is not UNREACHED is not entered again, so a
 * caller can give the root more edges and search once more. It also goes on from the nodes in `reached`, whose entries are set.
 */
export function extendPaths(
  graph: Graph,
  previous: Int32Array,
  onProgress: (done: number) => void,
  reached: readonly NodeId[] = [],
): void {
  const { root } = graph;
  const queue = new Int32Array(root + 1);
  previous[root] = root;
  queue[0] = root;
  queue.set(reached, 1);
  for (let head = 0, tail = 1 + reached.length; head < tail; ) {
    onProgress(head);
    ({ head, tail } = searchSlice(graph, previous, queue, head, tail));
  }
  freeNow(queue);
}

/** The tree of paths that one search from the root has found. It may be on disk, and is then read as it is followed. */
export class Paths {
  readonly root: NodeId;

  constructor(private readonly previous: Column<Int32Array>) {
    this.root = previous.length - 1;
  }

  /** The node before this one on its path, or UNREACHED. */
  before(node: NodeId): NodeId {
    return this.previous.around(node)[node];
  }
}
