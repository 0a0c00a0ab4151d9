import stringWidth from 'string-width';
import type { Row, Summary } from '../queries/query.js';
import { cellText } from '../queries/text.js';

/** A longer cell pushes the rest of its own row along, and does not widen the column. */
const WIDEST_COLUMN = 72;

export function* summaryLines(summary: Summary): Generator<string> {
  const entries = Object.entries(summary).filter(([, value]) => cellText(value) !== '');
  const width = Math.max(...entries.map(([key]) => key.length)) + 1;
  for (const [key, value] of entries) yield `${`${key}:`.padEnd(width)} ${cellText(value)}`;
}

/** Columns that are empty in every row are left out, and those of numbers are aligned right. */
export function* tableLines(
  columns: readonly string[],
  rows: readonly Row[],
  bold: (text: string) => string,
): Generator<string> {
  const shown = columns
    .map((name) => ({ name, cells: rows.map((row) => cellText(row[name])) }))
    .filter(({ cells }) => cells.some((cell) => cell !== ''))
    .map(({ name, cells }) => ({
      cells: [name, ...cells],
      isNumeric: rows.every((row) => typeof (row[name] ?? 0) === 'number'),
      width: cells.reduce((widest, cell) => Math.max(widest, Math.min(WIDEST_COLUMN, stringWidth(cell))), name.length),
    }));
  for (let index = 0; shown.length > 0 && index <= rows.length; index++) {
    const padded = shown.map(({ cells, isNumeric, width }) => {
      const padding = ' '.repeat(Math.max(0, width - stringWidth(cells[index])));
      return isNumeric ? padding + cells[index] : cells[index] + padding;
    });
    const line = padded.join('  ').trimEnd();
    yield index === 0 ? bold(line) : line;
  }
}
