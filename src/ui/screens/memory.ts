// The hex view of raw memory.

import { WORDS_BEFORE } from '../../queries/inspector/drawings.js';
import { cellText } from '../../queries/text.js';
import { plain } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import { type Host, pageOf, type Screen } from '../screen.js';

export function memoryScreen(host: Host, address: string): Screen {
  return new ListScreen(host, {
    title: `memory ${address}`,
    question: { query: 'words', args: { address } },
    cursor: WORDS_BEFORE,
    header() {
      const places = pageOf(host.load({ query: 'whatis', args: { address } }))?.rows ?? [];
      return [
        plain(
          ` ${places
            .map(({ kind, name }) => `${kind} ${cellText(name)}`)
            .reverse()
            .join(' in ')}`,
        ),
      ];
    },
    enter: {
      label: 'follow pointer',
      open: ({ target }) => (target ? host.destinations.address(`${target}`) : undefined),
    },
  });
}
