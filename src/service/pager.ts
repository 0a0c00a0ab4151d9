// Runs in the worker of the inspector or the MCP server, and answers its requests.

import { badInput, ImageError } from '../../agent/base/errors.js';
import { Task } from '../../agent/base/task.js';
import { withMemoryGuard } from '../../agent/io/resources.js';
import type { Row } from '../queries/columns.js';
import { QUERIES } from '../queries/index.js';
import { INSPECTOR_QUERIES } from '../queries/inspector/index.js';
import type { ShownAnswer } from '../queries/query.js';
import { runQuery, type Summary } from '../queries/query.js';
import type { Session } from '../queries/session.js';
import { Listing } from './listing.js';
import { CANCEL, type Progress, questionKey, type Reply, type Request } from './protocol.js';

const ANSWERS_KEPT = 24;

class Cancelled extends Error {}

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
  const { columns, kinds, kindsOf, searchedIn } = answer;
  return { summary, columns, kinds, kindsOf, searchedIn, rows: rows() };
}

/** Runs queries, keeps their answers and hands them out a page at a time. An error is returned as a reply, not thrown. */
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
      const { filter, shown, sort, totalled, page, exportTo } = request;
      const selection = { filter, shown, sort, totalled };
      return { page: exportTo ? listing.export(exportTo.path, selection) : listing.page({ ...selection, page }) };
    } catch (error) {
      // A generator that threw cannot be resumed, so its listing is dropped.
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
    const task = new Task(withMemoryGuard((label, done, total) => report(CANCEL.all, label, done, total)));
    const answer = runQuery(query, this.session.context(image, task), args);
    return new Listing(limit === undefined ? answer : firstRows(answer, limit), task, (done, total) =>
      report(CANCEL.rows, 'Reading rows', done, total),
    );
  }
}
