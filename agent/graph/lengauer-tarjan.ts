// Finds dominators. Node a dominates node b if every path from the root to b goes through a.
//
// This is the simple version, with path compression, of T. Lengauer and R. E. Tarjan, "A Fast Algorithm for Finding Dominators
// in a Flowgraph", ACM TOPLAS 1(1), 1979. The steps below are numbered as in that paper. The buckets share one array, as in
// L. Georgiadis, R. E. Tarjan and R. F. Werneck, "Finding Dominators in Practice", JGAA 10(1), 2006. That paper's Semi-NCA is
// not used, because it takes quadratic time on a shape that heaps often have: a queue whose items a map also holds.
//
// Nothing here recurses, since a linked list can be millions of nodes deep.

import { freeNow } from '../base/column.js';
import { type EdgeId, type Graph, type NodeId, PROGRESS_MASK } from './graph.js';
import { TO_SEARCH } from './tree-sums.js';

/** The position of a node in the preorder of the depth-first search. The root's is 0, and a dominator's is less than its nodes'. */
export type DfsNumber = number & { readonly brand?: 'dfs' };

type OnProgress = (done: number, total: number) => void;

/** What the depth-first search finds. Each array is indexed by DfsNumber. */
interface SpanningTree {
  readonly nodeOf: Int32Array;
  /** The number of each node's parent in the search. */
  readonly parent: Int32Array;
  /** The least number that has an edge to this one. Step 2 lowers it further, to the semidominator. */
  readonly semi: Int32Array;
  /** How many edges come from higher numbers. `predecessorsFromAbove` turns the counts into offsets. */
  readonly firstPredecessor: Uint32Array;
}

/** Step 1: numbers the nodes that are TO_SEARCH in `numberOf`, in depth-first order. */
function depthFirst(
  { root, firstEdge, targets }: Graph,
  numberOf: Int32Array,
  count: number,
  onProgress: OnProgress,
): SpanningTree {
  const nodeOf = new Int32Array(count);
  const parent = new Int32Array(count);
  const semi = new Int32Array(count);
  const firstPredecessor = new Uint32Array(count + 1);
  const edgesFollowed = new Int32Array(count);
  let next: DfsNumber = 1;
  numberOf[root] = 0;
  nodeOf[0] = root;
  parent[0] = -1;
  for (let current: DfsNumber = 0; current >= 0; ) {
    const node: NodeId = nodeOf[current];
    const edge: EdgeId = firstEdge[node] + edgesFollowed[current];
    if (edge === firstEdge[node + 1]) {
      current = parent[current];
      continue;
    }
    edgesFollowed[current]++;
    const target: NodeId = targets[edge];
    const number: DfsNumber = numberOf[target];
    // The root, or a node that is not part of this search.
    if (number === 0) continue;
    if (number === TO_SEARCH) {
      if ((next & PROGRESS_MASK) === 0) onProgress(next, 2 * count);
      numberOf[target] = next;
      nodeOf[next] = target;
      parent[next] = current;
      semi[next] = current;
      current = next++;
    } else if (number < current) firstPredecessor[number]++;
    // An edge from a lower number is a candidate for the semidominator as it stands, so it need not be stored.
    else if (current < semi[number]) semi[number] = current;
  }
  freeNow(edgesFollowed);
  return { nodeOf, parent, semi, firstPredecessor };
}

/** For each number, the higher numbers that have an edge to it. They start at its entry in `firstPredecessor`. */
function predecessorsFromAbove(
  { firstEdge, targets }: Graph,
  numberOf: Int32Array,
  { nodeOf, firstPredecessor }: SpanningTree,
): Int32Array {
  const count = nodeOf.length;
  for (let number = 1; number <= count; number++) firstPredecessor[number] += firstPredecessor[number - 1];
  const predecessors = new Int32Array(firstPredecessor[count]);
  for (let source: DfsNumber = 1; source < count; source++) {
    for (let edge: EdgeId = firstEdge[nodeOf[source]], end = firstEdge[nodeOf[source] + 1]; edge < end; edge++) {
      const number: DfsNumber = numberOf[targets[edge]];
      if (number !== 0 && number < source) predecessors[--firstPredecessor[number]] = source;
    }
  }
  return predecessors;
}

