import { freeNow, selected } from '../../../base/column.js';
import type { Built } from '../indexed.js';
import { type Graph, UNREACHED } from './graph.js';
import { BYTES_FOR, checkMemory } from './graph-limits.js';
import { type SearchedNodes, searchDominators } from './lengauer-tarjan.js';
import { PathSummer, type Sizes } from './tree-sums.js';

/** One more than this are kept for an object, to tell whether there are more. */
export const HOLDERS_OFFERED = 3;
export const HOLDERS_KEPT = HOLDERS_OFFERED + 1;

/** A live node's dominator is the node before it on its path, unless it is shared. */
export type DominatorArrays = {
  /** By node, in words: its own size and that of all that it dominates. It is 0 for garbage. */
  readonly retained: Sizes;
  /** In order. */
  readonly sharedNodes: Int32Array;
  readonly sharedDominators: Int32Array;
  /** For each shared node, HOLDERS_KEPT places for the first nodes that refer to it and that it does not dominate, or UNREACHED. */
  readonly sharedHolders: Int32Array;
};

/** Turns the sums along paths into sums along dominators. Only searched nodes differ. */
function correctSums({ nodeOf, dominator }: SearchedNodes, previous: Int32Array, sums: Sizes): void {
  const whole = new Float64Array(nodeOf.length);
  for (let number = 1; number < nodeOf.length; number++) whole[number] = sums[nodeOf[number]];
  for (let number = 1; number < nodeOf.length; number++) sums[previous[nodeOf[number]]] -= whole[number];
  for (let number = nodeOf.length - 1; number > 0; number--) sums[nodeOf[dominator[number]]] += sums[nodeOf[number]];
  freeNow(whole);
}

/** Places the searched nodes in a row, in which all that one dominates follows it. */
function dominatedRuns({ dominator }: SearchedNodes): { start: Int32Array; end: Int32Array } {
  const start = new Int32Array(dominator.length);
  // First how many it dominates, and then the next free place in its run.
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
  const dominatorOf = (node: number): number => nodeOf[dominator[numberOf[node]]];
  // The root is the last node, and holds nothing that is shown.
  const inOrder = nodeOf.slice().sort().subarray(0, -1);
  const sharedNodes = selected(inOrder, (node) => dominatorOf(node) !== previous[node]);
  // By number: one more than its index among the shared nodes.
  const places = new Int32Array(nodeOf.length);
  for (let index = 0; index < sharedNodes.length; index++) places[numberOf[sharedNodes[index]]] = index + 1;

  const { start, end } = dominatedRuns(searched);
  const sharedHolders = new Int32Array(HOLDERS_KEPT * sharedNodes.length).fill(UNREACHED);
  for (const node of inOrder) {
    const place = start[numberOf[node]];
    for (let edge = firstEdge[node], last = firstEdge[node + 1]; edge < last; edge++) {
      const held = numberOf[targets[edge]];
      if (places[held] === 0 || (place >= start[held] && place < end[held])) continue;
      const full = HOLDERS_KEPT * places[held];
      let at = full - HOLDERS_KEPT;
      while (at < full && sharedHolders[at] !== UNREACHED && sharedHolders[at] !== node) at++;
      if (at < full) sharedHolders[at] = node;
    }
  }
  freeNow(inOrder, places, start, end);
  return { sharedNodes, sharedDominators: sharedNodes.map(dominatorOf), sharedHolders };
}

/** `previous` is any tree of paths from the root, and `retained` is to be filled. No size may be 0. */
export function findRetained(
  graph: Graph,
  previous: Int32Array,
  wordsOf: (node: number) => number,
  retained: Sizes,
  onProgress: (done: number, total: number) => void = () => {},
): Built<DominatorArrays, { liveObjects: number }> {
  const marks = new Int32Array(graph.root + 1);
  const summer = new PathSummer(graph, previous, wordsOf, retained, marks);
  summer.run((done) => onProgress(done, graph.root));
  const count = summer.markedCount;
  checkMemory(`finding the dominators of ${count} objects`, BYTES_FOR.searchedNode * count);
  const searched = searchDominators(graph, marks, count, onProgress);
  correctSums(searched, previous, retained);
  const shared = findShared(graph, searched, previous);
  freeNow(...Object.values(searched));
  return { arrays: { retained, ...shared }, facts: { liveObjects: summer.count } };
}
