// Cuts an answer into pages that fit an assistant's context.

import { grouped } from '../../agent/base/figures.js';
import { problemJson } from '../output/formats.js';
import type { Row, Value } from '../queries/columns.js';
import { PAGE_ROWS, type Page } from '../service/protocol.js';

export const DEFAULT_ROWS = 50;
export const MOST_ROWS = 500;
/** Of JSON. A page ends before the row that would take it past this, unless that is its first. */
const PAGE_CHARACTERS = 40_000;
/** The limits within one row or summary that is too large for a page. */
const MOST = { items: 100, characters: 2000 } as const;

export interface Paging {
  /** The number of the first row. */
  readonly first: number;
  readonly limit: number;
}

/** Long lists and texts lose their middle, and say so there. */
function shortened(value: Value): Value {
  if (typeof value === 'string') {
    const half = MOST.characters / 2;
    const gone = value.length - MOST.characters;
    return gone > 0 ? `${value.slice(0, half)}… (${grouped(gone)} more characters) …${value.slice(-half)}` : value;
  }
  if (typeof value !== 'object' || value === null) return value;
  if (!Array.isArray(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, shortened(item)]));
  const half = MOST.items / 2;
  const gone = value.length - MOST.items;
  return (gone > 0 ? [...value.slice(0, half), `… ${grouped(gone)} more`, ...value.slice(-half)] : value).map(
    shortened,
  );
}

const sizeOf = (value: Value): number => JSON.stringify(value).length;

const fitted = (row: Row): Row =>
  sizeOf(row) > PAGE_CHARACTERS ? { ...(shortened(row) as Row), shortened: 'the command line gives this whole' } : row;

/** One page, in the form of the command line's JSON. `fetch` gives the service's page of that number. */
export async function pageFrom(
  fetch: (page: number) => Promise<Page>,
  { first, limit }: Paging,
): Promise<Record<string, unknown>> {
  const rows: Row[] = [];
  let number = Math.floor(first / PAGE_ROWS);
  let page = await fetch(number);
  for (let characters = 0; rows.length < limit; ) {
    const index = first + rows.length;
    if (index >= page.count) break;
    if (index === (number + 1) * PAGE_ROWS) page = await fetch(++number);
    const row = fitted(page.rows[index % PAGE_ROWS]);
    characters += sizeOf(row);
    if (characters > PAGE_CHARACTERS && rows.length > 0) break;
    rows.push(row);
  }
  const end = first + rows.length;
  return {
    summary: fitted(page.summary),
    rows,
    totalRows: page.hasMore ? undefined : page.count,
    nextCursor: end < page.count || page.hasMore ? `${end}` : undefined,
    complete: page.problems.length === 0,
    problems: page.problems.map(problemJson),
  };
}
