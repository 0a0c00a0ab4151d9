// The screen that lists the hits of a text search.

import { cellText, visible } from '../../queries/text.js';
import { wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import type { Host, Screen } from '../screen.js';

export function findScreen(host: Host, text: string, regex: boolean = false): Screen {
  return new ListScreen(host, {
    title: `find ${regex ? `/${visible(text)}/` : visible(text)}`,
    question: { query: 'find', args: { text, regex, paths: true } },
    columns: () => ['value', { key: 'via', title: 'held as' }, 'class'],
    detail: ({ via }, width) => wrapped(cellText(via), width, { dim: true }).slice(0, 2),
    enter: { label: 'open', open: ({ address }) => host.destinations.object(`${address}`) },
    objectOf: ({ address }) => address,
    keys: () => [
      { keys: ['v'], label: regex ? 'as text' : 'as regex', run: () => host.replace(findScreen(host, text, !regex)) },
    ],
    empty: 'No string, builder or array has it.',
  });
}
