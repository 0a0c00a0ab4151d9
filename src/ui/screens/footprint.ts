import { FOOTPRINT_VIEWS } from '../../queries/outside-the-heap/footprint.js';
import { formatBytes } from '../../queries/text.js';
import { barColumn } from '../columns.js';
import { grouped, plain, span, wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import type { Binding, Host, Screen } from '../screen.js';
import { ARROWS, largestOf } from '../screen.js';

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
export function footprintScreen(host: Host, index: number = 0): Screen {
  const view = FOOTPRINT_VIEWS[index];
  const size = SIZE_OF_VIEW[view] ?? 'bytes';
  const turn = (keys: readonly string[], label: string, step: number): Binding => ({
    keys,
    label,
    isMinor: step < 0,
    run: () => host.replace(footprintScreen(host, (index + step + FOOTPRINT_VIEWS.length) % FOOTPRINT_VIEWS.length)),
  });
  return new ListScreen(host, {
    title: `Memory by ${view}`,
    question: { query: 'footprint', args: { by: view } },
    header({ summary }, width) {
      const menu = FOOTPRINT_VIEWS.map((each) =>
        each === view ? span(`[${each}]`, { bold: true, colour: 'blue' }) : span(` ${each} `, { dim: true }),
      );
      const totals = TOTALS.flatMap((key) =>
        typeof summary[key] === 'number' ? `${key} ${formatBytes(summary[key])}` : [],
      );
      const remark = `${summary.residentIs}`.startsWith('estimated') ? ['resident sizes are estimated'] : [];
      return [[span(' '), ...menu], ...wrapped([...totals, ...remark].join(' · '), width)];
    },
    columns: (page) => [...COLUMNS_OF_VIEW[view], barColumn(size, () => largestOf(page, size))],
    enter: {
      label: 'open',
      open: ({ sample, start }) => ((sample ?? start) ? host.places.address(`${sample ?? start}`) : undefined),
    },
    keys: () => [turn(ARROWS.right, 'next view', 1), turn(ARROWS.left, 'previous view', -1)],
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
    enter: { label: 'open', open: ({ address }) => (address ? host.places.object(`${address}`) : undefined) },
    objectOf: (row) => row.address,
    keys: () => [
      { keys: ['v'], label: group ? 'tree' : 'by class', run: () => host.replace(loadersScreen(host, !group)) },
    ],
  });
}
