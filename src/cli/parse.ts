// Parses the command line with yargs, from the parameters that each query declares.

import { parseArgsStringToArgv } from 'string-argv';
import yargs, { type Argv, type Options } from 'yargs';
import { badInput } from '../../agent/base/errors.js';
import { programFile } from '../../agent/io/program-files.js';
import manifest from '../../package.json' with { type: 'json' };
import { FORMATS, type Format, type Presentation } from '../output/presentation.js';
import { QUERIES } from '../queries/index.js';
import type { Arguments, Parameter, Query } from '../queries/query.js';
import type { ImageOptions } from '../queries/session.js';
import { completions } from './completions.js';
import { overviewHelp, TOOLS } from './help.js';

export type Command = { readonly imageOptions: ImageOptions; readonly presentation: Presentation } & (
  | { readonly kind: 'query'; readonly query: Query; readonly target: string; readonly args: Arguments }
  | { readonly kind: 'batch' | 'repl'; readonly target: string }
  | { readonly kind: 'inspect'; readonly images: string[] }
  | { readonly kind: 'mcp'; readonly images: string[]; readonly withContents: boolean }
  | { readonly kind: 'cache'; readonly clear: boolean }
  | { readonly kind: 'ps' }
  | { readonly kind: 'text'; readonly text: string }
);

type Parsed = Record<string, unknown>;

const IMAGE = { name: 'image', describe: 'an ELF core or a snapshot, which may be compressed' };
const COMMON: Record<string, Options> = {
  format: { type: 'string', choices: FORMATS, requiresArg: true, describe: 'how to print the answer (default table)' },
  json: { type: 'boolean', describe: 'short for --format json' },
  limit: { type: 'string', requiresArg: true, describe: 'print at most this many rows, or "all"' },
  sysroot: {
    type: 'string',
    requiresArg: true,
    describe: "a folder that stands for the root of the process's machine",
  },
  'java-home': { type: 'string', requiresArg: true, describe: 'where the JDK that the process ran is now' },
  jobs: { type: 'string', requiresArg: true, describe: 'how many threads walk the heap (default: one for each core)' },
  index: { type: 'boolean', describe: 'keep the object graph in the cache for next time; --no-index does not' },
};

/**
 * A prefix that hides an operand such as "help" from yargs, which would take it for its own. No real argument can contain
 * this character.
 */
const LITERAL = '\0';

function shielded(words: readonly string[]): string[] {
  const divider = words.indexOf('--');
  return words.flatMap((word, index) => {
    if (index === divider) return [];
    if ((divider >= 0 && index > divider) || (index > 0 && /^(help|-|-XX:.*|)$/.test(word))) return LITERAL + word;
    // yargs would take --no-stop for the negation of an option --stop.
    return word === '--no-stop' ? `${word}=true` : word;
  });
}

/** The last value of an option that was given twice. */
const single = (value: unknown): string | undefined => [value].flat().at(-1)?.toString().replace(LITERAL, '');

function count(name: string, text: string | undefined): number | undefined {
  if (text === undefined || /^\d+$/.test(text)) return text === undefined ? undefined : Number(text);
  throw badInput(`--${name} takes a whole number, and "${text}" is not one`);
}

function argumentOf(name: string, { type, merge }: Parameter, value: unknown): Arguments[string] {
  if (value === undefined || type === 'boolean') return value as boolean | undefined;
  if (type === 'strings') return [value].flat().map((item) => single(item) ?? '');
  if (merge && Array.isArray(value)) return merge(value.map((item) => single(item) ?? ''));
  return type === 'count' ? count(name, single(value)) : single(value);
}

function declare(command: Argv, query: Query): Argv {
  const target = query.target ?? IMAGE;
  command.positional(target.name, { type: 'string', describe: target.describe });
  for (const [name, { type, positional, required, mayBeBare, merge, ...rest }] of Object.entries(query.parameters)) {
    if (positional) command.positional(name, { type: 'string', describe: rest.describe });
    else if (type === 'boolean') command.option(name, { type, ...rest });
    else
      command.option(name, {
        type: 'string',
        array: type === 'strings',
        requiresArg: !mayBeBare,
        demandOption: required,
        ...rest,
      });
  }
  return command.example(`$0 ${query.name} ${query.example}`, '');
}

