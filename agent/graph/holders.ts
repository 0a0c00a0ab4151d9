// Finds the nodes that have an edge to any of a few others, with one pass over the edges.

import { lowerBound } from '../base/column.js';
import type { Graph, NodeId } from './graph.js';

const FILTER_MASK = (1 << 16) - 1;

/** In ascending order, and without the root. */
export function holdersOf({ root, firstEdge, targets }: Graph, wanted: ReadonlySet<NodeId>): NodeId[] {
  // The filter stays in the processor's cache, and spares most edges the lookup in the set.
  const filter = new Uint8Array(FILTER_MASK + 1);
  for (const node of wanted) filter[node & FILTER_MASK] = 1;
  const starts = firstEdge.subarray(0, root + 1);
  const holders = new Set<NodeId>();
  for (let edge = 0, end = firstEdge[root]; edge < end; edge++)
    if (filter[targets[edge] & FILTER_MASK] && wanted.has(targets[edge])) holders.add(lowerBound(starts, edge + 1) - 1);
  return [...holders];
}
