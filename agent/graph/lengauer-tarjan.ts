// Finds dominators. Node a dominates node b if every path from the root to b goes through a.
//
// This is the simple version, with path compression, of T. Lengauer and R. E. Tarjan, "A Fast Algorithm for Finding Dominators
// in a Flowgraph", ACM TOPLAS 1(1), 1979. The steps below are numbered as in that paper. The buckets share one array, as in
// L. Georgiadis, R. E. Tarjan and R. F. Werneck, "Finding Dominators in Practice", JGAA 10(1), 2006. That paper's Semi-NCA is
// not used, because it takes quadratic time on a shape that heaps often have: a queue whose items a map also holds.

import { freeNow } from '../base/column.js';
import type { DfsNumber, SpanningTree } from './depth-first.js';
import { SLICE } from './graph.js';

/** Steps 2 and 3. Step 1 is the depth-first search. */
class Semidominators {
  /**
   * These arrays can be most of our memory, so three share this one. A number's entry is the head of its bucket until it is
   * processed, then its link in its semidominator's bucket, and its dominator once that bucket is emptied. 0 ends a bucket. A
   * negative entry means "the same dominator as that number".
   */
  readonly dominator: Int32Array;
  /** The paper's forest starts as the spanning tree, and path compression shortens it in place. */
  private readonly ancestor: Int32Array;
  /** For each link of the forest, the least semidominator on the path that it stands for, and the number that has it. */
  private readonly leastSemi: Int32Array;
  private readonly label: Int32Array;
  private readonly path: Int32Array;

  constructor(private readonly tree: SpanningTree) {
    this.ancestor = tree.parent;
    [this.dominator, this.leastSemi, this.label, this.path] = [0, 1, 2, 3].map(
      () => new Int32Array(tree.parent.length),
    );
  }

  /** Processes the numbers below `end`, down to `first`. */
  process(first: DfsNumber, end: DfsNumber): void {
    const { dominator, ancestor, leastSemi, label } = this;
    const { firstPredecessor, predecessors } = this.tree;
    const [bucketHead, nextInBucket] = [dominator, dominator];
    for (let number = end - 1; number >= first; number--) {
      // Step 3: each node whose semidominator this is gets its dominator, or else a node that has the same dominator.
      for (let member: DfsNumber = bucketHead[number]; member !== 0; ) {
        const next = nextInBucket[member];
        if (ancestor[member] > number) this.compress(member, number);
        dominator[member] = leastSemi[member] < number ? -label[member] : number;
        member = next;
      }
      // Step 2: the semidominator.
      const parent = ancestor[number];
      let semi = parent;
      for (let index = firstPredecessor[number], last = firstPredecessor[number + 1]; index < last; index++) {
        let candidate = predecessors[index];
        if (candidate > number) {
          if (ancestor[candidate] > number) this.compress(candidate, number);
          candidate = leastSemi[candidate];
        }
        if (candidate < semi) semi = candidate;
      }
      leastSemi[number] = semi;
      label[number] = number;
      // If that is the parent, it is the dominator too, and the node needs no bucket.
      if (semi === parent) dominator[number] = parent;
      else {
        nextInBucket[number] = bucketHead[semi];
        bucketHead[semi] = number;
      }
    }
  }

  free(): void {
    freeNow(this.ancestor, this.leastSemi, this.label, this.path);
  }

  /** The paper's COMPRESS. Numbers are processed downwards, so exactly those above `current` have been linked into the forest. */
  private compress(start: DfsNumber, current: DfsNumber): void {
    const { ancestor, leastSemi, label, path } = this;
    let depth = 0;
    for (let each = start; ancestor[each] > current; each = ancestor[each]) path[depth++] = each;
    while (depth > 0) {
      const each = path[--depth];
      const above = ancestor[each];
      if (leastSemi[above] < leastSemi[each]) {
        leastSemi[each] = leastSemi[above];
        label[each] = label[above];
      }
      ancestor[each] = ancestor[above];
    }
  }
}

/** Gives the number of each number's immediate dominator. It uses up the tree's `parent`. */
export function findDominators(tree: SpanningTree, onProgress: (done: number) => void): Int32Array {
  const count = tree.parent.length;
  const steps = new Semidominators(tree);
  for (let end = count; end > 0; end -= SLICE) {
    onProgress(count - end);
    steps.process(Math.max(0, end - SLICE), end);
  }
  steps.free();
  // Step 4: the dominators that step 3 gave only by way of another node.
  const { dominator } = steps;
  for (let number = 1; number < count; number++)
    if (dominator[number] < 0) dominator[number] = dominator[-dominator[number]];
  return dominator;
}
