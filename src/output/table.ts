// Lays out an answer as text for people: a summary, and aligned tables.

import stringWidth from 'string-width';
import type { Row } from '../queries/columns.js';
import { isNumeric } from '../queries/columns.js';
import type { ShownAnswer } from '../queries/query.js';
import { cellText, summaryLines } from '../queries/text.js';

/** A longer cell pushes the rest of its own row along, and does not widen the column. */
const WIDEST_COLUMN = 72;

const GROUP_ROWS = 15;

/** Measuring takes time quadratic in a text's length, and a cell this long fills its column anyway. */
const widthOf = (cell: string): number => stringWidth(cell.slice(0, 4 * WIDEST_COLUMN));

export const shortenedNote = (rows: number): string => `... shortened to ${rows} rows; "--limit all" shows every one`;

/** A longer listing is laid out in pieces of this many rows, so that its length is not bounded by memory. */
const ROWS_AT_ONCE = 100_000;

/** The summary, and then a table for each group of rows. */
export function* reportLines(
  answer: ShownAnswer,
  rows: Iterable<Row>,
  shortensGroups: boolean,
  colour: boolean,
): Generator<string> {
  const bold = (line: string): string => (colour ? `\x1b[1m${line}\x1b[22m` : line);
  let piece: Row[] = [];
  let isLong = false;
  for (const row of rows) {
    if (piece.push(row) < ROWS_AT_ONCE || answer.groupBy) continue;
    yield* tableLines(answer, piece, bold);
    piece = [];
    isLong = true;
  }
  // The summary is final only after the last row.
  if (isLong) yield* [...tableLines(answer, piece, bold), ''];
  yield* summaryLines(answer.summary);
  if (!isLong) yield* groupLines(answer, piece, shortensGroups, bold);
}

function* groupLines(
  { columns, kinds, groupBy }: ShownAnswer,
  rows: readonly Row[],
  shortensGroups: boolean,
  bold: (text: string) => string,
): Generator<string> {
  const groupOf = (row: Row): string => (groupBy === undefined ? '' : cellText(row[groupBy]));
  for (const group of new Set(rows.map(groupOf))) {
    const members = rows.filter((row) => groupOf(row) === group);
    const shown = groupBy && shortensGroups ? members.slice(0, GROUP_ROWS) : members;
    yield '';
    if (groupBy) yield bold(`${group} (${members.length})`);
    yield* tableLines({ columns: columns.filter((name) => name !== groupBy), kinds }, shown, bold);
    if (shown.length < members.length) yield shortenedNote(shown.length);
  }
}

/** Columns that are empty in every row are left out, and those of numbers are aligned right. */
function* tableLines(
  { columns, kinds }: Pick<ShownAnswer, 'columns' | 'kinds'>,
  rows: readonly Row[],
  bold: (text: string) => string,
): Generator<string> {
  const shown = columns
    .map((name) => ({ name, cells: rows.map((row) => cellText(row[name])) }))
    .filter(({ cells }) => cells.some((cell) => cell !== ''))
    .map(({ name, cells }) => ({
      cells: [name, ...cells],
      alignsRight: isNumeric(
        kinds[name],
        rows.map((row) => row[name]),
      ),
      width: cells.reduce((widest, cell) => Math.max(widest, Math.min(WIDEST_COLUMN, widthOf(cell))), name.length),
    }));
  for (let index = 0; shown.length > 0 && index <= rows.length; index++) {
    const padded = shown.map(({ cells, alignsRight, width }) => {
      const padding = ' '.repeat(Math.max(0, width - widthOf(cells[index])));
      return alignsRight ? padding + cells[index] : cells[index] + padding;
    });
    const line = padded.join('  ').trimEnd();
    yield index === 0 ? bold(line) : line;
  }
}
