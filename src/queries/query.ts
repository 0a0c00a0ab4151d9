// What a query is: a question about an image, with its parameters, needs and effects, whose answer is a summary and rows.

import { choiceOf } from '../../agent/analysis/dump-facts.js';
import { isDump, type JavaImage, redactionOf, wasRunning } from '../../agent/analysis/image.js';
import { badInput, ImageError } from '../../agent/base/errors.js';
import { REDACTED } from '../../agent/base/redaction.js';
import { reportImageProblems } from '../../agent/base/resolver.js';
import type { Task } from '../../agent/base/task.js';
import { NeedsVm } from '../../agent/hprof/dump-files.js';
import type { HeapSource } from '../../agent/java/heap-source.js';
import type { Reading } from '../../agent/model/reading.js';
import type { Vm } from '../../agent/typedb/vm.js';
import type { Kinds, Row, RowOf, Value } from './columns.js';
import { type Basis, explainNotPaused } from './not-paused.js';

export type Summary = { [key: string]: Value };

export interface Parameter {
  readonly describe: string;
  readonly type: 'string' | 'count' | 'boolean' | 'strings';
  /** Given by position and not by name. */
  readonly positional?: boolean;
  readonly required?: boolean;
  readonly choices?: readonly string[];
  readonly alias?: string;
  /** The option may be given with no value, and is then the empty string. */
  readonly mayBeBare?: boolean;
  /** What the query does if this parameter is given. */
  readonly effect?: Effect;
  /** It names an image, as the first operand does. */
  readonly isImage?: boolean;
  /** It makes sense only on a command line, as one that reads standard input does, or one that goes with an effect. */
  readonly isForShell?: boolean;
  /** It adds the application's data to an answer that could otherwise hide that. */
  readonly showsContents?: boolean;
  /** Makes one value of an option that was given several times. Otherwise the last one counts. */
  merge?(values: string[]): string;
}

interface ValueTypes {
  string: string;
  count: number;
  boolean: boolean;
  strings: string[];
}

type ArgumentsOf<P extends Record<string, Parameter>> = {
  readonly [K in keyof P]: ValueTypes[P[K]['type']] | (P[K]['required'] extends true ? never : undefined);
};
export type Arguments = { readonly [name: string]: ValueTypes[keyof ValueTypes] | undefined };

/**
 * What a query reads of an image: the Java heap alone, the threads too, or the VM's own structures and the process. A query that
 * needs only the heap is given no `vm`, so it works on any HeapSource. One that takes `any` image reads what that has. Only one that
 * needs the VM refuses a heap dump.
 */
export type Need = 'heap' | 'threads' | 'any' | 'vm';

/** What a query does beside reading its images and answering. */
export type Effect = 'writes files' | 'runs JavaScript' | 'pauses a process';

/** Where a query that needs only the heap gets its image and its input. */
export interface HeapContext {
  /** The first operand as it was typed. */
  readonly target: string;
  /** The heap of the image that the first operand names. That image is opened on first use. */
  readonly heap: HeapSource;
  readonly task: Task;
  /** The state behind the library's views of that image, for a query that gives them to the user's JavaScript. */
  newReading(): Reading;
  /** Standard input, unless it holds the commands or the keys. */
  readonly input?: string;
  /** The descriptor of standard output, if the query may fill that with a file. */
  readonly output?: number;
  /** The answer is for a program, so no value in it may be shortened. */
  readonly wantsWholeValues: boolean;
  /** This context, for values that must be whole whoever the answer is for. */
  withWholeValues(): HeapContext;
  /** The answer must not have the application's data. The readers of values see to most of that. */
  readonly hidesContents: boolean;
}

/** The context of any other query. */
export interface Context extends HeapContext {
  /** The image that the first operand names. */
  readonly image: JavaImage;
  /** The same, for a query that needs the VM. It throws NeedsVm for a heap dump. */
  readonly vm: Vm;
  /** Opens another image, or gives it again if it is open. */
  open(path: string, options?: { readonly index?: boolean }): JavaImage;
  /** This context, with another image in the place of the first operand. */
  withTarget(path: string): Context;
}

export interface Answer<S extends Summary = Summary, R extends Row = Row, C extends string = string> {
  /** May gain entries while the rows are read. */
  readonly summary: S;
  /** The fields of a row that a table or CSV shows. */
  readonly columns: readonly C[];
  readonly rows: Iterable<R>;
  /** The same rows by number, where any one of them can be had without those before it. */
  readonly index?: () => { readonly count: number; at(index: number): R };
  /** Rows that share this column's value get a table of their own, which is shortened on its own. */
  readonly groupBy?: string;
  /** For a row whose cells are not of the kinds of their columns, such as a diff's figures, which may be bytes or counts. */
  kindsOf?(row: R): Kinds | undefined;
  /** More text in which the inspector's filter looks, such as the whole stack of a thread. */
  searchedIn?(row: R): Iterable<string>;
  /** Asked after the rows were read: whether the question was answered with no. */
  readonly isNo?: () => boolean;
  /**
   * A quicker way to write a row as JSON, for an answer of millions of rows. It returns undefined to use the general way,
   * as it must for any text but plain ASCII.
   */
  jsonOf?(row: R): string | undefined;
  /** Takes the place of the table, for an answer that people know in another layout. */
  readonly text?: (rows: Iterable<Row>) => Iterable<string>;
  /** The same for --format markdown. */
  readonly markdown?: (rows: Iterable<Row>) => Iterable<string>;
  /** The rows for `text`, if they are fewer than `rows`: a person cannot read as many as a program can. */
  readonly textRows?: Iterable<R>;
}

