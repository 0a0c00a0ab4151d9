// Computes a value for each node from that of its predecessor, lazily and without recursion.

import type { Paths } from './graph.js';

/**
 * Makes a function that gives a number for each node, where `derive` computes a node's number from that of the node before it
 * on its path. Each is computed once, when it is first needed. `derive` must never give 0, which means "not yet computed".
 *
 * The root's number is 0. If `startsAnew(node)` is true, the path is not followed further back from there, and `derive` may get
 * 0 for the node before.
 */
export function alongPaths(
  search: Paths,
  derive: (from: number, node: number, ofFrom: number) => number,
  startsAnew: (node: number) => boolean = () => false,
): (node: number) => number {
  const { root } = search;
  // These are as long as the graph, but their pages take no memory until they are written.
  const values = new Int32Array(root + 1);
  const pending = new Int32Array(root);
  return (node) => {
    let count = 0;
    for (let each = node; each !== root && values[each] === 0; each = search.before(each)) {
      pending[count++] = each;
      if (startsAnew(each)) break;
    }
    while (count > 0) {
      const each = pending[--count];
      values[each] = derive(search.before(each), each, values[search.before(each)]);
    }
    return values[node];
  };
}
