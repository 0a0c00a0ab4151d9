// The dominator tree and the retained sizes of a graph. A first pass sums sizes up the tree of shortest paths, and
// Lengauer-Tarjan then corrects the nodes that have more than one holder.

import { freeNow, selected } from '../base/column.js';
import { type Graph, type NodeId, UNREACHED } from './graph.js';
import { type SearchedNodes, searchDominators } from './lengauer-tarjan.js';
import { BYTES_FOR, checkMemory } from './limits.js';
import { PathSummer, type Sizes } from './tree-sums.js';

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

/** Turns sums up the tree of paths into sums up the dominator tree. The two trees differ only among the searched nodes. */
function correctSums({ nodeOf, dominator }: SearchedNodes, previous: Int32Array, sums: Sizes): void {
  const whole = new Float64Array(nodeOf.length);
  for (let number = 1; number < nodeOf.length; number++) whole[number] = sums[nodeOf[number]];
  for (let number = 1; number < nodeOf.length; number++) sums[previous[nodeOf[number]]] -= whole[number];
  for (let number = nodeOf.length - 1; number > 0; number--) sums[nodeOf[dominator[number]]] += sums[nodeOf[number]];
  freeNow(whole);
}

/** Numbers the dominator tree in preorder: a dominates b if start[a] <= start[b] < end[a]. Both are indexed by DfsNumber. */
function preorderRanges({ dominator }: SearchedNodes): { start: Int32Array; end: Int32Array } {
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

function findShared(
  { firstEdge, targets }: Graph,
  searched: SearchedNodes,
  previous: Int32Array,
): Omit<DominatorArrays, 'retained'> {
  const { numberOf, nodeOf, dominator } = searched;
  const dominatorOf = (node: NodeId): NodeId => nodeOf[dominator[numberOf[node]]];
  // The root sorts last, and is left out because it is no object that could be shown as a holder.
  const inOrder = nodeOf.slice().sort().subarray(0, -1);
  const sharedNodes = selected(inOrder, (node) => dominatorOf(node) !== previous[node]);
  // By DfsNumber, the node's index among the shared nodes plus 1, or 0 if it is not shared.
  const sharedIndexes = new Int32Array(nodeOf.length);
  for (let index = 0; index < sharedNodes.length; index++) sharedIndexes[numberOf[sharedNodes[index]]] = index + 1;

  const { start, end } = preorderRanges(searched);
  const sharedHolders = new Int32Array(HOLDERS_STORED * sharedNodes.length).fill(UNREACHED);
  for (const node of inOrder) {
    const position = start[numberOf[node]];
    for (let edge = firstEdge[node], last = firstEdge[node + 1]; edge < last; edge++) {
      const held = numberOf[targets[edge]];
      if (sharedIndexes[held] === 0 || (position >= start[held] && position < end[held])) continue;
      const full = HOLDERS_STORED * sharedIndexes[held];
      let at = full - HOLDERS_STORED;
      while (at < full && sharedHolders[at] !== UNREACHED && sharedHolders[at] !== node) at++;
      if (at < full) sharedHolders[at] = node;
    }
  }
  freeNow(inOrder, sharedIndexes, start, end);
  return { sharedNodes, sharedDominators: sharedNodes.map(dominatorOf), sharedHolders };
}

/**
 * Finds the dominators and the retained sizes. `previous` is any tree of paths from the root, and `retained` is an array of
 * zeros that gets the sizes. No node may have the size 0.
 */
export function findRetained(
  graph: Graph,
  previous: Int32Array,
  wordsOf: (node: NodeId) => number,
  retained: Sizes,
  onProgress: (done: number, total: number) => void = () => {},
): { arrays: DominatorArrays; reachableCount: number } {
  const marks = new Int32Array(graph.root + 1);
  const summer = new PathSummer(graph, previous, wordsOf, retained, marks);
  summer.run((done) => onProgress(done, graph.root));
  const count = summer.markedCount;
  checkMemory(`finding the dominators of ${count} objects`, BYTES_FOR.searchedNode * count);
  const searched = searchDominators(graph, marks, count, onProgress);
  correctSums(searched, previous, retained);
  const shared = findShared(graph, searched, previous);
  freeNow(...Object.values(searched));
  return { arrays: { retained, ...shared }, reachableCount: summer.count };
}
