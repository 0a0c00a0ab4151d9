// Parses any command line: that of a query, of a tool, or of the inspector.

import { parseArgsStringToArgv } from 'string-argv';
import type { Argv } from 'yargs';
import { badInput } from '../../agent/base/errors.js';
import { programFile } from '../../agent/io/program-files.js';
import { QUERIES } from '../queries/index.js';
import { completions } from './completions.js';
import { overviewHelp, TOOLS } from './help.js';
import {
  addQuery,
  COMMON,
  type Command,
  commonOf,
  helpWidth,
  IMAGE,
  type OnCommand,
  type Parsed,
  parseQuery,
  parseWith,
  single,
  textCommand,
} from './parse-query.js';

function addEveryCommand(parser: Argv, onCommand: OnCommand): void {
  const withImage = (sub: Argv): Argv => sub.positional('image', { type: 'string', describe: IMAGE.describe });
  parser.command(
    '$0 <image> [other]',
    'open the inspector on an image, or on two to compare them',
    (sub) =>
      withImage(sub)
        .positional('other', { type: 'string', describe: 'a later image' })
        .example('$0 before.core after.core', ''),
    (parsed: Parsed) =>
      onCommand({
        kind: 'inspect',
        images: [parsed.image, parsed.other].flatMap((path) => single(path) ?? []),
        ...commonOf(parsed),
      }),
  );
  for (const query of QUERIES) addQuery(parser, query, query.name, onCommand);
  parser.command(
    'batch <image>',
    TOOLS.batch,
    (sub) => withImage(sub).example('$0 batch core --json < commands.txt', ''),
    (parsed: Parsed) => onCommand({ kind: 'batch', target: single(parsed.image) ?? '', ...commonOf(parsed) }),
  );
  parser.command(
    'repl <image>',
    TOOLS.repl,
    (sub) => withImage(sub).example('$0 repl core', ''),
    (parsed: Parsed) => onCommand({ kind: 'repl', target: single(parsed.image) ?? '', ...commonOf(parsed) }),
  );
  parser.command(
    'mcp <images..>',
    TOOLS.mcp,
    (sub) =>
      sub
        .positional('images', { type: 'string', describe: 'the only images that it opens' })
        .option('with-contents', {
          type: 'boolean',
          describe: "let answers have the application's strings and numbers",
        })
        .example('$0 mcp before.core after.core', ''),
    (parsed: Parsed) =>
      onCommand({
        kind: 'mcp',
        images: [...new Set([parsed.images].flat().map((path) => single(path) ?? ''))],
        withContents: parsed['with-contents'] === true,
        ...commonOf(parsed),
      }),
  );
  parser.command(
    'cache',
    TOOLS.cache,
    (sub) => sub.option('clear', { type: 'boolean', describe: 'delete them' }).example('$0 cache --clear', ''),
    (parsed) => onCommand({ kind: 'cache', clear: parsed.clear === true, ...commonOf(parsed) }),
  );
  parser.command(
    'ps',
    TOOLS.ps,
    (sub) => sub.example('$0 ps', ''),
    (parsed) => onCommand({ kind: 'ps', ...commonOf(parsed) }),
  );
  // It is registered as an ordinary command. Otherwise yargs would take its name for the path of an image.
  parser.command(
    'completion',
    TOOLS.completion,
    (sub) => sub.example('$0 completion >> ~/.bashrc', ''),
    () => void parser.showCompletionScript(),
  );
}

/** Turns words into a command, or throws an error that says what is wrong with them. */
export function parseCommand(words: readonly string[]): Command {
  if (words[0] === '--get-yargs-completions')
    return textCommand(completions(words.slice(2), { commands: Object.keys(TOOLS), options: COMMON }).join('\n'));
  if (/^--licen[cs]es$/.test(words[0])) return textCommand(`${programFile('NOTICES.txt')}`.trimEnd());
  const named = QUERIES.find(({ name }) => name === words[0]);
  if (named) return parseQuery(named, words);
  const command = parseWith(words, addEveryCommand);
  if (command.kind !== 'text' || !/^Commands:$/m.test(command.text)) return command;
  // yargs cannot group commands, so the overview is written by help.ts.
  const [options] = command.text.slice(command.text.indexOf('Options:')).split('\n\n');
  return textCommand(overviewHelp(options, helpWidth()));
}

/** Parses a line of `batch` or of the inspector, which leaves out the image. */
export function parseLine(line: string, image: string): Command {
  const [name, ...rest] = parseArgsStringToArgv(line);
  if (!QUERIES.some((query) => query.name === name)) {
    throw badInput(`"${name}" is not a command; use one of ${QUERIES.map((query) => query.name).join(', ')}`);
  }
  const command = parseCommand([name, 'IMAGE', ...rest]);
  return command.kind === 'query' ? { ...command, target: image } : command;
}
