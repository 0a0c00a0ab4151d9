// Finds dominators. Node a dominates node b if every path from the root to b goes through a.
//
// This is the simple version, with path compression, of T. Lengauer and R. E. Tarjan, "A Fast Algorithm for Finding Dominators
// in a Flowgraph", ACM TOPLAS 1(1), 1979. The steps below are numbered as in that paper. The buckets share one array, as in
// L. Georgiadis, R. E. Tarjan and R. F. Werneck, "Finding Dominators in Practice", JGAA 10(1), 2006. That paper's Semi-NCA is
// not used, because it takes quadratic time on a shape that heaps often have: a queue whose items a map also holds.

import { freeNow } from '../base/column.js';
import type { DfsNumber, SpanningTree } from './depth-first.js';
import { BLOCK, SLICE } from './graph.js';

/** Steps 2 and 3. Step 1 is the depth-first search. */
class Semidominators {
  /**
   * These arrays can be most of our memory, so three share this one. A number's entry is the head of its bucket until it is
   * processed, then its link in its semidominator's bucket, and its dominator once that bucket is emptied. 0 ends a bucket. A
   * negative entry means "the same dominator as that number".
   */
  readonly dominator: Int32Array;
  /**
   * The paper's forest, with three entries for each number that has been processed: its ancestor, the least semidominator on the
   * path that this link stands for, and the number that has that. They are side by side, so that one cache miss gets them all.
   */
  private readonly forest: Int32Array;
  private readonly path: Int32Array;
  touched = 0;

  constructor(private readonly tree: SpanningTree) {
    const count = tree.parent.length;
    this.dominator = new Int32Array(count);
    this.forest = new Int32Array(3 * count);
    this.path = new Int32Array(count);
  }

  /** Processes the numbers below `end`, down to `first`. */
  process(first: DfsNumber, end: DfsNumber): void {
    const { dominator, forest } = this;
    const { parent: parents, firstPredecessor, predecessors } = this.tree;
    const [bucketHead, nextInBucket] = [dominator, dominator];
    this.touchPaths(firstPredecessor[first], firstPredecessor[end]);
    for (let number = end - 1; number >= first; number--) {
      // Step 3: each node whose semidominator this is gets its dominator, or else a node that has the same dominator.
      for (let member: DfsNumber = bucketHead[number]; member !== 0; ) {
        const next = nextInBucket[member];
        if (forest[3 * member] > number) this.compress(member, number);
        dominator[member] = forest[3 * member + 1] < number ? -forest[3 * member + 2] : number;
        member = next;
      }
      // Step 2: the semidominator.
      const parent = parents[number];
      let semi = parent;
      for (let index = firstPredecessor[number], last = firstPredecessor[number + 1]; index < last; index++) {
        let candidate = predecessors[index];
        if (candidate > number) {
          if (forest[3 * candidate] > number) this.compress(candidate, number);
          candidate = forest[3 * candidate + 1];
        }
        if (candidate < semi) semi = candidate;
      }
      forest[3 * number] = parent;
      forest[3 * number + 1] = semi;
      forest[3 * number + 2] = number;
      // If that is the parent, it is the dominator too, and the node needs no bucket.
      if (semi === parent) dominator[number] = parent;
      else {
        nextInBucket[number] = bucketHead[semi];
        bucketHead[semi] = number;
      }
    }
  }

  free(): void {
    freeNow(this.tree.parent, this.forest, this.path);
  }

  /** Brings the first two links above each of these predecessors into the cache, as `touch` does. */
  private touchPaths(first: number, end: number): void {
    const { forest } = this;
    const { predecessors } = this.tree;
    let all = 0;
    for (let index = first; index < end; index++) all ^= forest[3 * forest[3 * predecessors[index]]];
    this.touched ^= all;
  }

  /** The paper's COMPRESS. Numbers are processed downwards, so exactly those above `current` have been linked into the forest. */
  private compress(start: DfsNumber, current: DfsNumber): void {
    const { forest, path } = this;
    let depth = 0;
    for (let each = start; forest[3 * each] > current; each = forest[3 * each]) path[depth++] = each;
    while (depth > 0) {
      const link = 3 * path[--depth];
      const above = 3 * forest[link];
      if (forest[above + 1] < forest[link + 1]) {
        forest[link + 1] = forest[above + 1];
        forest[link + 2] = forest[above + 2];
      }
      forest[link] = forest[above];
    }
  }
}

/** Gives the number of each number's immediate dominator. It uses up the tree's `parent`. */
export function findDominators(tree: SpanningTree, onProgress: (done: number) => void): Int32Array {
  const count = tree.parent.length;
  const steps = new Semidominators(tree);
  for (let end = count; end > 0; end -= BLOCK) {
    if ((count - end) % SLICE === 0) onProgress(count - end);
    steps.process(Math.max(0, end - BLOCK), end);
  }
  steps.free();
  // Step 4: the dominators that step 3 gave only by way of another node.
  const { dominator } = steps;
  for (let number = 1; number < count; number++)
    if (dominator[number] < 0) dominator[number] = dominator[-dominator[number]];
  return dominator;
}
