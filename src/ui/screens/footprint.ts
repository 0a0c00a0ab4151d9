// The screens for the process's memory, and for its class loaders.

import { formatBytes, grouped } from '../../../agent/base/figures.js';
import { cellText } from '../../queries/text.js';
import { barColumn } from '../columns.js';
import { plain, wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import type { Host, Screen } from '../screen.js';
import { largestOf, opens } from '../screen.js';

const SIZE_OF_VIEW: Readonly<Record<string, string>> = { category: 'resident', mappings: 'resident', nmt: 'committed' };
const TOTALS = [
  'resident',
  'committed',
  'memoryLimit',
  'directBuffers',
  'inUse',
  'free',
  'used',
  'bytes',
  'unreachable',
];
const COLUMNS_OF_VIEW: Readonly<Record<string, readonly string[]>> = {
  category: ['category', 'resident', 'committed', 'reserved'],
  malloc: ['bytes', 'count', 'size', 'heldBy', 'hint'],
  buffers: ['bytes', 'count', 'kind', 'owner'],
  nmt: ['category', 'committed', 'reserved'],
  code: ['bytes', 'count', 'kind'],
  mappings: ['start', 'category', 'resident', 'path'],
};

/** The process's memory, in one view at a time. */
export function footprintScreen(host: Host, view: string): Screen {
  const size = SIZE_OF_VIEW[view] ?? 'bytes';

  return new ListScreen(host, {
    title: `Memory by ${view}`,
    question: { query: 'footprint', args: { by: view } },
    header({ summary }, width) {
      const totals = TOTALS.flatMap((key) =>
        typeof summary[key] === 'number' ? `${key} ${formatBytes(summary[key])}` : [],
      );
      const remark = `${summary.residentIs}`.startsWith('estimated') ? ['resident sizes are estimated'] : [];
      return wrapped([...totals, ...remark].join(' · '), width);
    },
    columns: (page) => [...COLUMNS_OF_VIEW[view], barColumn(size, () => largestOf(page, size))],
    enter: {
      label: 'open',
      open: ({ sample, start }) => ((sample ?? start) ? host.destinations.address(`${sample ?? start}`) : undefined),
    },
    detail: ({ owner, hint, path }, width) =>
      wrapped(cellText(owner ?? hint ?? path), width, { dim: true }).slice(0, 2),
    keys: (row) =>
      row?.heldBy ? [opens(host, 'w', 'why its holders live', () => host.destinations.whyClass(`${row.heldBy}`))] : [],
    objectOf: ({ sample }) => (view === 'buffers' ? sample : undefined),
    empty: 'There are none.',
  });
}

export function loadersScreen(host: Host, group: boolean = true): Screen {
  return new ListScreen(host, {
    title: group ? 'Loaders by class' : 'Loaders',
    question: { query: 'loaders', args: { group } },
    header: ({ summary }) => [
      plain(
        ` ${summary.loaders} loaders have ${grouped(Number(summary.classes))} classes in ${formatBytes(Number(summary.metaspace))} of metaspace`,
      ),
    ],
    columns: (page) => [
      'loaders',
      'classes',
      'metaspace',
      'retained',
      group ? 'class' : { key: 'tree', title: 'loader' },
      barColumn('metaspace', () => largestOf(page, 'metaspace')),
    ],
    enter: { label: 'open', open: ({ address }) => (address ? host.destinations.object(`${address}`) : undefined) },
    objectOf: (row) => row.address,
    keys: () => [
      { keys: ['v'], label: group ? 'tree' : 'by class', run: () => host.replace(loadersScreen(host, !group)) },
    ],
  });
}
