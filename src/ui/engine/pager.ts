import { badInput, ImageError } from '../../../agent/base/errors.js';
import { Task } from '../../../agent/base/task.js';
import { matcher } from '../../queries/arguments.js';
import type { Row, Value } from '../../queries/columns.js';
import { QUERIES } from '../../queries/index.js';
import { INSPECTOR_QUERIES } from '../../queries/inspector/drawings.js';
import type { ShownAnswer } from '../../queries/query.js';
import { runQuery, type Summary } from '../../queries/query.js';
import type { Session } from '../../queries/session.js';
import { cellText } from '../../queries/text.js';
import {
  CANCEL,
  PAGE_ROWS,
  type Page,
  type Progress,
  questionKey,
  type Reply,
  type Request,
  type Selection,
} from './protocol.js';

const ANSWERS_KEPT = 24;
const ROWS_BETWEEN_CHECKS = 512;

class Cancelled extends Error {}

/** An answer whose rows are made only as far as they are looked at. */
class Listing {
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

  page({ filter, sort, page = 0 }: Selection): Page {
    const start = page * PAGE_ROWS;
    const end = (page + 1) * PAGE_ROWS;
    let numbers: number[];
    let count = 0;
    let hasMore = false;
    if (filter || sort) {
      this.choose({ filter, sort }, end + 1);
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
      problems: this.task.problems,
    };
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

  private choose({ filter, sort }: Selection, wanted: number): void {
    const key = JSON.stringify([filter, sort]);
    // A sort that was cancelled has lost its keys, and starts again.
    if (this.chosen.key !== key || (sort && !this.chosen.isDone))
      this.chosen = { key, numbers: [], next: 0, isDone: false };
    const { chosen } = this;
    const matches = matcher(filter || undefined);
    const keys: (number | string)[] = [];
    while (!chosen.isDone && (sort || chosen.numbers.length < wanted)) {
      if (chosen.next % ROWS_BETWEEN_CHECKS === 0) this.onRow(chosen.next, this.indexed?.count ?? 2 * chosen.next);
      const row = this.at(chosen.next);
      if (!row) chosen.isDone = true;
      else if (!filter || this.answer.columns.some((column) => matches(cellText(row[column])))) {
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

function firstRows(answer: ShownAnswer, limit: number): ShownAnswer {
  const summary: Summary = { ...answer.summary };
  function* rows(): Generator<Row> {
    let count = 0;
    for (const row of answer.rows) {
      if (count++ === limit) {
        summary.limitedTo = limit;
        break;
      }
      yield row;
    }
    Object.assign(summary, answer.summary);
  }
  return { summary, columns: answer.columns, kinds: answer.kinds, rows: rows() };
}

function sortKey(value: Value): number | string {
  const text = cellText(value);
  return typeof value === 'number' || /^(0x[0-9a-f]+|-?\d+)$/.test(text) ? Number(value) : text;
}

function compare(a: number | string, b: number | string): number {
  if (typeof a !== typeof b) return typeof a === 'number' ? 1 : -1;
  return a < b ? -1 : Number(a > b);
}

/** Runs the inspector's queries, keeps their answers and hands them out a page at a time. Errors leave as data. */
export class Pager {
  private readonly listings = new Map<string, Listing>();

  constructor(
    private readonly session: Session,
    private readonly cancelLevel: () => number,
    private readonly onProgress: (progress: Progress) => void,
  ) {}

  answer(request: Request): Reply {
    const key = questionKey(request);
    try {
      const listing = this.listings.get(key) ?? this.start(request);
      this.listings.delete(key);
      this.listings.set(key, listing);
      if (this.listings.size > ANSWERS_KEPT) this.listings.delete(this.listings.keys().next().value as string);
      return { page: listing.page(request) };
    } catch (error) {
      // A generator that was interrupted cannot go on.
      if (!(error instanceof Cancelled) || this.cancelLevel() === CANCEL.all) this.listings.delete(key);
      if (error instanceof Cancelled) return { cancelled: true };
      return { error: error instanceof ImageError ? error.message : `internal error (${error})` };
    }
  }

  private start({ query: name, image, args = {}, limit }: Request): Listing {
    const query = [...QUERIES, ...INSPECTOR_QUERIES].find((candidate) => candidate.name === name);
    if (!query) throw badInput(`"${name}" is not a query`);
    const report = (level: number, label: string, done: number, total: number): void => {
      if (this.cancelLevel() >= level) throw new Cancelled();
      this.onProgress({ label, share: Math.min(1, done / Math.max(1, total)) });
    };
    const task = new Task((label, done, total) => report(CANCEL.all, label, done, total));
    const answer = runQuery(query, this.session.context(image, task), args);
    return new Listing(limit === undefined ? answer : firstRows(answer, limit), task, (done, total) =>
      report(CANCEL.rows, 'Reading rows', done, total),
    );
  }
}