function signature({ name, target = IMAGE, mayLackTarget, parameters }: Query): string {
  const operands = Object.entries(parameters)
    .filter(([, { positional }]) => positional)
    .map(([operand, { type, required }]) =>
      required ? `<${operand}>` : `[${operand}${type === 'strings' ? '..' : ''}]`,
    );
  return [name, mayLackTarget ? `[${target.name}]` : `<${target.name}>`, ...operands].join(' ');
}

function commonOf(parsed: Parsed): Pick<Command, 'imageOptions' | 'presentation'> {
  return {
    imageOptions: {
      sysroot: single(parsed.sysroot),
      javaHome: single(parsed['java-home']),
      jobs: count('jobs', single(parsed.jobs)),
      index: parsed.index as boolean | undefined,
    },
    presentation: {
      format: parsed.json ? 'json' : (single(parsed.format) as Format | undefined),
      limit: single(parsed.limit) === 'all' ? Number.POSITIVE_INFINITY : count('limit', single(parsed.limit)),
    },
  };
}

type OnCommand = (command: Command) => void;

function addQuery(parser: Argv, query: Query, name: string, onCommand: OnCommand): void {
  parser.command(
    signature({ ...query, name }),
    query.describe,
    (sub) => declare(sub, query),
    (parsed: Parsed) => {
      const args = Object.entries(query.parameters).map(([key, parameter]) => [
        key,
        argumentOf(key, parameter, parsed[key]),
      ]);
      const target = single(parsed[(query.target ?? IMAGE).name]);
      // An unset variable in a script must not choose a JVM.
      if (target === '' && query.mayLackTarget) throw badInput('the first operand is empty; give one, or leave it out');
      onCommand({ kind: 'query', query, target: target ?? '', args: Object.fromEntries(args), ...commonOf(parsed) });
    },
  );
}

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

const textCommand = (text: string): Command => ({ kind: 'text', text, imageOptions: {}, presentation: {} });

/** Turns words into a command, or throws an error that says what is wrong with them. */
export function parseCommand(words: readonly string[]): Command {
  if (words[0] === '--get-yargs-completions')
    return textCommand(completions(words.slice(2), { commands: Object.keys(TOOLS), options: COMMON }).join('\n'));
  if (/^--licen[cs]es$/.test(words[0])) return textCommand(`${programFile('NOTICES.txt')}`.trimEnd());
  const width = Math.min(120, process.stdout.columns || 120);
  const parser = yargs()
    .scriptName('coldspot')

    .locale('en')
    .version(manifest.version)
    .alias('h', 'help')
    .parserConfiguration({
      'parse-numbers': false,
      'parse-positional-numbers': false,
      'dot-notation': false,
      'camel-case-expansion': false,
    })
    .options(COMMON)
    .strict()
    .wrap(width);
  let command: Command | undefined;
  const onCommand: OnCommand = (parsed) => {
    command = parsed;
  };
  // yargs lays out the help of each command that it runs, and that takes longer than a lookup. It skips this for the
  // default command, so the named query is made the default unless help was asked for.
  const named = words.some((word) => /^(-h|--help)$/.test(word))
    ? undefined
    : QUERIES.find(({ name }) => name === words[0]);
  if (named) addQuery(parser, named, '$0', onCommand);
  else addEveryCommand(parser, onCommand);
  parser.parse(shielded(words).slice(named ? 1 : 0), {}, (error: Error | undefined, _parsed: unknown, text: string) => {
    if (error) throw usageError(error, words);
    // yargs cannot group commands, so the overview is written by help.ts.
    const isOverview = /^Commands:$/m.test(text);
    command ??= textCommand(
      isOverview ? overviewHelp(text.slice(text.indexOf('Options:')).split('\n\n')[0], width) : text,
    );
  });
  return command as Command;
}

function usageError(error: Error, [first]: readonly string[]): Error {
  if (error.name === 'ImageError') return error;
  const query = QUERIES.find(({ name }) => name === first);
  const cause = error.message
    .replaceAll(LITERAL, '')
    .replace(/\s*\n\s*/g, ' ')
    .replace(/^Not enough non-option arguments.*/, 'an operand is missing, or an option before it took it as a value');
  return badInput(
    query
      ? `${cause}; usage: coldspot ${signature(query)} (--help says more)`
      : `${cause}; "coldspot --help" lists the commands`,
  );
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
