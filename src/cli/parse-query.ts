// Parses the command line of one query with yargs, from the parameters that it declares. This knows no list of queries.

import yargs, { type Argv, type Options } from 'yargs';
import { badInput } from '../../agent/base/errors.js';
import manifest from '../../package.json' with { type: 'json' };
import { FORMATS, type Format, type Presentation } from '../output/presentation.js';
import type { Arguments, Parameter, Query } from '../queries/query.js';
import type { ImageOptions } from '../queries/session.js';

export type Command = { readonly imageOptions: ImageOptions; readonly presentation: Presentation } & (
  | { readonly kind: 'query'; readonly query: Query; readonly target: string; readonly args: Arguments }
  | { readonly kind: 'batch' | 'repl'; readonly target: string }
  | { readonly kind: 'inspect'; readonly images: string[] }
  | { readonly kind: 'mcp'; readonly images: string[]; readonly withContents: boolean }
  | { readonly kind: 'cache'; readonly clear: boolean }
  | { readonly kind: 'ps' }
  | { readonly kind: 'text'; readonly text: string }
);

export type Parsed = Record<string, unknown>;

export const IMAGE = { name: 'image', describe: 'an ELF core or a snapshot, which may be compressed' };
export const COMMON: Record<string, Options> = {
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
export const single = (value: unknown): string | undefined => [value].flat().at(-1)?.toString().replace(LITERAL, '');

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

export function commonOf(parsed: Parsed): Pick<Command, 'imageOptions' | 'presentation'> {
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

export type OnCommand = (command: Command) => void;

export function addQuery(parser: Argv, query: Query, name: string, onCommand: OnCommand): void {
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

export const textCommand = (text: string): Command => ({ kind: 'text', text, imageOptions: {}, presentation: {} });

export const helpWidth = (): number => Math.min(120, process.stdout.columns || 120);

/** Gives the command that the words are, or yargs's text for them. An error gives the usage of `query`, if there is one. */
export function parseWith(
  words: readonly string[],
  addCommands: (parser: Argv, onCommand: OnCommand) => void,
  query?: Query,
  skipped: number = 0,
): Command {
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
    .wrap(helpWidth());
  let command: Command | undefined;
  addCommands(parser, (parsed) => {
    command = parsed;
  });
  parser.parse(shielded(words).slice(skipped), {}, (error: Error | undefined, _parsed: unknown, text: string) => {
    if (error) throw usageError(error, query);
    command ??= textCommand(text);
  });
  return command as Command;
}

/** The first word is the query's name. */
export function parseQuery(query: Query, words: readonly string[]): Command {
  // yargs lays out the help of each command that it runs, and that takes longer than a lookup. It skips this for the
  // default command, so the query is made the default unless help was asked for.
  const wantsHelp = words.some((word) => /^(-h|--help)$/.test(word));
  const name = wantsHelp ? query.name : '$0';
  return parseWith(words, (parser, onCommand) => addQuery(parser, query, name, onCommand), query, wantsHelp ? 0 : 1);
}

function usageError(error: Error, query: Query | undefined): Error {
  if (error.name === 'ImageError') return error;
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
