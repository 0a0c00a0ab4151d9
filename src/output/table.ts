// Lays out an answer as text for people: a summary, and aligned tables.

import stringWidth from 'string-width';
import { kindAt, readableSummary, readableText } from '../queries/cells.js';
import type { Row } from '../queries/columns.js';
import { isNumeric } from '../queries/columns.js';
import type { ShownAnswer } from '../queries/query.js';
import { cellText, summaryLines } from '../queries/text.js';

/** A longer cell pushes the rest of its own row along, and does not widen the column. */
const WIDEST_COLUMN = 72;

/** In characters. A longer cell loses its middle, since both ends of a path or a name tell the most. */
const LONGEST_CELL = 120;
const CUT_NOTE = `... cells are cut to ${LONGEST_CELL} characters; "--format csv" shows them whole`;

function fitted(cell: string): string {
  const half = LONGEST_CELL / 2;
  return `${cell.slice(0, half).replace(/[\ud800-\udbff]$/, '')}…${cell.slice(1 - half).replace(/^[\udc00-\udfff]/, '')}`;
}

const GROUP_ROWS = 15;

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
  yield* summaryLines(readableSummary(answer.summary, answer.kinds));
  if (!isLong) yield* groupLines(answer, piece, shortensGroups, bold);
}

function* groupLines(
  { columns, kinds, kindsOf, groupBy }: ShownAnswer,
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
    yield* tableLines({ columns: columns.filter((name) => name !== groupBy), kinds, kindsOf }, shown, bold);
    if (shown.length < members.length) yield shortenedNote(shown.length);
  }
}

/** Columns that are empty in every row are left out, and those of numbers are aligned right. */
function* tableLines(
  answer: Pick<ShownAnswer, 'columns' | 'kinds' | 'kindsOf'>,
  rows: readonly Row[],
  bold: (text: string) => string,
): Generator<string> {
  const { columns, kinds } = answer;
  let isCut = false;
  const cellOf = (row: Row, name: string): string => {
    const cell = readableText(row[name], kindAt(answer, row, name));
    isCut ||= cell.length > LONGEST_CELL;
    return cell.length > LONGEST_CELL ? fitted(cell) : cell;
  };
  const shown = columns
    .map((name) => ({ name, cells: rows.map((row) => cellOf(row, name)) }))
    .filter(({ cells }) => cells.some((cell) => cell !== ''))
    .map(({ name, cells }) => ({
      cells: [name, ...cells],
      alignsRight: isNumeric(
        kinds[name],
        rows.map((row) => row[name]),
      ),
      width: cells.reduce((widest, cell) => Math.max(widest, Math.min(WIDEST_COLUMN, stringWidth(cell))), name.length),
    }));
  for (let index = 0; shown.length > 0 && index <= rows.length; index++) {
    const padded = shown.map(({ cells, alignsRight, width }) => {
      const padding = ' '.repeat(Math.max(0, width - stringWidth(cells[index])));
      return alignsRight ? padding + cells[index] : cells[index] + padding;
    });
    const line = padded.join('  ').trimEnd();
    yield index === 0 ? bold(line) : line;
  }
  if (isCut) yield CUT_NOTE;
}