/** Steps 2 to 4. Gives the number of each number's immediate dominator. It overwrites the tree's `parent` and `semi`. */
function findDominators(
  { parent, semi, firstPredecessor }: SpanningTree,
  predecessors: Int32Array,
  onProgress: OnProgress,
): Int32Array {
  const count = parent.length;
  // The paper's forest starts as the spanning tree, and path compression shortens it in place.
  const ancestor = parent;
  // The number with the least semidominator on the path that each link of the forest stands for.
  const label = new Int32Array(count);
  for (let number = 0; number < count; number++) label[number] = number;
  const path = new Int32Array(count);
  // The paper's EVAL. Numbers are processed downwards, so exactly those above `current` have been linked into the forest.
  const evaluate = (start: DfsNumber, current: DfsNumber): DfsNumber => {
    let depth = 0;
    for (let each = start; ancestor[each] > current; each = ancestor[each]) path[depth++] = each;
    while (depth > 0) {
      const each = path[--depth];
      const above = ancestor[each];
      if (semi[label[above]] < semi[label[each]]) label[each] = label[above];
      ancestor[each] = ancestor[above];
    }
    return label[start];
  };
  // These arrays can be most of our memory, so three share one. A number's entry is the head of its bucket until it is
  // processed, then its link in its semidominator's bucket, and its dominator once that bucket is emptied. 0 ends a bucket.
  const dominator = new Int32Array(count);
  const [bucketHead, nextInBucket] = [dominator, dominator];
  for (let number: DfsNumber = count - 1; number >= 0; number--) {
    if ((number & PROGRESS_MASK) === 0) onProgress(2 * count - number, 2 * count);
    // Step 3: each node whose semidominator this is gets its dominator, or else a node that has the same dominator.
    for (let member: DfsNumber = bucketHead[number]; member !== 0; ) {
      const next = nextInBucket[member];
      const least = evaluate(member, number);
      dominator[member] = semi[least] < number ? least : number;
      member = next;
    }
    if (number === 0) break;
    // Step 2: the semidominator.
    for (let index = firstPredecessor[number]; index < firstPredecessor[number + 1]; index++)
      semi[number] = Math.min(semi[number], semi[evaluate(predecessors[index], number)]);
    // If that is the parent, it is the dominator too, and the node needs no bucket.
    if (semi[number] === ancestor[number]) dominator[number] = semi[number];
    else {
      nextInBucket[number] = bucketHead[semi[number]];
      bucketHead[semi[number]] = number;
    }
  }
  // Step 4: the dominators that step 3 gave only by way of another node.
  dominator[0] = 0;
  for (let number = 1; number < count; number++)
    if (dominator[number] !== semi[number]) dominator[number] = dominator[dominator[number]];
  freeNow(label, path);
  return dominator;
}

/** The nodes that were searched, and their dominators. */
export interface SearchedNodes {
  /** By NodeId, its DfsNumber. It is 0 for the root, and also for a node that was not searched. */
  readonly numberOf: Int32Array;
  /** By DfsNumber, its NodeId. */
  readonly nodeOf: Int32Array;
  /** By DfsNumber, the DfsNumber of its immediate dominator. */
  readonly dominator: Int32Array;
}

/** Finds the dominators among the `count` nodes that are TO_SEARCH in `marks`. That array becomes the result's `numberOf`. */
export function searchDominators(
  graph: Graph,
  marks: Int32Array,
  count: number,
  onProgress: OnProgress,
): SearchedNodes {
  const tree = depthFirst(graph, marks, count, onProgress);
  const predecessors = predecessorsFromAbove(graph, marks, tree);
  const dominator = findDominators(tree, predecessors, onProgress);
  freeNow(predecessors, tree.parent, tree.semi, tree.firstPredecessor);
  return { numberOf: marks, nodeOf: tree.nodeOf, dominator };
}
