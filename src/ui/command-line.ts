// Connects the inspector with the command line: it opens a typed command as a screen, and gives the command for a screen.

import { hex, parseAddress } from '../../agent/base/address.js';
import { asOperand, shellLine } from '../../agent/base/shell.js';
import { parseLine } from '../cli/parse.js';
import { readableSummary } from '../queries/cells.js';
import { QUERIES } from '../queries/index.js';
import { type Arguments, effectsOf } from '../queries/query.js';
import { cellText, visible } from '../queries/text.js';
import type { Question } from '../service/protocol.js';
import { plain, wrapped } from './lines.js';
import { ListScreen } from './list-screen.js';
import type { Host, Screen } from './screen.js';
import { disassemblyScreen } from './screens/disassembly.js';
import { namedThreadScreen, threadsScreen } from './screens/threads.js';
import { TextScreen } from './text-screen.js';

export const looksLikeAddress = (text: string): boolean => /^[<[]?(0x[0-9a-f]+|[0-9a-f]{6,})[>\]]?$/i.test(text);

/** The screen for an address, or for any query of the command line. Throws what is wrong with the text. */
export function screenFor(host: Host, text: string): Screen {
  if (looksLikeAddress(text)) return host.destinations.address(hex(parseAddress(text)));
  const command = parseLine(text, host.images.current);
  if (command.kind !== 'query')
    return new TextScreen(text, () =>
      (command.kind === 'text' ? command.text : '').split('\n').map((line) => plain(visible(line))),
    );
  if (command.query.name === 'threads' && command.presentation.limit === undefined)
    return (command.args.pattern === undefined ? threadsScreen : namedThreadScreen)(host, command.args);
  if (command.query.name === 'disassemble' && command.presentation.limit === undefined)
    return disassemblyScreen(host, command.args);
  return new ListScreen(host, {
    title: text,
    question: {
      query: command.query.name,
      args: command.args,
      limit: command.presentation.limit,
      run: effectsOf(command.query, command.args).has('writes files') ? performance.now() : undefined,
    },
    empty: ' ',
    header({ summary, kinds }, width) {
      const facts = Object.entries(readableSummary(summary, kinds)).filter(([, value]) => cellText(value) !== '');
      return wrapped(facts.map(([key, value]) => `${key}: ${cellText(value)}`).join(' · '), width).slice(0, 6);
    },
  });
}

/** What a script would ask in place of the questions that only the inspector has. */
const STAND_INS: Readonly<Record<string, (args: Arguments) => Question>> = {
  findings: ({ before }) => (before === undefined ? { query: 'triage' } : { query: 'triage', image: `${before}` }),
  usage: () => ({ query: 'regions' }),
  'card-map': ({ before }) =>
    before === undefined ? { query: 'cards' } : { query: 'diff', image: `${before}`, args: { only: ['cards'] } },
  stack: ({ name, mixed }) => ({ query: 'threads', args: { pattern: name, mixed } }),
  locals: ({ name }) => ({ query: 'threads', args: { pattern: name, locals: true } }),
  words: ({ address }) => ({ query: 'mem', args: { address } }),
};

/** The same question, as a query of the command line. */
export function publicQuestion(question: Question, { current }: Host['images']): Question {
  const standIn = STAND_INS[question.query]?.(question.args ?? {});
  if (!standIn?.image) return standIn ?? question;
  return { ...standIn, args: { ...standIn.args, [standIn.query === 'diff' ? 'after' : 'later']: current } };
}

export function commandFor(question: Question, images: Host['images']): string {
  const { query: name, image = images.current, args = {}, limit } = publicQuestion(question, images);
  const given = Object.entries(QUERIES.find((query) => query.name === name)?.parameters ?? {}).filter(
    ([key]) => args[key] !== undefined && args[key] !== false,
  );
  const operands = given.filter(([, { positional }]) => positional).flatMap(([key]) => [args[key]].flat().map(String));
  const options = given
    .filter(([, { positional }]) => !positional)
    .flatMap(([key]) =>
      [args[key]].flat().flatMap((value) => {
        if (value === true || value === '') return `--${key}`;
        return `${value}`.startsWith('-') ? `--${key}=${value}` : [`--${key}`, `${value}`];
      }),
    );
  if (limit !== undefined) options.push('--limit', Number.isFinite(limit) ? `${limit}` : 'all');
  const rest = operands.some((operand) => operand.startsWith('-'))
    ? [...options, '--', ...operands]
    : [...operands, ...options];
  return shellLine(['coldspot', name, asOperand(image), ...rest]);
}
