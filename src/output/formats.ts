// Writes an answer as a table, JSON, CSV or Markdown.

import { stringify } from 'csv-stringify/sync';
import { hex } from '../../agent/base/address.js';
import type { Problem, Task } from '../../agent/base/task.js';
import { kindAt, readableSummary, readableText } from '../queries/cells.js';
import { isNumeric, type Row } from '../queries/columns.js';
import { markdownBlock, markdownHeading, markdownRow } from '../queries/markdown.js';
import type { ShownAnswer } from '../queries/query.js';
import { summaryLines, unicodeEscape, visible, visibleLine } from '../queries/text.js';
import type { Presentation } from './presentation.js';
import { reportLines, shortenedNote } from './table.js';

const TABLE_ROWS = 100;
/**
 * Rows are joined in small batches, because one character beyond Latin-1 makes V8 store the whole batch's text as UTF-16.
 */
const BATCH_ROWS = 128;
const BATCH_CHARACTERS = 1 << 20;

/** Escapes the control characters that JSON allows raw, and that a terminal would act on. */
const terminalSafe = (text: string): string => text.replace(/[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, unicodeEscape);
const json = (value: unknown): string => terminalSafe(JSON.stringify(value));

export const problemJson = ({ kind, message, address }: Problem): object => ({
  kind,
  message,
  address: address === undefined ? undefined : hex(address),
});

function* batches(rows: Iterable<Row>): Generator<Row[]> {
  let batch: Row[] = [];
  let characters = 0;
  for (const row of rows) {
    if (typeof row.value === 'string') characters += row.value.length;
    if (batch.push(row) < BATCH_ROWS && characters < BATCH_CHARACTERS) continue;
    yield batch;
    batch = [];
    characters = 0;
  }
  if (batch.length > 0) yield batch;
}

function csv(rows: readonly Row[], columns: readonly string[], header: boolean): string {
  const cast = {
    // A cell that starts with "-" is escaped as a formula, but a negative Java long must stay a number. Options for a
    // single cell are slow, so only such a cell gets them.
    string: (value: string) => (/^-[\d.]+$/.test(value) ? { value, escape_formulas: false } : visible(value)),
    boolean: String,
    object: json,
  };
  return stringify(rows as Row[], { columns: columns as string[], header, cast, escape_formulas: true });
}

/** An answer that has no rows is its summary. */
const markdownTable = (answer: ShownAnswer) =>
  function* (rows: Iterable<Row>): Generator<string> {
    const { columns, kinds, summary } = answer;
    if (columns.length === 0) {
      yield* markdownBlock([...summaryLines(readableSummary(summary, kinds))]);
      return;
    }
    yield* markdownHeading(columns.map((name) => ({ name, isNumeric: isNumeric(kinds[name], ['']) })));
    for (const row of rows)
      yield markdownRow(columns.map((name) => readableText(row[name], kindAt(answer, row, name))));
  };

/** An answer as pieces of text. Rows are read only as the pieces are taken, so a long listing streams. */
export function* render(
  answer: ShownAnswer,
  task: Task,
  { format = 'table', limit }: Presentation,
  colour: boolean,
): Generator<string> {
  const most = limit ?? (format === 'table' && !answer.text && !answer.groupBy ? TABLE_ROWS : Number.POSITIVE_INFINITY);
  let isShortened = false;
  const rows = (function* (): Generator<Row> {
    let count = 0;
    for (const row of (format === 'table' && answer.textRows) || answer.rows) {
      isShortened = count++ === most;
      if (isShortened) return;
      yield row;
    }
  })();
  if (format === 'jsonl') {
    const { jsonOf } = answer;
    for (const batch of batches(rows)) {
      if (jsonOf) yield `${batch.map((row) => jsonOf(row) ?? json(row)).join('\n')}\n`;
      else yield terminalSafe(`${batch.map((row) => JSON.stringify(row)).join('\n')}\n`);
    }
  } else if (format === 'csv') {
    if (answer.columns.length > 0) yield csv([], answer.columns, true);
    for (const batch of batches(rows)) yield csv(batch, answer.columns, false);
  } else if (format === 'markdown') {
    for (const line of (answer.markdown ?? markdownTable(answer))(rows)) yield `${line}\n`;
    if (isShortened) yield `\n${shortenedNote(most)}\n`;
  } else if (format === 'json') {
    // The rows come first, because what went wrong is known only after the last one.
    let separator = '';
    yield '{"schema":1,"rows":[';
    for (const batch of batches(rows)) {
      yield separator + json(batch).slice(1, -1);
      separator = ',';
    }
    const { problems } = task;
    const summary = isShortened ? { ...answer.summary, limitedTo: most } : answer.summary;
    yield `],${json({ summary, complete: problems.length === 0, problems: problems.map(problemJson) }).slice(1)}\n`;
  } else {
    if (answer.text) for (const line of answer.text(rows)) yield `${visibleLine(line)}\n`;
    else for (const line of reportLines(answer, rows, limit === undefined, colour)) yield `${line}\n`;
    if (isShortened) yield `${shortenedNote(most)}\n`;
  }
}
