// What a set of nodes retains. Dominators cannot tell that, since a node that two members share is dominated by neither.

import { type Graph, type NodeId, PROGRESS_MASK, UNREACHED } from './graph.js';

/**
 * Visits each node that would have no path from the root if the members were gone, the members among them. `isMember` is
 * overwritten. `previous` gives the tree of paths, and so the roots and what is reachable at all.
 */
export function visitRetainedBy(
  { root, firstEdge, targets }: Graph,
  previous: Int32Array,
  isMember: Uint8Array,
  visit: (node: NodeId) => void,
  onProgress: (done: number, total: number) => void,
): void {
  const SURVIVES = 2;
  const queue = new Int32Array(root);
  let end = 0;
  const reach = (node: NodeId): void => {
    if (node === root || isMember[node] !== 0) return;
    isMember[node] = SURVIVES;
    queue[end++] = node;
  };
  for (let node = 0; node < root; node++) if (previous[node] === root) reach(node);
  for (let next = 0; next < end; next++) {
    if ((next & PROGRESS_MASK) === 0) onProgress(next, root);
    const node = queue[next];
    for (let edge = firstEdge[node], last = firstEdge[node + 1]; edge < last; edge++) reach(targets[edge]);
  }
  for (let node = 0; node < root; node++) if (previous[node] !== UNREACHED && isMember[node] !== SURVIVES) visit(node);
}
