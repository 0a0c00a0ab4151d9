/**
 * A number for each node that follows from that of the node before it on its path. Each is derived once, when it is first
 * needed, and is never 0. The root's is 0, and so is that of the node before one that `startsAnew`, unless it is known.
 */
export function alongPaths(
  previous: Int32Array,
  derive: (from: number, node: number, ofFrom: number) => number,
  startsAnew: (node: number) => boolean = () => false,
): (node: number) => number {
  const root = previous.length - 1;
  // Pages that are never written cost nothing.
  const values = new Int32Array(root + 1);
  const pending = new Int32Array(root);
  return (node) => {
    let count = 0;
    for (let each = node; each !== root && values[each] === 0; each = previous[each]) {
      pending[count++] = each;
      if (startsAnew(each)) break;
    }
    while (count > 0) {
      const each = pending[--count];
      values[each] = derive(previous[each], each, values[previous[each]]);
    }
    return values[node];
  };
}
