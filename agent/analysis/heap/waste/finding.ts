// What a finding of `waste` is, and how many are listed.

import type { Address } from '../../../base/address.js';

export const WASTE_KINDS = [
  'duplicate-strings',
  'duplicate-arrays',
  'empty-collections',
  'sparse-collections',
  'awaiting-finalization',
] as const;
export type WasteKind = (typeof WASTE_KINDS)[number];

/** Objects that waste memory in the same way. */
export interface Waste {
  readonly kind: WasteKind;
  /** One of them. Absent in the finding that sums up those too small to list. */
  readonly sample?: Address;
  readonly instances: number;
  /** The bytes that could be saved. */
  readonly wasted: number;
  /** The path that holds most of them. */
  readonly holder?: string;
}

/** The most findings that are listed of each kind. */
export const MOST_LISTED = 200;

/** The largest findings, and one for all the others. */
export function largestOf(kind: WasteKind, all: readonly Waste[]): Waste[] {
  const sorted = all.filter((each) => each.kind === kind).sort((a, b) => b.wasted - a.wasted);
  const rest = sorted.splice(MOST_LISTED);
  const total = (field: 'instances' | 'wasted'): number => rest.reduce((sum, each) => sum + each[field], 0);
  return rest.length > 0 ? [...sorted, { kind, instances: total('instances'), wasted: total('wasted') }] : sorted;
}
