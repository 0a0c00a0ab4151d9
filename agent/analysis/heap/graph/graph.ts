import { type Column, freeNow } from '../../../base/column.js';
import type { RootArrays, RootReason } from './root-table.js';

/** A directed graph in flat arrays. Its nodes are numbered from 0, and the last one is the root. */
export interface Graph {
  readonly root: number;
  /** A node's edges are those from its entry here up to the next node's. */
  readonly firstEdge: Uint32Array;
  readonly targets: Int32Array;
}

export const UNREACHED = -1;
export const SLICE = 1 << 14;

/** It goes in slices, since V8 compiles a loop best when it is entered again. */
function searchSome(
  { firstEdge, targets }: Graph,
  previous: Int32Array,
  queue: Int32Array,
  first: number,
  length: number,
): { head: number; tail: number } {
  let head = first;
  let tail = length;
  for (const stop = first + SLICE; head < tail && head < stop; head++) {
    const node = queue[head];
    for (let edge = firstEdge[node], end = firstEdge[node + 1]; edge < end; edge++) {
      const target = targets[edge];
      if (previous[target] !== UNREACHED) continue;
      previous[target] = node;
      queue[tail++] = target;
    }
  }
  return { head, tail };
}

/**
 * Gives each node that is UNREACHED in `previous` the one before it on a shortest path from the root. Of two equal paths
 * the earlier edge wins.
 */
export function extendPaths(graph: Graph, previous: Int32Array, onProgress: (done: number) => void): void {
  const { root } = graph;
  const queue = new Int32Array(root + 1);
  previous[root] = root;
  queue[0] = root;
  for (let head = 0, tail = 1; head < tail; ) {
    onProgress(head);
    ({ head, tail } = searchSome(graph, previous, queue, head, tail));
  }
  freeNow(queue);
}

/** The paths that one search from the root has found. */
export class Paths {
  readonly root: number;

  constructor(private readonly previous: Column<Int32Array>) {
    this.root = previous.length - 1;
  }

  /** The node before this one, or UNREACHED. */
  before(node: number): number {
    return this.previous.around(node)[node];
  }
}

/** Progress is reported when a counter has none of these bits. */
export const PROGRESS_MASK = (1 << 17) - 1;

/** An edge's label is its field's offset in these units, or one of LABEL, which no field has. */
export const LABEL_UNIT = 4;
export const LABEL = { element: 0, heldByVm: 1, largest: 0xffff } as const;

/** An object of this many words or more has its size in `largeWords`. */
export const LARGE_WORDS = 0xff;

/** Narrow where the classes are few enough, since there is one for each object. */
export type ClassIds = Uint16Array | Int32Array;
export const classIdArray = (classCount: number, length: number): ClassIds =>
  new (classCount <= 1 << 16 ? Uint16Array : Int32Array)(length);

/** What a walk finds of some objects, which are numbered in address order. */
export type ObjectArrays = {
  readonly firstEdge: Uint32Array;
  readonly targets: Int32Array;
  /** By edge. */
  readonly labels: Uint16Array;
  readonly classIds: ClassIds;
  /** Each node's size, or LARGE_WORDS. */
  readonly words: Uint8Array;
  readonly largeNodes: Int32Array;
  readonly largeWords: Uint32Array;
  /** The nodes that are a java.lang.ref.Reference. */
  readonly referenceNodes: Int32Array;
};

/** The heap's objects with the references that keep them alive, as plain data. The root node points to the GC roots. */
export type GraphArrays = ObjectArrays &
  RootArrays & {
    /** The bits of the set of the objects' addresses. */
    readonly starts: Int32Array;
    /** For each node, the one before it on a shortest of the strongest paths from a root, or UNREACHED for garbage. */
    readonly previous: Int32Array;
    /** For each live node, an index into LIVE_STRENGTHS. */
    readonly strengths: Uint8Array;
  };

export interface GraphFacts {
  readonly rootReasons: readonly RootReason[];
  /** The heap in which no objects were found. */
  readonly leftOut: { readonly unparsedBytes: number; readonly unfinishedBytes: number };
}
