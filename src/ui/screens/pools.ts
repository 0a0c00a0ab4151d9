// The screens for the list of pools, and for the threads and connections of one.

import { cellText } from '../../queries/text.js';
import { plain, wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import type { Host, Screen } from '../screen.js';
import { threadsScreen } from './threads.js';

function membersScreen(host: Host, address: string): Screen {
  return new ListScreen(host, {
    title: `Pool ${address}`,
    question: { query: 'pools', args: { address } },
    header: ({ summary }, width) =>
      [summary.owner, summary.state, summary.note ?? summary.notChecked].flatMap((text) =>
        text ? wrapped(cellText(text), width) : [],
      ),
    enter: {
      label: 'open',
      open({ thread, connection }) {
        if (thread) return threadsScreen(host, { pattern: `${thread}` });
        return connection ? host.destinations.object(`${connection}`) : undefined;
      },
    },
    objectOf: ({ connection }) => connection,
    empty: 'No thread uses it.',
  });
}

export function poolsScreen(host: Host, address?: string): Screen {
  if (address !== undefined) return membersScreen(host, address);
  return new ListScreen(host, {
    title: 'Pools',
    question: { query: 'pools' },
    header: ({ summary }) => [plain(` ${summary.pools} executors and connection pools`)],
    columns: () => ['size', 'max', 'busy', 'queued', 'waiting', 'state', 'class'],
    detail: ({ owner, notChecked }, width) =>
      [...wrapped(cellText(notChecked ?? owner), width, { dim: true }), []].slice(0, 2),
    enter: { label: 'its threads', open: (row) => membersScreen(host, `${row.address}`) },
    objectOf: (row) => row.address,
    empty: 'There are none.',
  });
}
