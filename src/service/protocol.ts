// The messages between a front end and the worker that answers its questions.

import type { Problem } from '../../agent/base/task.js';
import type { ShownColumn } from '../queries/cells.js';
import type { Kinds, Row } from '../queries/columns.js';
import type { Arguments, Summary } from '../queries/query.js';

export const PAGE_ROWS = 100;

export interface Question {
  readonly query: string;
  readonly args?: Arguments;
  /** By default the image being inspected. */
  readonly image?: string;
  /** At most this many rows. */
  readonly limit?: number;
  /** Tells apart the runs of a query that writes a file, whose earlier answer cannot stand for a later one. */
  readonly run?: number;
}

/** Which rows of an answer are wanted, and in what order. */
export interface Selection {
  readonly filter?: string;
  /** The columns on the screen, which alone the filter looks at. By default the answer's own. */
  readonly shown?: readonly ShownColumn[];
  readonly sort?: { readonly column: string; readonly descending: boolean };
  readonly page?: number;
  /** Columns to add up over all the rows that a filter chooses. */
  readonly totalled?: readonly string[];
}

export type Request = Question &
  Selection & {
    readonly image: string;
    /** Write every chosen row to this new file, in place of giving a page. */
    readonly exportTo?: { readonly path: string; readonly run: number };
  };

export interface Page {
  readonly summary: Summary;
  readonly columns: readonly string[];
  readonly kinds: Kinds;
  readonly rows: readonly Row[];
  /** How many rows are known so far. */
  readonly count: number;
  readonly hasMore: boolean;
  /** Under a filter, the sum of each column in `totalled`. */
  readonly totals?: Readonly<Record<string, number>>;
  readonly problems: readonly Problem[];
}

export type Reply = { readonly page: Page } | { readonly error: string } | { readonly cancelled: true };
export type Progress = { readonly label: string; readonly share: number };

/**
 * The values of the cancel flag. It is in shared memory, since a busy worker receives no messages. `rows` stops reading
 * rows but keeps those read so far.
 */
export const CANCEL = { no: 0, rows: 1, all: 2 } as const;

/** Answers one request at a time. */
export interface Engine {
  ask(request: Request, onProgress: (progress: Progress) => void): Promise<Reply>;
  cancel(level: number): void;
}

export const questionKey = ({ image, query, args, limit, run }: Question): string =>
  JSON.stringify([image, query, args ?? {}, limit, run]);
