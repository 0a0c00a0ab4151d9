// The text of `coldspot --help`.

import { QUERY_GROUPS } from '../queries/index.js';
import { wrappedText } from '../queries/text.js';

/** The commands that are not queries. */
export const TOOLS = {
  ps: 'list the running JVMs, those in containers too, without touching them',
  batch: 'run commands from standard input, one a line and without the image, against one open image',
  repl: "give a JavaScript prompt, at which vm is the library's object for the image",
  mcp: "serve the queries to an assistant over MCP, without the application's data unless that is asked for",
  cache: 'list or clear the unpacked copies of compressed images, and the indexes of heaps',
  completion: 'print a completion script for bash or zsh',
} as const;

const OPENING = `Reads the core of a HotSpot JVM, from JDK 8 to 27, with no Java installed.

  coldspot triage IMAGE [LATER]   start here: what is wrong, gravest first
  coldspot triage --pid PID       the same for a running JVM, which "coldspot ps" lists
  coldspot IMAGE [LATER]          open the inspector
  coldspot COMMAND --help         a command's arguments, and an example
  coldspot --licences             the licences of what it bundles`;

const NAME_WIDTH = 15;

/** `options` is yargs's own list of them. */
export function overviewHelp(options: string, width: number): string {
  const entry = ({ name, describe }: { name: string; describe: string }): string =>
    `  ${name}`.padEnd(NAME_WIDTH) + wrappedText(describe, width - NAME_WIDTH).join(`\n${' '.repeat(NAME_WIDTH)}`);
  const groups = {
    ...QUERY_GROUPS,
    'For scripts and the shell': Object.entries(TOOLS).map(([name, describe]) => ({ name, describe })),
  };
  const sections = Object.entries(groups).map(([question, commands]) => [question, ...commands.map(entry)].join('\n'));
  return [OPENING, ...sections, options].join('\n\n');
}
