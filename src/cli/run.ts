// Runs a parsed command: one query, a batch of them, or the inspector.

import { existsSync } from 'node:fs';
import { badInput, ImageError, isSystemError } from '../../agent/base/errors.js';
import { Task } from '../../agent/base/task.js';
import { withMemoryGuard } from '../../agent/io/resources.js';
import { render } from '../output/formats.js';
import type { Presentation } from '../output/presentation.js';
import { linesOf, STANDARD_OUTPUT } from '../queries/arguments.js';
import { runQuery, type ShownAnswer } from '../queries/query.js';
import { Session } from '../queries/session.js';
import { visible } from '../queries/text.js';
import { info } from '../queries/what-happened/info.js';
import { cacheAnswer } from './cache.js';
import { type Command, parseCommand, parseLine } from './parse.js';
import { psAnswer } from './ps.js';
import { runRepl } from './repl.js';
import { answeringOnStandardError, type Terminal } from './terminal.js';

const EXIT = { answered: 0, no: 1, unusable: 2, partial: 3 } as const;
/** From best to worst. A line that failed outright is worse than one answered in part. */
const SEVERITY: readonly number[] = [EXIT.answered, EXIT.no, EXIT.partial, EXIT.unusable];
const WRITE_SIZE = 1 << 16;

const isTable = ({ format = 'table' }: Presentation): boolean => format === 'table';

/** Runs a command line, and gives its exit status. */
export function run(words: readonly string[], terminal: Terminal): Promise<number> {
  return reportingErrors(terminal, '', async () => {
    const command = parseCommand(words);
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

async function reportingErrors(terminal: Terminal, prefix: string, work: () => Promise<number>): Promise<number> {
  try {
    return await work();
  } catch (error) {
    if (process.env.COLDSPOT_DEBUG) throw error;
    const isExpected = error instanceof ImageError || isSystemError(error);
    terminal.warn(prefix + (isExpected ? error.message : `internal error (${error}); COLDSPOT_DEBUG=1 shows where`));
    return EXIT.unusable;
  }
}

async function execute(command: Command, session: Session, terminal: Terminal): Promise<number> {
  const task = new Task(withMemoryGuard(terminal.progress));
  switch (command.kind) {
    case 'text':
      await terminal.write(`${command.text}\n`);
      return EXIT.answered;
    case 'query':
      return present(
        runQuery(command.query, session.context(command.target, task, !isTable(command.presentation)), command.args),
        task,
        command.presentation,
        terminal,
      );
    case 'cache':
      return present(cacheAnswer(command.clear), task, command.presentation, terminal);
    case 'ps':
      return present(psAnswer(), task, command.presentation, terminal);
    case 'batch':
      session.open(command.target, task.progress);
      return batch(command.target, command.presentation, session, terminal);
    case 'repl':
      await runRepl(session.open(command.target, task.progress), task, terminal.warn);
      return task.problems.length > 0 ? EXIT.partial : EXIT.answered;
    case 'mcp':
      // An image that does not open is told of now, and not at the first call.
      for (const image of command.images) session.open(image, task.progress);
      session.close();
      await terminal.serve(command.images, { ...command.imageOptions, hidesContents: !command.withContents });
      return EXIT.answered;
    case 'inspect': {
      const [target] = command.images;
      if (/^[a-z]+$/.test(target) && !existsSync(target))
        throw badInput(`"${target}" is neither a command nor a file; "coldspot --help" lists the commands`);
      for (const image of command.images) session.open(image, task.progress);
      if (terminal.isInteractive) {
        await terminal.inspect(command.images, command.imageOptions);
        return EXIT.answered;
      }
      const status = await execute({ ...command, kind: 'query', query: info, target, args: {} }, session, terminal);
      terminal.warn(
        'the inspector needs a terminal, so this was "coldspot info"; "coldspot --help" lists the commands for scripts',
      );
      return status;
    }
  }
}

async function present(
  answer: ShownAnswer,
  task: Task,
  presentation: Presentation,
  terminal: Terminal,
): Promise<number> {
  let pending = '';
  for (const piece of render(answer, task, presentation, terminal.colour)) {
    pending += piece;
    if (pending.length < WRITE_SIZE) continue;
    await terminal.write(pending);
    pending = '';
    if (terminal.isClosed) break;
  }
  await terminal.write(pending);
  // A layout of its own has no summary, and the reader must still learn which dump it is about.
  if (answer.text && isTable(presentation) && answer.summary.dump) terminal.warn(`this is dump ${answer.summary.dump}`);
  const { problems } = task;
  for (const { kind, message } of problems) terminal.warn(`partial answer (${kind}): ${message}`);
  if (answer.isNo?.()) return EXIT.no;
  return problems.length > 0 ? EXIT.partial : EXIT.answered;
}

async function batch(image: string, defaults: Presentation, session: Session, terminal: Terminal): Promise<number> {
  let worst: number = EXIT.answered;
  let separator = '';
  for (const line of linesOf(await terminal.readInput())) {
    if (terminal.isClosed) break;
    if (line.trimStart().startsWith('#')) continue;
    const status = await reportingErrors(terminal, `${line.trim()}: `, async () => {
      const command = parseLine(line, image);
      if (Object.values(command.imageOptions).some((value) => value !== undefined))
        throw badInput('give --sysroot, --java-home, --jobs and --no-index to "batch" itself');
      const { format = defaults.format, limit = defaults.limit } = command.presentation;
      if (isTable({ format })) {
        await terminal.write(`${separator}> ${visible(line.trim())}\n`);
        separator = '\n';
      }
      return execute({ ...command, presentation: { format, limit } }, session, terminal);
    });
    if (SEVERITY.indexOf(status) > SEVERITY.indexOf(worst)) worst = status;
  }
  return worst;
}
