// The first pass for retained sizes. Most objects have one holder, which is their dominator. So whole subtrees of the tree of paths
// can be summed at once, and only the rest needs the search for dominators.

import { type Graph, type NodeId, SLICE, touch, UNREACHED } from './graph.js';

/** A size for each node, in words of 8 bytes. 32 bits are enough for a heap below 32 GB. */
export type Sizes = Uint32Array | Float64Array;

/** In `waiting`, a node that never stops waiting. */
const PINNED = 0xff;

/**
 * Removes the leaves of the tree of paths, again and again, and adds the size of each to its parent. Both ends of an edge that is
 * not in the tree are pinned, so they stay, and so do the paths to them. It goes through the arrays in order, which the processor
 * reads ahead, where a walk down the tree would wait for memory at each node.
 */
export class LeafSummer {
  /**
   * For each node, how many of its children are left. A node with too many to count is pinned, which does no harm. In the end it
   * is 0 for all but the nodes that stay.
   */
  readonly waiting: Uint8Array;
  /** How many nodes have a path, not counting the root. */
  reachedCount = 0;
  removedCount = 0;
  touched = 0;

  constructor(
    private readonly graph: Graph,
    private readonly previous: Int32Array,
    private readonly wordsOf: (node: NodeId) => number,
    private readonly sums: Sizes,
  ) {
    this.waiting = new Uint8Array(graph.root + 1);
  }

  /** Fills `sums` with each node's size plus the sizes of all that were removed below it. */
  run(onProgress: (done: number, total: number) => void): void {
    const { root } = this.graph;
    this.waiting[root] = PINNED;
    this.pinOtherEdges(root, root + 1);
    for (let first = 0; first < root; first += SLICE) {
      onProgress(first, 2 * root);
      this.countChildren(first, Math.min(root, first + SLICE));
      this.pinOtherEdges(first, Math.min(root, first + SLICE));
    }
    for (let first = 0; first < root; first += SLICE) {
      onProgress(root + first, 2 * root);
      this.removeLeaves(first, Math.min(root, first + SLICE));
    }
  }

  private countChildren(first: NodeId, end: NodeId): void {
    const { previous, waiting, sums, wordsOf } = this;
    let count = 0;
    for (let node = first; node < end; node++) {
      const parent = previous[node];
      if (parent === UNREACHED) continue;
      sums[node] = wordsOf(node);
      if (waiting[parent] !== PINNED) waiting[parent]++;
      count++;
    }
    this.reachedCount += count;
  }

  private pinOtherEdges(first: NodeId, end: NodeId): void {
    const { previous, waiting } = this;
    const { firstEdge, targets } = this.graph;
    this.touched ^= touch(previous, targets, firstEdge[first], Math.min(firstEdge[end], firstEdge[first] + 2 * SLICE));
    for (let node = first; node < end; node++) {
      if (previous[node] === UNREACHED) continue;
      for (let edge = firstEdge[node], last = firstEdge[node + 1]; edge < last; edge++) {
        const target = targets[edge];
        if (previous[target] === node || target === node) continue;
        waiting[node] = PINNED;
        waiting[target] = PINNED;
      }
    }
  }

  private removeLeaves(first: NodeId, end: NodeId): void {
    const { previous, waiting, sums } = this;
    let count = 0;
    for (let next = first; next < end; next++) {
      if (previous[next] === UNREACHED) continue;
      // A parent that has become a leaf is removed now if its turn has passed, and otherwise when that comes.
      for (let node = next; node <= next && waiting[node] === 0; ) {
        const parent = previous[node];
        sums[parent] += sums[node];
        count++;
        if (waiting[parent] === PINNED) break;
        waiting[parent]--;
        node = parent;
      }
    }
    this.removedCount += count;
  }
}
