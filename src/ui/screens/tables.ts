// The screen that lists the VM's hash tables.

import { ListScreen } from '../list-screen.js';
import type { Host, Screen } from '../screen.js';

const entriesScreen = (host: Host, table: string): Screen =>
  new ListScreen(host, {
    title: table,
    question: { query: 'tables', args: { table } },
    columns: () => ['address', 'bucket', 'text'],
  });

export function tablesScreen(host: Host): Screen {
  return new ListScreen(host, {
    title: 'Hash tables',
    question: { query: 'tables' },
    columns: () => ['name', 'structure', 'entries', 'buckets', 'loadFactor', 'longest'],
    enter: { label: 'entries', open: ({ name }) => entriesScreen(host, `${name}`) },
  });
}
