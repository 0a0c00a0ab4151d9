// The dominator tree and the retained sizes of a graph. A first pass sums the subtrees in which each node has one holder, and
// Lengauer-Tarjan does the rest.

import { popCount } from '../base/address-set.js';
import { freeNow, sharedArray } from '../base/column.js';
import { type DfsNumber, depthFirst, type SpanningTree } from './depth-first.js';
import { BLOCK, type Graph, type NodeId, touch, UNREACHED } from './graph.js';
import { findDominators } from './lengauer-tarjan.js';
import { BYTES_FOR, checkMemory, checkNumbering } from './limits.js';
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

/** Gives a bit for each node that is shared. */
function findShared(
  { nodeOf, firstPredecessor }: SpanningTree,
  dominator: Int32Array,
  previous: Int32Array,
): Int32Array {
  const bits = new Int32Array(Math.ceil(previous.length / 32));
  for (let number = 1; number < nodeOf.length; number++) {
    if (firstPredecessor[number] === firstPredecessor[number + 1]) continue;
    const node = nodeOf[number];
    bits[node >> 5] |= Number(nodeOf[dominator[number]] !== previous[node]) << node;
  }
  return bits;
}

/** Lists the shared nodes in order, with their dominators and holders. It reads in the order of the search, and writes out of order. */
class SharedLister {
  readonly arrays: Omit<DominatorArrays, 'retained'>;
  touched = 0;
  /** For each word of `isShared`, how many shared nodes come before it. */
  private readonly ranks: Int32Array;
  private readonly lowest = new Int32Array(HOLDERS_STORED);
  private readonly ranges: { start: Int32Array; end: Int32Array };

  constructor(
    private readonly tree: SpanningTree,
    private readonly dominator: Int32Array,
    private readonly isShared: Int32Array,
  ) {
    this.ranks = new Int32Array(isShared.length);
    let count = 0;
    for (let word = 0; word < isShared.length; word++) {
      this.ranks[word] = count;
      count += popCount(isShared[word]);
    }
    this.arrays = {
      sharedNodes: sharedArray(Int32Array, count),
      sharedDominators: sharedArray(Int32Array, count),
      sharedHolders: sharedArray(Int32Array, HOLDERS_STORED * count),
    };
    this.ranges = preorderRanges(dominator);
  }

  run(): void {
    const { length } = this.dominator;
    for (let first = 1; first < length; first += BLOCK) this.addFrom(first, Math.min(length, first + BLOCK));
    freeNow(this.ranges.start, this.ranges.end);
  }

  private addFrom(first: DfsNumber, end: DfsNumber): void {
    const { dominator, isShared, ranks } = this;
    const { nodeOf, firstPredecessor, predecessors } = this.tree;
    const { sharedNodes, sharedDominators } = this.arrays;
    for (const array of [nodeOf, this.ranges.start])
      this.touched ^= touch(array, predecessors, firstPredecessor[first], firstPredecessor[end]);
    for (let number = first; number < end; number++) {
      if (firstPredecessor[number] === firstPredecessor[number + 1]) continue;
      const node: NodeId = nodeOf[number];
      const bits = isShared[node >> 5];
      if (((bits >>> node) & 1) === 0) continue;
      const index = ranks[node >> 5] + popCount(bits & ~(-1 << node));
      sharedNodes[index] = node;
      sharedDominators[index] = nodeOf[dominator[number]];
      this.listHolders(number, HOLDERS_STORED * index);
    }
  }

  /** Stores the lowest nodes, in order, from the entry `first` on. */
  private listHolders(held: DfsNumber, first: number): void {
    const { lowest } = this;
    const { start, end } = this.ranges;
    const { nodeOf, firstPredecessor, predecessors } = this.tree;
    for (let at = 0; at < HOLDERS_STORED; at++) lowest[at] = UNREACHED;
    for (let index = firstPredecessor[held], last = firstPredecessor[held + 1]; index < last; index++) {
      const number = predecessors[index];
      // The root is no object that could be shown as a holder.
      if (number === 0 || (start[number] >= start[held] && start[number] < end[held])) continue;
      for (let at = 0, node = nodeOf[number]; at < HOLDERS_STORED && node !== UNREACHED; at++) {
        const known = lowest[at];
        if (known === node) break;
        if (known !== UNREACHED && known < node) continue;
        lowest[at] = node;
        node = known;
      }
    }
    for (let at = 0; at < HOLDERS_STORED; at++) this.arrays.sharedHolders[first + at] = lowest[at];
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
  const summer = new LeafSummer(graph, previous, wordsOf, retained);
  summer.run(onProgress);
  const { waiting: isSearched, reachedCount, removedCount } = summer;
  const count = 1 + reachedCount - removedCount;
  checkNumbering(count, 'objects that are shared or lead to shared ones');
  checkMemory(`finding the dominators of ${count} objects`, BYTES_FOR.searchedNode * count);
  const tree = depthFirst(graph, isSearched, count, (done) => onProgress(done, 2 * count));
  freeNow(isSearched);
  const dominator = findDominators(tree, (done) => onProgress(count + done, 2 * count));
  sumUpwards(tree, dominator, retained);
  const shared = new SharedLister(tree, dominator, findShared(tree, dominator, previous));
  shared.run();
  freeNow(tree.nodeOf, tree.firstPredecessor, tree.predecessors, dominator);
  return { arrays: { retained, ...shared.arrays }, reachableCount: reachedCount };
}
