import { freeNow } from '../../../base/column.js';
import { type Graph, PROGRESS_MASK } from './graph.js';

// Most objects have one holder, which is then their dominator. This finds the others, and the sizes as if there were none.

/** In words. A heap of 32 GB or more needs the wider kind. */
export type Sizes = Uint32Array | Float64Array;

/** In `marks`, a node that the dominator search needs and has not met yet. Zero is for all the others. */
export const TO_SEARCH = -1;

/**
 * Adds each node's size to those before it on its path. Marks both ends of each edge that is on no path, with the paths
 * to them, and gives the number of marks.
 */
export function sumAlongPaths(
  { root, firstEdge, targets }: Graph,
  previous: Int32Array,
  sizeOf: (node: number) => number,
  sums: Sizes,
  marks: Int32Array,
  onProgress: (done: number) => void,
): number {
  let marked = 0;
  const markPathTo = (last: number): void => {
    for (let node = last; marks[node] === 0; node = previous[node]) {
      marks[node] = TO_SEARCH;
      marked++;
    }
  };
  markPathTo(root);
  // For each node on the present path, its next edge. Pages that are never written cost nothing.
  const resumeAt = new Uint32Array(root + 1);
  let depth = 0;
  let node = root;
  let edge = firstEdge[root];
  for (let done = 0; ; ) {
    if (edge === firstEdge[node + 1]) {
      if (depth === 0) break;
      sums[previous[node]] += sums[node];
      node = previous[node];
      edge = resumeAt[--depth];
      continue;
    }
    const target = targets[edge++];
    if (previous[target] !== node) {
      if (target === node) continue;
      markPathTo(node);
      markPathTo(target);
    } else if (sums[target] === 0) {
      if ((done++ & PROGRESS_MASK) === 0) onProgress(done);
      sums[target] = sizeOf(target);
      resumeAt[depth++] = edge;
      node = target;
      edge = firstEdge[node];
    }
  }
  freeNow(resumeAt);
  return marked;
}