/** An answer of a query that has these columns. */
export type AnswerOf<K extends Kinds, S extends Summary = Summary> = Answer<S, RowOf<K>, keyof K & string>;

/** An answer as the formats and screens get it. */
export type ShownAnswer = Answer & { readonly kinds: Kinds };

/** One question about an image. The command line, `batch` and the inspector are all driven by these. */
export interface Query<A = Arguments, S extends Summary = Summary, R extends Row = Row> {
  readonly name: string;
  readonly describe: string;
  /** What follows the command's name in an example. */
  readonly example: string;
  /** The first operand, if it is not simply an image. */
  readonly target?: { readonly name: string; readonly describe: string };
  /** Set if the first operand may be left out. The context's `target` is then empty. */
  readonly mayLackTarget?: boolean;
  readonly parameters: Readonly<Record<string, Parameter>>;
  /** The kind of every column that any of its answers shows. */
  readonly kinds: Kinds;
  /** The entries of its summary that are in bytes, unless a column has that name or the name ends in "Bytes". */
  readonly sizes?: readonly string[];
  readonly needs: Need;
  /** What it does whatever its arguments are. A parameter can add an effect of its own. */
  readonly effects?: readonly Effect[];
  /** Set if its answer has none of the application's data when the context hides that. Otherwise it is then refused. */
  readonly canHideContents?: boolean;
  /** The part of the image that its answer depends on. That decides the warning for a snapshot that was not paused. */
  readonly restsOn: Basis;
  run(context: Context, args: A): Answer<S, R>;
}

/** Checks the arguments against the parameters, and the columns and rows against the kinds. */
export function defineQuery<
  const P extends Record<string, Parameter>,
  const K extends Kinds,
  const N extends Need,
  S extends Summary,
>(
  query: Omit<Query, 'parameters' | 'kinds' | 'needs' | 'run'> & {
    needs: N;
    parameters: P;
    kinds: K;
    run(context: N extends 'heap' ? HeapContext : Context, args: ArgumentsOf<P>): AnswerOf<NoInfer<K>, S>;
  },
): Query<Arguments, S, RowOf<K>> {
  return query as Query<Arguments, S, RowOf<K>>;
}

/** What a query does when it is run with these arguments. */
export function effectsOf({ effects = [], parameters }: Query, args: Arguments): Set<Effect> {
  const ofParameters = Object.entries(parameters).flatMap(([name, { effect }]) =>
    effect && args[name] !== undefined ? effect : [],
  );
  return new Set([...effects, ...ofParameters]);
}

export function indexedRows<R extends Row>(
  count: number,
  at: (index: number) => R,
): Pick<Answer<Summary, R>, 'rows' | 'index'> {
  function* rows(): Generator<R> {
    for (let index = 0; index < count; index++) yield at(index);
  }
  return { rows: rows(), index: () => ({ count, at }) };
}

export const sumOf = (rows: readonly Row[], column: string): number =>
  rows.reduce((sum, row) => sum + Number(row[column] ?? 0), 0);

function imageFor({ name, needs }: Query, context: Context): JavaImage {
  try {
    return needs === 'vm' ? context.vm : context.image;
  } catch (error) {
    throw error instanceof NeedsVm ? new NeedsVm(`the VM's own memory, which "${name}" reads`) : error;
  }
}

const HIDDEN_CONTENTS = `shown as ${REDACTED}, since the server was started without --with-contents`;

function checkHidesContents({ name, canHideContents, parameters }: Query, args: Arguments): void {
  const showing = Object.keys(args).find((key) => args[key] && parameters[key]?.showsContents);
  if (showing || !canHideContents)
    throw badInput(`"${showing ?? name}" shows the application's data; start the server with --with-contents`);
}

/** Runs a query. What the image lacks becomes a problem beside a partial answer; a bad question throws. */
export function runQuery(query: Query, context: Context, args: Arguments): ShownAnswer {
  const { task } = context;
  if (context.hidesContents) checkHidesContents(query, args);
  // An image that does not open is unusable input, and not a partial answer.
  const image = query.target || (query.mayLackTarget && context.target === '') ? undefined : imageFor(query, context);
  const notPaused = explainNotPaused(query.restsOn, task);
  if (image) reportImageProblems(image, task);
  let answer: Answer;
  try {
    answer = query.run(context, args);
  } catch (error) {
    if (!image || (error instanceof ImageError && ['bad-input', 'unsupported'].includes(error.kind))) throw error;
    task.recover(query.name, error);
    return { summary: {}, columns: [], kinds: {}, rows: [] };
  }
  if (image && wasRunning(image)) answer.summary.notPaused = notPaused;
  if (image && redactionOf(image)) answer.summary.redacted = true;
  if (context.hidesContents) answer.summary.contents = HIDDEN_CONTENTS;
  if (image && isDump(image)) answer.summary.dump = choiceOf(image);
  function* guarded(rows: Iterable<Row>): Generator<Row> {
    try {
      yield* rows;
    } catch (error) {
      if (error instanceof ImageError && error.kind === 'bad-input') throw error;
      task.recover(query.name, error);
    }
  }
  const rows = Array.isArray(answer.rows) ? answer.rows : guarded(answer.rows);
  const kinds: Kinds = { ...Object.fromEntries(query.sizes?.map((key) => [key, 'bytes']) ?? []), ...query.kinds };
  return { ...answer, kinds, rows, textRows: answer.textRows && guarded(answer.textRows) };
}
