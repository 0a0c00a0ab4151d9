// The screen that lists G1's remembered sets.

import { formatBytes, grouped } from '../../../agent/base/figures.js';
import { cellText } from '../../queries/text.js';
import { barColumn } from '../columns.js';
import { plain } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import { type Host, largestOf, type Screen } from '../screen.js';

function pointersScreen(host: Host, region: string): Screen {
  return new ListScreen(host, {
    title: `into region ${region}`,
    question: { query: 'remsets', args: { region } },
    header: ({ summary }) => [
      plain(` ${cellText(summary.kind)} ${summary.range}: ${summary.references} references lead into it`),
    ],
    columns: () => ['region', 'container', 'references', 'remembered', 'marked', 'class'],
    enter: { label: 'example', open: ({ example }) => host.destinations.object(`${example}`) },
    empty: 'Nothing points into it.',
  });
}

export function remsetsScreen(host: Host): Screen {
  return new ListScreen(host, {
    title: 'Remembered sets',
    question: { query: 'remsets' },
    header: ({ summary }) => [
      plain(` ${grouped(Number(summary.cards))} cards in ${formatBytes(Number(summary.bytes))} of ${summary.form}`),
    ],
    columns: (page) => [
      'region',
      'regions',
      'kind',
      'state',
      'cards',
      'bytes',
      barColumn('cards', () => largestOf(page, 'cards')),
    ],
    detail: ({ containers }) => [plain(` ${cellText(containers)}`, { dim: true })],
    enter: { label: 'who points into it', open: ({ region }) => pointersScreen(host, `${region}`) },
  });
}
