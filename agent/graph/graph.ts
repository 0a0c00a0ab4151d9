// A directed graph in flat arrays, and a tree of paths in it.

import type { Column } from '../base/column.js';

// Several kinds of number index these arrays. Their brands are optional, so that arithmetic needs no casts, but passing one
// kind where another is expected does not compile.

/** The number of a node, from 0. */
export type NodeId = number & { readonly brand?: 'node' };
/** The number of an edge, which indexes `targets`. */
export type EdgeId = number & { readonly brand?: 'edge' };

/** A graph in compressed sparse row form. */
export interface Graph {
  /** The last node, from which every search starts. */
  readonly root: NodeId;
  /** The edges of node `n` are those from `firstEdge[n]` up to `firstEdge[n + 1]`. */
  readonly firstEdge: Uint32Array;
  /** For each edge, the node that it leads to. */
  readonly targets: Int32Array;
}

/** Stands in place of a node that no path leads to. */
export const UNREACHED = -1;

/**
 * Long loops run this many steps at a time, in a function that is called again and again. V8 optimises such a function
 * better than a loop that it has to replace while it is running.
 */
export const SLICE = 1 << 14;

/** What so many steps bring into the processor's cache stays there until it is used. */
export const BLOCK = 1 << 10;

/** A loop reports its progress whenever its counter has none of these bits set. */
export const PROGRESS_MASK = (1 << 17) - 1;

/**
 * Brings `values[indexes[i]]` into the processor's cache, for a loop that would wait for each in turn. Here nothing depends on a
 * value, so many are fetched at once. The caller must store the result, or V8 would drop the loads.
 */
export function touch(
  values: Int32Array | Uint32Array,
  indexes: Int32Array | Uint32Array,
  first: number,
  end: number,
): number {
  let all = 0;
  for (let at = first; at < end; at++) all ^= values[indexes[at]];
  return all;
}

/** The tree of paths that one search from the root has found. It may be on disk, and is then read as it is followed. */
export class Paths {
  readonly root: NodeId;

  constructor(private readonly previous: Column<Int32Array>) {
    this.root = previous.length - 1;
  }

  /** The node before this one on its path, or UNREACHED. */
  before(node: NodeId): NodeId {
    return this.previous.around(node)[node];
  }
}
