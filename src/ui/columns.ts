// Chooses and sizes the columns of a list in the inspector.

import { type ShownColumn, shownText } from '../queries/cells.js';
import type { Kinds, Row } from '../queries/columns.js';
import { isLink, isNumeric } from '../queries/columns.js';
import { bar, type Line, pad, type Span, span, widthOf } from './lines.js';

export interface Column extends ShownColumn {
  readonly title?: string;
  /** Draws the cell as a picture of this width, which is whatever the text columns leave. */
  readonly draw?: (row: Row, width: number) => Line;
}

const GAP = 2;
const NARROWEST_TEXT = 10;
const PICTURE = { least: 10, most: 60 } as const;

/** A screen says which columns it shows, and the query what they hold. */
export const columnsOf = (keys: readonly (string | Column)[], kinds: Kinds): Column[] =>
  keys
    .map((key) => (typeof key === 'string' ? { key } : key))
    .map((column) => ({ kind: kinds[column.key], ...column }));

/** A bar that shows a column's value against the largest. It is red for growth and green for shrinkage if signed. */
export function barColumn(key: string, largest: () => number, isSigned: boolean = false): Column {
  return {
    key: `${key} bar`,
    title: '',
    draw(row, width) {
      const value = Number(row[key]);
      const signColour = value > 0 ? 'red' : 'green';
      return [span(bar(Math.abs(value) / Math.max(1, largest()), width), { colour: isSigned ? signColour : 'blue' })];
    },
  };
}

/** Columns sized for some rows. Empty ones are dropped, and the widest text gives way first. */
export class ColumnLayout {
  private readonly placed: { column: Column; width: number; alignsRight: boolean; isRigid: boolean }[];

  private readonly crowdedOut: Column[] = [];

  constructor(
    private readonly columns: readonly Column[],
    rows: readonly Row[],
    width: number,
    sortedBy?: string,
  ) {
    this.placed = columns.flatMap((column) => {
      const values = rows.map((row) => row[column.key]).filter((value) => value !== null && value !== undefined);
      const widest = Math.max(0, ...rows.map((row) => widthOf(shownText(column, row))));
      if (!column.draw && widest === 0) return [];
      const alignsRight = !column.draw && column.format !== 'plain' && isNumeric(column.kind, values);
      const title = (column.title ?? column.key).length + (sortedBy === column.key ? 1 : 0);
      return [
        {
          column,
          width: column.draw ? PICTURE.least : Math.max(widest, title),
          alignsRight,
          isRigid: alignsRight || values.every((value) => isLink(column.kind, value)),
        },
      ];
    });
    const spare = (): number => width - this.placed.reduce((sum, each) => sum + each.width + GAP, -GAP);
    while (spare() < 0 && this.placed.length > 1) {
      const [widest, next] = this.placed.filter(({ isRigid }) => !isRigid).sort((a, b) => b.width - a.width);
      if (widest && widest.width > NARROWEST_TEXT)
        widest.width = Math.max(widest.width + spare(), Math.min(widest.width - 1, next?.width ?? 0), NARROWEST_TEXT);
      else this.crowdedOut.push(this.placed.pop()?.column as Column);
    }
    if (spare() < 0) this.placed[0].width = width;
    const picture = this.placed.find(({ column }) => column.draw);
    if (picture) picture.width = Math.min(PICTURE.most, picture.width + spare());
  }

  /** The keys of the columns that are shown. */
  get keys(): string[] {
    return this.placed.flatMap(({ column }) => (column.draw ? [] : [column.key]));
  }

  /** Those columns, and also the ones that were dropped only because the visible rows leave them empty. */
  get visibleColumns(): ShownColumn[] {
    return this.columns
      .filter((column) => !column.draw && !this.crowdedOut.includes(column))
      .map(({ key, kind, format }) => ({ key, kind, format }));
  }

  heading(sort?: { column: string; descending: boolean }): Line {
    return this.placed.map(({ column, width, alignsRight }, index) => {
      const direction = sort?.descending ? '↓' : '↑';
      const arrow = sort?.column === column.key ? direction : '';
      return span(
        pad((column.title ?? column.key).toUpperCase() + arrow, width, alignsRight) +
          ' '.repeat(index < this.placed.length - 1 ? GAP : 0),
        {
          bold: true,
        },
      );
    });
  }

  /** `link` is the column that Enter would follow. */
  line(row: Row, isSelected: boolean, link?: string): Line {
    return this.placed.flatMap(({ column, width, alignsRight }, index): Span[] => {
      const gap = span(index < this.placed.length - 1 ? ' '.repeat(GAP) : '', { inverse: isSelected || undefined });
      if (column.draw) return [...column.draw(row, width), gap];

      const text = pad(shownText(column, row), width, alignsRight, column.kind === 'class');
      return [
        span(text, { inverse: isSelected || undefined, underline: (isSelected && link === column.key) || undefined }),
        gap,
      ];
    });
  }
}
