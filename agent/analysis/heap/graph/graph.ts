import type { AddressBits } from '../../../base/address-set.js';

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

/** An edge's label is its field's offset in these units, or one of LABEL, which no field has. */
export const LABEL_UNIT = 4;
export const LABEL = { element: 0, heldByVm: 1, largest: 0xffff } as const;

/**
 * The heap's objects, numbered in address order, with the references that keep them alive. The root node points to the GC
 * roots. It is plain data, which can be sent to a worker or kept on disk.
 */
export interface GraphArrays extends Graph {
  readonly starts: AddressBits;
  /** By edge. */
  readonly labels: Uint16Array;
  readonly classIds: Int32Array;
  /** Each node's size. */
  readonly words: Uint32Array;
  /** For each node, the one before it on a shortest of the strongest paths from a root, or UNREACHED for garbage. */
  readonly previous: Int32Array;
  /** For each live node, an index into LIVE_STRENGTHS. */
  readonly strengths: Uint8Array;
}
