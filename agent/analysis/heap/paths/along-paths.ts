import type { Paths } from '../graph/graph.js';

/**
 * A number for each node that follows from that of the node before it on its path. Each is derived once, when it is first
 * needed, and is never 0. The root's is 0, and so is that of the node before one that `startsAnew`, unless it is known.
 */
export function alongPaths(
  search: Paths,
  derive: (from: number, node: number, ofFrom: number) => number,
  startsAnew: (node: number) => boolean = () => false,
): (node: number) => number {
  const { root } = search;
  // Pages that are never written cost nothing.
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
