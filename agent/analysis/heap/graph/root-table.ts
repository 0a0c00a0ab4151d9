// Records why each root of the graph is one, in arrays that can be saved to the index. A node that is a root several times
// keeps its first reason.

import type { Address } from '../../../base/address.js';
import { type ColumnsOf, lowerBound } from '../../../base/column.js';
import type { Root } from '../../../java/roots.js';

/** The part of a root's description that many roots share, and that is stored once. */
export type RootReason = Pick<Root, 'kind' | 'store' | 'isExact' | 'thread'>;

export type RootArrays = {
  /** In ascending order. */
  readonly rootNodes: Int32Array;
  /** Indexes into the reasons. */
  readonly rootReasonIds: Int32Array;
  /** 0 for a root that is not on a stack. */
  readonly rootSlots: Float64Array;
};

export function rootTable(roots: ReadonlyMap<number, Root>): { arrays: RootArrays; reasons: RootReason[] } {
  const rootNodes = Int32Array.from(roots.keys()).sort();
  const rootReasonIds = new Int32Array(roots.size);
  const rootSlots = new Float64Array(roots.size);
  const reasons: RootReason[] = [];
  const ids = new Map<string, number>();
  for (const [index, node] of rootNodes.entries()) {
    const { kind, store, isExact, thread, slot = 0 } = roots.get(node) as Root;
    const key = `${kind} ${store} ${isExact} ${thread}`;
    if (!ids.has(key)) ids.set(key, reasons.push({ kind, store, isExact, thread }) - 1);
    rootReasonIds[index] = ids.get(key) as number;
    rootSlots[index] = slot;
  }
  return { arrays: { rootNodes, rootReasonIds, rootSlots }, reasons };
}

export function rootIn(
  columns: ColumnsOf<RootArrays>,
  reasons: readonly RootReason[],
  node: number,
  object: Address,
): Root | undefined {
  const nodes = columns.rootNodes.all;
  const index = lowerBound(nodes, node);
  if (nodes[index] !== node) return undefined;
  return { ...reasons[columns.rootReasonIds.all[index]], object, slot: columns.rootSlots.all[index] || undefined };
}
