// Runs one query of the command line, prints its answer, and gives the exit status. This knows no list of queries.

import { existsSync } from 'node:fs';
import { badInput, ImageError, isSystemError } from '../../agent/base/errors.js';
import { Task } from '../../agent/base/task.js';
import { withMemoryGuard } from '../../agent/io/resources.js';
import { render } from '../output/formats.js';
import type { Presentation } from '../output/presentation.js';
import { STANDARD_OUTPUT } from '../queries/arguments.js';
import { type Query, runQuery, type ShownAnswer } from '../queries/query.js';
import { Session } from '../queries/session.js';
import { type Command, parseQuery } from './parse-query.js';
import { answeringOnStandardError, type Terminal } from './terminal.js';

export const EXIT = { answered: 0, no: 1, unusable: 2, partial: 3 } as const;
const WRITE_SIZE = 1 << 16;

export const isTable = ({ format = 'table' }: Presentation): boolean => format === 'table';

export const taskOn = (terminal: Terminal): Task => new Task(withMemoryGuard(terminal.progress));

/** Runs a command line whose first word is this query's name. */
export const runWordsOf = (query: Query, words: readonly string[], terminal: Terminal): Promise<number> =>
  runInSession(() => parseQuery(query, words), answer, terminal);

/** Parses a command, and executes it with images that are closed afterwards. */
export function runInSession(
  parse: () => Command,
  execute: (command: Command, session: Session, terminal: Terminal) => Promise<number>,
  terminal: Terminal,
): Promise<number> {
  return reportingErrors(terminal, '', async () => {
    const command = parse();
    const { sysroot, javaHome } = command.imageOptions;
    for (const [option, folder] of [
      ['--sysroot', sysroot],
      ['--java-home', javaHome],
    ]) {
      if (folder !== undefined && !existsSync(folder))
        throw badInput(`${option} ${folder}: no such folder; check the path`);
    }
    const input = command.kind === 'query' && command.args.stdin ? await terminal.readInput() : undefined;
    const isStreaming = command.kind === 'query' && command.args.output === STANDARD_OUTPUT;
    const session = new Session(command.imageOptions, { input, output: isStreaming ? process.stdout.fd : undefined });
    try {
      return await execute(command, session, isStreaming ? answeringOnStandardError(terminal) : terminal);
    } finally {
      session.close();
    }
  });
}

export async function reportingErrors(
  terminal: Terminal,
  prefix: string,
  work: () => Promise<number>,
): Promise<number> {
  try {
    return await work();
  } catch (error) {
    if (process.env.COLDSPOT_DEBUG) throw error;
    const isExpected = error instanceof ImageError || isSystemError(error);
    terminal.warn(prefix + (isExpected ? error.message : `internal error (${error}); COLDSPOT_DEBUG=1 shows where`));
    return EXIT.unusable;
  }
}

/** Does either of the things that a query's words can ask for: prints its help, or answers it. */
export async function answer(command: Command, session: Session, terminal: Terminal): Promise<number> {
  if (command.kind === 'text') await terminal.write(`${command.text}\n`);
  if (command.kind !== 'query') return EXIT.answered;
  const { query, target, args, presentation } = command;
  const task = taskOn(terminal);
  return present(
    runQuery(query, session.context(target, task, !isTable(presentation)), args),
    task,
    presentation,
    terminal,
  );
}

export async function present(
  shown: ShownAnswer,
  task: Task,
  presentation: Presentation,
  terminal: Terminal,
): Promise<number> {
  let pending = '';
  for (const piece of render(shown, task, presentation, terminal.colour)) {
    pending += piece;
    if (pending.length < WRITE_SIZE) continue;
    await terminal.write(pending);
    pending = '';
    if (terminal.isClosed) break;
  }
  await terminal.write(pending);
  // A layout of its own has no summary, and the reader must still learn which dump it is about.
  if (shown.text && isTable(presentation) && shown.summary.dump) terminal.warn(`this is dump ${shown.summary.dump}`);
  const { problems } = task;
  for (const { kind, message } of problems) terminal.warn(`partial answer (${kind}): ${message}`);
  if (shown.isNo?.()) return EXIT.no;
  return problems.length > 0 ? EXIT.partial : EXIT.answered;
}
