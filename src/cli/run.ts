// Runs any command line: one query, a batch of them, a tool, or the inspector.

import { existsSync } from 'node:fs';
import { badInput } from '../../agent/base/errors.js';
import type { Presentation } from '../output/presentation.js';
import { linesOf } from '../queries/arguments.js';
import type { Session } from '../queries/session.js';
import { visible } from '../queries/text.js';
import { info } from '../queries/what-happened/info.js';
import { cacheAnswer } from './cache.js';
import { parseCommand, parseLine } from './parse.js';
import type { Command } from './parse-query.js';
import { psAnswer } from './ps.js';
import { runRepl } from './repl.js';
import { answer, EXIT, isTable, present, reportingErrors, runInSession, taskOn } from './run-query.js';
import type { Terminal } from './terminal.js';

/** From best to worst. A line that failed outright is worse than one answered in part. */
const SEVERITY: readonly number[] = [EXIT.answered, EXIT.no, EXIT.partial, EXIT.unusable];

/** Runs a command line, and gives its exit status. */
export const run = (words: readonly string[], terminal: Terminal): Promise<number> =>
  runInSession(() => parseCommand(words), execute, terminal);

async function execute(command: Command, session: Session, terminal: Terminal): Promise<number> {
  const task = taskOn(terminal);
  switch (command.kind) {
    case 'text':
    case 'query':
      return answer(command, session, terminal);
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
