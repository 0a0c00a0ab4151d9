import { partialResolver } from '../../../typedb/vm.js';
import { UNREACHED } from './graph.js';
import { retentionOf } from './retained.js';

// The dominators as the library gives them, in arrays of their own.

/** The reachable nodes, numbered in depth-first order, so that a dominator comes before all that it dominates. The root is 0. */
export interface DominatorTree {
  readonly count: number;
  /** By node: its number, or UNREACHED. */
  readonly numberOf: Int32Array;
  /** By number. */
  readonly nodeOf: Int32Array;
  /** By number: the number of its immediate dominator. */
  readonly dominator: Int32Array;
  /** By number: its own size and that of all that it dominates. */
  readonly retained: Float64Array;
}

export const dominatorsOf = partialResolver((vm, task): DominatorTree => {
  const retention = retentionOf(vm, task);
  const { root } = retention.graph;
  const { dominators } = retention;
  const numberOf = new Int32Array(root + 1).fill(UNREACHED);
  const nodeOf = new Int32Array(root + 1);
  const dominator = new Int32Array(root + 1);
  const retained = new Float64Array(root + 1);
  let count = 0;
  const add = (node: number): void => {
    numberOf[node] = count;
    nodeOf[count] = node;
    dominator[count] = numberOf[dominators[node]];
    retained[count++] = retention.bytesOf(node);
  };
  add(root);
  retention.walk(add);
  return { count, numberOf, nodeOf, dominator, retained };
});

/** The numbers that one immediately dominates, those that retain most first. */
export function dominatedBy({ count, dominator, retained }: DominatorTree, parent: number): Int32Array {
  const children = new Int32Array(count);
  let found = 0;
  for (let number = parent + 1; number < count; number++) if (dominator[number] === parent) children[found++] = number;
  return children.slice(0, found).sort((a, b) => retained[b] - retained[a] || a - b);
}
