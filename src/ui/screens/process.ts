// The screens for the process's settings, its open files and the VM's event logs.

import { visible } from '../../queries/text.js';
import type { Line } from '../lines.js';
import { plain, wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import type { Host, Screen } from '../screen.js';

const DETAIL_LINES = 6;

/** The detail always has the same height, so that the list above it does not move. */
function detailOf(text: string, width: number): Line[] {
  const lines = text.split('\n').flatMap((line) => wrapped(visible(line), width));
  return [
    plain('─'.repeat(width), { dim: true }),
    ...Array.from({ length: DETAIL_LINES }, (_, index) => lines[index] ?? []),
  ];
}

export function processScreen(host: Host): Screen {
  return new ListScreen(host, {
    title: 'Process',
    question: { query: 'process' },
    header: ({ summary }) => [
      plain(
        ` Process ${summary.pid}, up ${summary.uptimeIs ? 'at least ' : ''}${summary.uptimeSeconds ?? '?'} s. More: :process --only environment`,
      ),
    ],
    detail: ({ name, value }, width) => detailOf(`${name} = ${value}`, width),
  });
}

export function filesScreen(host: Host, group: boolean = false): Screen {
  return new ListScreen(host, {
    title: group ? 'Files by target' : 'Files',
    question: { query: 'files', args: group ? { group } : {} },
    header: ({ summary }) => [
      plain(` ${summary.open} descriptors are open, of at most ${summary.limit ?? 'any number'}`),
    ],
    columns: () => [
      group ? 'count' : 'fd',
      'kind',
      'state',
      { key: 'receiveQueue', title: 'unread' },
      { key: 'sendQueue', title: 'unsent' },
      'target',
    ],
    detail: ({ target, holder }, width) => detailOf(`${target}${holder ? `\nHeld by ${holder}` : ''}`, width),
    keys: () => [
      { keys: ['v'], label: group ? 'each' : 'by target', run: () => host.replace(filesScreen(host, !group)) },
    ],
  });
}

export function eventsScreen(host: Host): Screen {
  return new ListScreen(host, {
    title: 'Events',
    question: { query: 'events' },
    columns: () => ['log', 'seconds', 'message'],
    detail: ({ message }, width) => detailOf(`${message}`, width),
    empty: 'No events are recorded.',
  });
}
