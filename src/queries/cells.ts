// Turns values into what people read in a table: sizes in KiB and MiB, and arrays as in source code. JSON and CSV use none of this.

import { formatBytes, grouped } from '../../agent/base/figures.js';
import { sourceName } from '../../agent/formats/classfile/class-names.js';
import type { ColumnKind, Kinds, Row, Value } from './columns.js';
import type { ShownAnswer, Summary } from './query.js';
import { cellText } from './text.js';

const ARRAY_NAME = String.raw`\[+(?:[ZBCSIJFD]|L[^;\s]+;)`;
const ONLY_ARRAY_NAME = new RegExp(`^${ARRAY_NAME}$`);
/** Where a path names a class. A quoted key is matched only so that it is left alone. */
const ARRAY_IN_PATH = new RegExp(String.raw`"(?:[^"\\]|\\.)*"|(?<=\(a |\bclass )${ARRAY_NAME}`, 'g');

/** A value for people. The parts of a list or a record are all of the one kind. */
function readable(value: Value, kind: ColumnKind | undefined): Value {
  if (typeof value === 'number') return kind === 'bytes' ? formatBytes(value) : value;
  if (typeof value === 'string') {
    if (kind === 'class') return ONLY_ARRAY_NAME.test(value) ? sourceName(value) : value;
    if (kind === 'path') return value.replace(ARRAY_IN_PATH, sourceName);
    return value.replace(/\0{2,}/g, (run) => `<${run.length} NULs>`);
  }
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item: Value) => readable(item, kind));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, readable(item, kind)]));
}

export const readableText = (value: Value, kind: ColumnKind | undefined): string => cellText(readable(value, kind));

export const classText = (name: Value): string => readableText(name, 'class');

export const kindAt = (answer: Pick<ShownAnswer, 'kinds' | 'kindsOf'>, row: Row, column: string): ColumnKind =>
  answer.kindsOf?.(row)?.[column] ?? answer.kinds[column];

/** An entry has the kind of the column of its name, and one whose name ends in "Bytes" is a size. */
export const readableSummary = (summary: Summary, kinds: Kinds): Summary =>
  Object.fromEntries(
    Object.entries(summary).map(([key, value]) => [key, readable(value, /Bytes$/.test(key) ? 'bytes' : kinds[key])]),
  );

export interface ShownColumn {
  readonly key: string;
  /** By default, the kind that the query declares. */
  readonly kind?: ColumnKind;
  readonly format?: 'change' | 'byteChange' | 'plain';
}

/** A cell as the inspector and the report have it. Unlike a table of the command line, they separate a count's thousands. */
export function shownText({ key, kind, format }: ShownColumn, row: Row): string {
  const value = row[key];
  if (typeof value !== 'number' || format === 'plain' || kind === 'id') return readableText(value, kind);
  const sign = value > 0 && (format === 'change' || format === 'byteChange') ? '+' : '';
  if (kind === 'bytes' || format === 'byteChange') return sign + formatBytes(value);
  // A value may be an id of the application's, such as a field or a key.
  return sign + (kind === 'count' || format ? grouped(value) : `${value}`);
}
