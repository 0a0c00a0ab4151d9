// Finds where to enter the part of a graph that no path from the root reaches.

import { freeNow } from '../base/column.js';
import { type Graph, type NodeId, UNREACHED } from './graph.js';

/**
 * The fewest nodes from which all the unreached ones can be reached: each that no other points to, and one of each cycle that
 * nothing outside it points to.
 *
 * A first round searches from each node that no earlier search has met. No such node can be reached from an earlier one. So a second
 * round, in the opposite order, keeps just those that cannot be reached from any other.
 */
export function sourcesOfUnreached({ root, firstEdge, targets }: Graph, previous: Int32Array): Int32Array {
  const rounds = new Uint8Array(root);
  const stack = new Int32Array(root);
  const search = (start: NodeId, round: number): boolean => {
    if (previous[start] !== UNREACHED || rounds[start] === round) return false;
    rounds[start] = round;
    stack[0] = start;
    for (let depth = 1; depth > 0; ) {
      const node = stack[--depth];
      for (let edge = firstEdge[node], end = firstEdge[node + 1]; edge < end; edge++) {
        const target = targets[edge];
        if (previous[target] !== UNREACHED || rounds[target] === round) continue;
        rounds[target] = round;
        stack[depth++] = target;
      }
    }
    return true;
  };
  const starts = new Int32Array(root);
  let count = 0;
  for (let node = 0; node < root; node++) if (search(node, 1)) starts[count++] = node;
  let first = count;
  for (let index = count - 1; index >= 0; index--) if (search(starts[index], 2)) starts[--first] = starts[index];
  freeNow(rounds, stack);
  return starts.subarray(first, count);
}
