// Holds one answer for a front end, and filters, sorts and exports its rows.

import { extname } from 'node:path';
import type { Task } from '../../agent/base/task.js';
import { writeOutput } from '../../agent/io/write-output.js';
import { render } from '../output/formats.js';
import type { Format } from '../output/presentation.js';
import { matcher } from '../queries/arguments.js';
import { shownText } from '../queries/cells.js';
import type { Row, Value } from '../queries/columns.js';
import { type ShownAnswer, sumOf } from '../queries/query.js';
import { cellText } from '../queries/text.js';
import { PAGE_ROWS, type Page, type Selection } from './protocol.js';

const ROWS_BETWEEN_CHECKS = 512;
const GZIP_LEVEL = 6;
const FORMAT_BY_EXTENSION: Readonly<Record<string, Format>> = { '.csv': 'csv', '.json': 'json', '.jsonl': 'jsonl' };

/** An answer whose rows are computed only as far as somebody has looked. */
export class Listing {
  private readonly made: Row[] = [];
  private readonly indexed: ReturnType<NonNullable<ShownAnswer['index']>> | undefined;
  private readonly pending: Iterator<Row>;
  private isExhausted = false;
  /** The rows that the last filter and sort chose, by number, and how far they have looked. */
  private chosen = { key: '', numbers: [] as number[], next: 0, isDone: false };

  constructor(
    private readonly answer: ShownAnswer,
    private readonly task: Task,
    private readonly onRow: (done: number, total: number) => void,
  ) {
    this.indexed = answer.index?.();
    this.pending = answer.rows[Symbol.iterator]();
    if (Array.isArray(answer.rows)) this.at(answer.rows.length);
  }

  page({ page = 0, ...selection }: Selection): Page {
    const start = page * PAGE_ROWS;
    const end = (page + 1) * PAGE_ROWS;
    let numbers: number[];
    let count = 0;
    let hasMore = false;
    if (selection.filter || selection.sort) {
      this.choose(selection, selection.totalled ? Number.POSITIVE_INFINITY : end + 1);
      numbers = this.chosen.numbers.slice(start, end);
      count = this.chosen.numbers.length;
      hasMore = !this.chosen.isDone;
    } else {
      this.at(end);
      count = this.indexed?.count ?? this.made.length;
      hasMore = !this.indexed && !this.isExhausted;
      numbers = Array.from({ length: Math.max(0, Math.min(end, count) - start) }, (_, index) => start + index);
    }
    const rows = numbers.map((number) => this.at(number) as Row);
    return {
      summary: this.answer.summary,
      columns: this.answer.columns,
      kinds: this.answer.kinds,
      rows,
      count,
      hasMore,
      totals: selection.filter && selection.totalled ? this.totalsOf(selection.totalled) : undefined,
      problems: this.task.problems,
    };
  }

  /** Writes all the chosen rows. Gives a page without rows, whose count is theirs. */
  export(path: string, selection: Selection): Page {
    const format = FORMAT_BY_EXTENSION[extname(path.replace(/\.gz$/i, '')).toLowerCase()] ?? 'table';
    let count = 0;
    const rows = function* (this: Listing): Generator<Row> {
      for (let page = 0, isLast = false; !isLast; page++) {
        const part = this.page({ ...selection, page });
        this.onRow(count, part.count);
        count += part.rows.length;
        isLast = part.rows.length < PAGE_ROWS;
        yield* part.rows;
      }
    };
    const pieces = render(
      { ...this.answer, rows: rows.call(this) },
      this.task,
      { format, limit: Number.POSITIVE_INFINITY },
      false,
    );
    writeOutput({ path }, { gzip: { level: GZIP_LEVEL } }, (sink) => {
      for (const piece of pieces) sink(Buffer.from(piece));
    });
    return { ...this.page(selection), rows: [], count };
  }

  private totalsOf(columns: readonly string[]): Record<string, number> {
    const rows = this.chosen.numbers.map((number) => this.at(number) as Row);
    return Object.fromEntries(columns.map((column) => [column, sumOf(rows, column)]));
  }

  private at(number: number): Row | undefined {
    if (this.indexed) return number < this.indexed.count ? this.indexed.at(number) : undefined;
    while (number >= this.made.length && !this.isExhausted) {
      if (this.made.length % ROWS_BETWEEN_CHECKS === 0) this.onRow(this.made.length, number);
      const next = this.pending.next();
      if (next.done) this.isExhausted = true;
      else this.made.push(next.value);
    }
    return this.made[number];
  }

  private choose({ filter, shown, sort }: Selection, wanted: number): void {
    const key = JSON.stringify([filter, shown, sort]);
    // A sort that was cancelled has lost its keys, and starts again.
    if (this.chosen.key !== key || (sort && !this.chosen.isDone))
      this.chosen = { key, numbers: [], next: 0, isDone: false };
    const { chosen } = this;
    const matches = matcher(filter || undefined);
    const columns = shown ?? this.answer.columns.map((column) => ({ key: column, kind: this.answer.kinds[column] }));
    const isChosen = (row: Row): boolean =>
      columns.some((column) => matches(shownText(column, row))) ||
      [...(this.answer.searchedIn?.(row) ?? [])].some(matches);
    const keys: (number | string)[] = [];
    while (!chosen.isDone && (sort || chosen.numbers.length < wanted)) {
      if (chosen.next % ROWS_BETWEEN_CHECKS === 0) this.onRow(chosen.next, this.indexed?.count ?? 2 * chosen.next);
      const row = this.at(chosen.next);
      if (!row) chosen.isDone = true;
      else if (!filter || isChosen(row)) {
        chosen.numbers.push(chosen.next);
        if (sort) keys.push(sortKey(row[sort.column]));
      }
      chosen.next++;
    }
    if (!sort || keys.length === 0) return;
    const order = keys.map((_, index) => index).sort((a, b) => (sort.descending ? -1 : 1) * compare(keys[a], keys[b]));
    chosen.numbers = order.map((index) => chosen.numbers[index]);
  }
}

function sortKey(value: Value): number | string {
  const text = cellText(value);
  return typeof value === 'number' || /^(0x[0-9a-f]+|-?\d+)$/.test(text) ? Number(value) : text;
}

function compare(a: number | string, b: number | string): number {
  if (typeof a !== typeof b) return typeof a === 'number' ? 1 : -1;
  return a < b ? -1 : Number(a > b);
}
