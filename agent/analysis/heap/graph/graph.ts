/** A directed graph in flat arrays. Its nodes are numbered from 0, and the last one is the root. */
export interface Graph {
  readonly root: number;
  /** A node's edges are those from its entry here up to the next node's. */
  readonly firstEdge: Uint32Array;
  readonly targets: Int32Array;
}

export const UNREACHED = -1;

/**
 * Gives each node that is UNREACHED in `previous` the one before it on a shortest path from the root. Of two equal paths
 * the earlier edge wins.
 */
export function extendPaths(
  { root, firstEdge, targets }: Graph,
  previous: Int32Array,
  onProgress: (done: number) => void,
): void {
  const queue = new Int32Array(root + 1);
  previous[root] = root;
  queue[0] = root;
  for (let head = 0, tail = 1; head < tail; head++) {
    if ((head & PROGRESS_MASK) === 0) onProgress(head);
    const node = queue[head];
    for (let edge = firstEdge[node], end = firstEdge[node + 1]; edge < end; edge++) {
      const target = targets[edge];
      if (previous[target] !== UNREACHED) continue;
      previous[target] = node;
      queue[tail++] = target;
    }
  }
}

/** Progress is reported when a counter has none of these bits. */
export const PROGRESS_MASK = (1 << 17) - 1;
