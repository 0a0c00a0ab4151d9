// Lists what a collection dominates as its elements, rather than as its table and nodes.

import { Column } from '../../../base/column.js';
import { alongPaths } from '../../../graph/along-paths.js';
import { Paths, UNREACHED } from '../../../graph/graph.js';
import type { Retention } from '../graph/retained.js';
import type { CollectionInternals } from './collection-internals.js';

/** Marks a node that is not listed itself: its children are listed instead. */
const OPENED = 1;
const CLOSED = 2;

/**
 * The objects that a collection dominates, skipping its internals. `insideBytes` is the size of the internals that were
 * skipped.
 */
export function dominatedElements(
  retention: Retention,
  internals: CollectionInternals,
  parent: number,
): { children: Int32Array; insideBytes: number } {
  const { graph, dominators } = retention;
  const collection = internals.collectionAt(parent);
  // The dominators between the parent and an element are all internals.
  const derive = (_dominator: number, node: number, ofDominator: number): number => {
    const isOpened = node === parent || (ofDominator === OPENED && internals.ownerOf(node) === collection);
    return isOpened ? OPENED : CLOSED;
  };
  const stateOf = alongPaths(new Paths(new Column(dominators)), derive);
  const children = new Int32Array(graph.root);
  let found = 0;
  let insideBytes = 0;
  for (let node = 0; node < graph.root; node++) {
    if (dominators[node] === UNREACHED || stateOf(dominators[node]) !== OPENED) continue;
    if (stateOf(node) === OPENED) insideBytes += graph.sizeOf(node);
    else children[found++] = node;
  }
  return { children: retention.largestFirst(children.slice(0, found)), insideBytes };
}
