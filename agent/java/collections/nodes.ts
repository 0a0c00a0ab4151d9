// Walks the chains and trees of nodes that maps are made of. A cycle among them is the program's doing, and no damage to the image.

import type { Address } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import { Cycle, chain, type Instance } from '../instance.js';

/** A balanced tree of 2^31 entries is 62 deep, and one that two threads have changed at once may be deeper. */
const DEEPEST_TREE = 256;

/** A node at which the chain closes a cycle is added to `cycles`. */
export function* chainedNodes(
  first: Instance | undefined,
  link: Parameters<typeof chain>[1],
  cycles: Address[],
): Generator<Instance> {
  try {
    yield* chain(first, link);
  } catch (error) {
    if (!(error instanceof Cycle)) throw error;
    cycles.push(error.address as Address);
  }
}

/** The nodes of a binary tree, from left to right. A node may lack the two fields, as Clojure's leaves do. */
export function* treeNodes(node: Instance | undefined, cycles: Address[], above: Address[] = []): Generator<Instance> {
  if (!node) return;
  if (above.includes(node.address)) {
    cycles.push(node.address);
    return;
  }
  if (above.push(node.address) > DEEPEST_TREE)
    throw new ImageError('corrupt', `the tree at the ${node.label} is too deep`, node.address);
  yield* treeNodes(node.objectsAmong('left', '_left')[0], cycles, above);
  yield node;
  yield* treeNodes(node.objectsAmong('right', '_right')[0], cycles, above);
  above.pop();
}
