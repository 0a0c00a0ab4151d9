import { freeNow } from '../../../base/column.js';
import { type Graph, SLICE } from './graph.js';

// Most objects have one holder, which is then their dominator. This finds the others, and the sizes as if there were none.

/** In words. A heap of 32 GB or more needs the wider kind. */
export type Sizes = Uint32Array | Float64Array;

/** In `marks`, a node that the dominator search needs and has not met yet. Zero is for all the others. */
export const TO_SEARCH = -1;

/** A depth-first walk along the paths. It goes in slices, since V8 compiles a loop best when it is entered again. */
export class PathSummer {
  /** It marks both ends of each edge that is on no path, and the paths to them. */
  markedCount = 0;
  /** How many nodes it has met, beside the root. */
  count = 0;
  /** For each node on the present path, its next edge. Pages that are never written cost nothing. */
  private readonly resumeAt: Uint32Array;
  private depth = 0;
  private node: number;

  constructor(
    private readonly graph: Graph,
    private readonly previous: Int32Array,
    private readonly wordsOf: (node: number) => number,
    private readonly sums: Sizes,
    private readonly marks: Int32Array,
  ) {
    this.node = graph.root;
    this.resumeAt = new Uint32Array(graph.root + 2);
    this.resumeAt[0] = graph.firstEdge[graph.root];
    this.markPathTo(graph.root);
  }

  /** Adds each node's size to those before it on its path. */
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

  private markPathTo(last: number): void {
    for (let node = last; this.marks[node] === 0; node = this.previous[node]) {
      this.marks[node] = TO_SEARCH;
      this.markedCount++;
    }
  }
}
