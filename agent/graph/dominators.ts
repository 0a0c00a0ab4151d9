// The dominator tree and the retained sizes of a graph. A first pass sums the subtrees in which each node has one holder, and
// Lengauer-Tarjan does the rest.

import { freeNow, sharedArray } from '../base/column.js';
import { type DfsNumber, depthFirst, type SpanningTree } from './depth-first.js';
import { type Graph, type NodeId, SLICE, UNREACHED } from './graph.js';
import { findDominators } from './lengauer-tarjan.js';
import { BYTES_FOR, checkMemory } from './limits.js';
import { LeafSummer, type Sizes } from './tree-sums.js';

/** An answer shows 3 holders of a shared node. 4 are stored, to know whether the list was cut. */
export const HOLDERS_SHOWN = 3;
export const HOLDERS_STORED = HOLDERS_SHOWN + 1;

/**
 * The dominator tree. Most nodes are dominated by the node before them on their path, so only the others are listed. Those are
 * called shared, since more than one holder leads to them.
 */
export type DominatorArrays = {
  /** For each node, its own size plus the sizes of all that it dominates, in words. It is 0 for an unreachable node. */
  readonly retained: Sizes;
  /** The shared nodes, in order. */
  readonly sharedNodes: Int32Array;
  /** The immediate dominator of each of those. */
  readonly sharedDominators: Int32Array;
  /** For each of those, the first HOLDERS_STORED nodes that have an edge to it and that it does not dominate, or UNREACHED. */
  readonly sharedHolders: Int32Array;
};

/** A node's dominator has a lower number, so a sum is whole by the time that it is passed on. */
function sumUpwards({ nodeOf }: SpanningTree, dominator: Int32Array, sums: Sizes): void {
  for (let number = nodeOf.length - 1; number > 0; number--) sums[nodeOf[dominator[number]]] += sums[nodeOf[number]];
}

/** Numbers the dominator tree in preorder: a dominates b if start[a] <= start[b] < end[a]. Both are indexed by DfsNumber. */
function preorderRanges(dominator: Int32Array): { start: Int32Array; end: Int32Array } {
  const start = new Int32Array(dominator.length);
  // The first loop makes this the size of each subtree. The second makes it the next free position in that subtree.
  const end = new Int32Array(dominator.length).fill(1);
  for (let number = dominator.length - 1; number > 0; number--) end[dominator[number]] += end[number];
  end[0] = 1;
  for (let number = 1; number < dominator.length; number++) {
    start[number] = end[dominator[number]];
    end[dominator[number]] += end[number];
    end[number] = start[number] + 1;
  }
  return { start, end };
}

/** Lists the shared nodes in order, with their dominators and holders. */
class SharedLister {
  count = 0;
  /** Their pages take no memory until they are written. */
  readonly nodes: Int32Array;
  readonly dominators: Int32Array;
  readonly holders: Int32Array;
  private readonly ranges: { start: Int32Array; end: Int32Array };

  constructor(
    private readonly tree: SpanningTree,
    private readonly dominator: Int32Array,
    private readonly previous: Int32Array,
  ) {
    const most = Math.min(dominator.length, tree.predecessors.length);
    this.nodes = sharedArray(Int32Array, most);
    this.dominators = sharedArray(Int32Array, most);
    this.holders = sharedArray(Int32Array, HOLDERS_STORED * most);
    this.ranges = preorderRanges(dominator);
  }

  addFrom(first: NodeId, end: NodeId, isSearched: Uint8Array): void {
    const { dominator, previous } = this;
    const { numberOf, nodeOf, firstPredecessor } = this.tree;
    for (let node = first; node < end; node++) {
      if (isSearched[node] === 0) continue;
      const number = numberOf[node];
      if (firstPredecessor[number] === firstPredecessor[number + 1]) continue;
      const above = nodeOf[dominator[number]];
      if (above === previous[node]) continue;
      this.nodes[this.count] = node;
      this.dominators[this.count] = above;
      this.listHolders(number, HOLDERS_STORED * this.count++);
    }
  }

  free(): void {
    freeNow(this.ranges.start, this.ranges.end);
  }

  /** Keeps the lowest nodes, in order, from the entry `first` on. */
  private listHolders(held: DfsNumber, first: number): void {
    const { holders } = this;
    const { start, end } = this.ranges;
    const { nodeOf, firstPredecessor, predecessors } = this.tree;
    for (let at = first; at < first + HOLDERS_STORED; at++) holders[at] = UNREACHED;
    for (let index = firstPredecessor[held], last = firstPredecessor[held + 1]; index < last; index++) {
      const number = predecessors[index];
      // The root is no object that could be shown as a holder.
      if (number === 0 || (number > held && start[number] >= start[held] && start[number] < end[held])) continue;
      for (let at = first, node = nodeOf[number]; at < first + HOLDERS_STORED && node !== UNREACHED; at++) {
        const known = holders[at];
        if (known === node) break;
        if (known !== UNREACHED && known < node) continue;
        holders[at] = node;
        node = known;
      }
    }
  }
}

/**
 * Finds the dominators and the retained sizes. `previous` is any tree of paths from the root, and `retained` is an array of
 * zeros that gets the sizes.
 */
export function findRetained(
  graph: Graph,
  previous: Int32Array,
  wordsOf: (node: NodeId) => number,
  retained: Sizes,
  onProgress: (done: number, total: number) => void = () => {},
): { arrays: DominatorArrays; reachableCount: number } {
  const { root } = graph;
  const summer = new LeafSummer(graph, previous, wordsOf, retained);
  summer.run(onProgress);
  const { waiting: isSearched, reachedCount, removedCount } = summer;
  const count = 1 + reachedCount - removedCount;
  checkMemory(`finding the dominators of ${count} objects`, BYTES_FOR.searchedNode * count);
  const tree = depthFirst(graph, isSearched, count, (done) => onProgress(done, 2 * count));
  const dominator = findDominators(tree, (done) => onProgress(count + done, 2 * count));
  sumUpwards(tree, dominator, retained);
  const shared = new SharedLister(tree, dominator, previous);
  for (let first = 0; first < root; first += SLICE) shared.addFrom(first, Math.min(root, first + SLICE), isSearched);
  shared.free();
  freeNow(tree.numberOf, tree.nodeOf, tree.firstPredecessor, tree.predecessors, dominator, isSearched);
  const arrays = {
    retained,
    sharedNodes: shared.nodes.subarray(0, shared.count),
    sharedDominators: shared.dominators.subarray(0, shared.count),
    sharedHolders: shared.holders.subarray(0, HOLDERS_STORED * shared.count),
  };
  return { arrays, reachableCount: reachedCount };
}
