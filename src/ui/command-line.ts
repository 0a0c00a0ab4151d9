import { hex, parseAddress } from '../../agent/base/address.js';
import { parseLine } from '../cli/parse.js';
import { cellText, visible } from '../queries/text.js';
import { plain, wrapped } from './lines.js';
import { ListScreen } from './list-screen.js';
import type { Host, Screen } from './screen.js';
import { TextScreen } from './text-screen.js';

/** The screen for an address, or for any query of the command line. Throws what is wrong with the text. */
export function screenFor(host: Host, text: string): Screen {
  if (/^[<[]?(0x[0-9a-f]+|[0-9a-f]{6,})[>\]]?$/i.test(text)) return host.places.address(hex(parseAddress(text)));
  const command = parseLine(text, host.images.current);
  if (command.kind !== 'query')
    return new TextScreen(text, () =>
      (command.kind === 'text' ? command.text : '').split('\n').map((line) => plain(visible(line))),
    );
  return new ListScreen(host, {
    title: text,
    question: {
      query: command.query.name,
      args: command.args,
      limit: command.presentation.limit,
      run: 'output' in command.query.parameters ? performance.now() : undefined,
    },
    empty: ' ',
    header({ summary }, width) {
      const facts = Object.entries(summary).filter(([, value]) => cellText(value) !== '');
      return wrapped(facts.map(([key, value]) => `${key}: ${cellText(value)}`).join(' · '), width).slice(0, 6);
    },
  });
}
