// The first pass for retained sizes. It sums sizes up the tree of shortest paths, as if that were the dominator tree, which it is
// wherever a node has only one edge to it. It also marks the nodes for which that may be wrong, for the dominator search.

import { freeNow } from '../base/column.js';
import { type Graph, type NodeId, SLICE } from './graph.js';

/** A size for each node, in words of 8 bytes. 32 bits are enough for a heap below 32 GB. */
export type Sizes = Uint32Array | Float64Array;

/** In `marks`, a node that the dominator search must visit. All other nodes have 0. */
export const TO_SEARCH = -1;

/** A depth-first walk of the tree of paths. An edge that is not in the tree gets both of its ends marked, and the paths to them. */
export class PathSummer {
  /** How many nodes it has marked. */
  markedCount = 0;
  /** How many nodes it has met, not counting the root. */
  count = 0;
  /** The walk's stack: for each depth, the next edge to follow. Its pages take no memory until they are written. */
  private readonly resumeAt: Uint32Array;
  private depth = 0;
  private node: NodeId;

  constructor(
    private readonly graph: Graph,
    private readonly previous: Int32Array,
    private readonly wordsOf: (node: NodeId) => number,
    private readonly sums: Sizes,
    private readonly marks: Int32Array,
  ) {
    this.node = graph.root;
    this.resumeAt = new Uint32Array(graph.root + 2);
    this.resumeAt[0] = graph.firstEdge[graph.root];
    this.markPathTo(graph.root);
  }

  /** Fills `sums` with each node's size plus the sizes of all nodes below it in the tree. */
  run(onProgress: (done: number) => void): void {
    while (this.depth >= 0) {
      onProgress(this.count);
      this.slice();
    }
    freeNow(this.resumeAt);
  }

  private slice(): void {
    const { previous, sums, resumeAt, wordsOf } = this;
    const { firstEdge, targets } = this.graph;
    let { node, depth, count } = this;
    let edge = resumeAt[depth];
    let end = firstEdge[node + 1];
    for (let steps = 0; steps < SLICE; steps++) {
      if (edge === end) {
        if (--depth < 0) break;
        const parent = previous[node];
        sums[parent] += sums[node];
        node = parent;
        edge = resumeAt[depth];
        end = firstEdge[node + 1];
        continue;
      }
      const target = targets[edge++];
      if (previous[target] !== node) {
        if (target === node) continue;
        this.markPathTo(node);
        this.markPathTo(target);
      } else if (sums[target] === 0) {
        // A second edge from the same node to the same target finds its sum set, and is skipped.
        const size = wordsOf(target);
        const first = firstEdge[target];
        const last = firstEdge[target + 1];
        count++;
        sums[target] = size;
        if (first === last) sums[node] += size;
        else {
          resumeAt[depth++] = edge;
          node = target;
          edge = first;
          end = last;
        }
      }
    }
    if (depth >= 0) resumeAt[depth] = edge;
    this.node = node;
    this.depth = depth;
    this.count = count;
  }

  private markPathTo(last: NodeId): void {
    for (let node = last; this.marks[node] === 0; node = this.previous[node]) {
      this.marks[node] = TO_SEARCH;
      this.markedCount++;
    }
  }
}
