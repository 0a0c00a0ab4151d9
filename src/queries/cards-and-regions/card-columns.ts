// The columns of the `cards` command, which its several forms share.

import type { RowOf } from '../columns.js';

/** The columns of all the ways to ask `cards`. */
export const CARD_KINDS = {
  space: 'text',
  state: 'text',
  field: 'text',
  metric: 'text',
  unit: 'text',
  round: 'text',
  address: 'address',
  slot: 'address',
  target: 'address',
  example: 'address',
  largestObject: 'address',
  class: 'class',
  targetClass: 'class',
  largestClass: 'class',
  bytes: 'bytes',
  largestBytes: 'bytes',
  value: 'count',
  cards: 'count',
  references: 'count',
  objects: 'count',
  samples: 'count',
  min: 'count',
  q1: 'count',
  median: 'count',
  q3: 'count',
  max: 'count',
  worker: 'value',
} as const;

export type CardRow = RowOf<typeof CARD_KINDS>;
