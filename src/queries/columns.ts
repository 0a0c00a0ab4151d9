// The kinds of value that a column can hold, and the types of rows.

export type Value = string | number | boolean | null | undefined | readonly Value[] | { readonly [key: string]: Value };
export type Row = { readonly [column: string]: Value };

/** What a column holds. Its alignment, its units and the inspector's links all follow from it. */
interface ValueByKind {
  /** In hex. */
  address: string;
  bytes: number;
  /** The name of a class or type. If it must be cut, its end is kept. */
  class: string;
  count: number;
  /** A number that names something, such as a thread or a line. It has no thousands separator. */
  id: number;
  /** A way to an object, or one step of it, which may name classes. */
  path: string;
  text: string;
  /** Anything else, such as a field's value. */
  value: Value;
  /** A word of memory, which may be an address. */
  word: Value;
}

export type ColumnKind = keyof ValueByKind;
export type Kinds = { readonly [column: string]: ColumnKind };

/** A row with these columns. It may leave some out, and may have more fields for JSON. */
export type RowOf<K extends Kinds> = { readonly [C in keyof K]?: ValueByKind[K[C]] | null } & Row;

/** Whether a column with these cells holds numbers, and so is aligned right. */
export function isNumeric(kind: ColumnKind | undefined, cells: readonly Value[]): boolean {
  if (kind === 'value' || kind === 'word') return cells.every((cell) => typeof (cell ?? 0) === 'number');
  return kind === 'bytes' || kind === 'count' || kind === 'id';
}

/** Whether the inspector can follow a cell as an address. A small word is more likely a number. */
export function isLink(kind: ColumnKind | undefined, cell: Value): cell is string {
  if (typeof cell !== 'string') return false;
  return kind === 'address' || (kind === 'word' && /^0x[0-9a-f]{5,}$/.test(cell));
}
