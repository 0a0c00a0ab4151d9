// Turns a cell's value into the text that the inspector shows.

import { formatBytes, grouped } from '../../agent/base/figures.js';
import type { ColumnKind, Row } from '../queries/columns.js';
import { cellText } from '../queries/text.js';

export interface ShownColumn {
  readonly key: string;
  /** By default, the kind that the query declares. */
  readonly kind?: ColumnKind;
  readonly format?: 'change' | 'byteChange' | 'plain';
}

/** A cell as the screen has it. */
export function shownText({ key, kind, format }: ShownColumn, row: Row): string {
  const value = row[key];
  if (typeof value !== 'number' || format === 'plain') return cellText(value);
  const sign = value > 0 && (format === 'change' || format === 'byteChange') ? '+' : '';
  return sign + (kind === 'bytes' || format === 'byteChange' ? formatBytes(value) : grouped(value));
}
