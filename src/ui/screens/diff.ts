// The screen that shows what changed between two images.

import { cellText } from '../../queries/text.js';
import type { Page } from '../../service/protocol.js';
import { barColumn, type Column } from '../columns.js';
import { type Line, plain, span, wrapped } from '../lines.js';
import { ListScreen, type ListSpec } from '../list-screen.js';
import { ARROWS, type Binding, type Host, largestOf, opens, type Screen } from '../screen.js';
import { TextScreen } from '../text-screen.js';
import { CardMapScreen } from './card-map.js';

const DELTA: Column = { key: 'delta', title: 'change', format: 'change' };
const HOW: Column = { key: 'change', title: 'how' };

function sections(
  host: Host,
  before: string,
): Record<string, Pick<ListSpec, 'columns' | 'detail' | 'enter' | 'keys' | 'objectOf'>> {
  const { destinations } = host;
  return {
    classes: {
      columns: (page) => [
        { key: 'bytesDelta', title: 'growth', format: 'byteChange' },
        { ...DELTA, title: 'objects' },
        { key: 'after', title: 'now', kind: 'count' },
        { key: 'name', title: 'class', kind: 'class' },
        barColumn('bytesDelta', () => largestOf(page, 'bytesDelta'), true),
        HOW,
        'copies',
      ],
      enter: { label: 'instances', open: ({ name }) => destinations.instances(`${name}`) },
      keys: (row) => (row ? [opens(host, 'w', 'why alive', () => destinations.whyClass(`${row.name}`))] : []),
    },
    holders: {
      columns: (page) => [
        { key: 'ownDelta', title: 'growth', format: 'byteChange' },
        { key: 'after', title: 'retains', kind: 'bytes' },
        { key: 'name', title: 'holder', kind: 'path' },
        barColumn('ownDelta', () => largestOf(page, 'ownDelta'), true),
      ],
      detail: ({ mostly }) => [plain(mostly ? ` Mostly ${cellText(mostly)}` : '', { dim: true })],
      enter: {
        label: 'what it retains',
        open: ({ address }) => (address ? destinations.retained(`${address}`) : undefined),
      },
      objectOf: ({ address }) => address,
    },
    symbols: {
      columns: () => [HOW, 'name'],
      enter: { label: 'probe', open: ({ name }) => destinations.symbol(`${name}`) },
    },
    regions: {
      columns: () => [
        'kind',
        'name',
        { ...DELTA, title: 'size', format: 'byteChange' },
        { key: 'usedDelta', title: 'used', format: 'byteChange' },
        HOW,
        'start',
      ],
    },
    cards: {
      columns: (page) => [
        { key: 'name', title: 'space' },
        'before',
        'after',
        { key: 'delta', title: 'cards' },
        barColumn('delta', () => largestOf(page, 'delta')),
      ],
      enter: { label: 'map', open: () => new CardMapScreen(host, { title: 'transitions', before }) },
    },
    threads: { columns: () => ['name', 'before', 'after', HOW] },
    coarsening: { columns: () => ['name', 'before', 'after', DELTA, HOW] },
    remsets: { columns: () => ['name', 'before', 'after', DELTA, HOW] },
    flags: { columns: () => ['name', { key: 'before', format: 'plain' }, { key: 'after', format: 'plain' }, HOW] },
    footprint: {
      columns: (page) => [
        'name',
        { key: 'after', title: 'now', kind: 'bytes' },
        { ...DELTA, format: 'byteChange' },
        barColumn('delta', () => largestOf(page, 'delta'), true),
      ],
    },
    loaders: {
      columns: () => [
        { key: 'name', kind: 'class' },
        { key: 'after', title: 'now' },
        DELTA,
        { key: 'metaspaceDelta', title: 'metaspace', format: 'byteChange' },
      ],
    },
  };
}

export function diffScreen(host: Host, name: string = 'classes'): Screen {
  const { before, current } = host.images;
  if (before === undefined)
    return new TextScreen('Diff', (width) => [
      [],
      ...wrapped('A diff needs two images. Start with: coldspot BEFORE AFTER', width),
    ]);
  const all = Object.entries(sections(host, before));
  const index = all.findIndex(([each]) => each === name);
  const [, section] = all[index];
  const turn = (keys: readonly string[], label: string, step: number): Binding => ({
    keys,
    label,
    isMinor: step < 0,
    run: () => host.replace(diffScreen(host, all[(index + step + all.length) % all.length][0])),
  });
  const header = ({ summary }: Page, width: number): Line[] => {
    const reason = (summary.leftOut as Record<string, string> | undefined)?.[name];
    const menu = all.map(([each]) =>
      each === name
        ? span(`[${each}]`, { bold: true, colour: 'blue' })
        : span(` ${each.slice(0, width < 100 ? 5 : undefined)} `, { dim: true }),
    );
    return [[span(' '), ...menu], ...(reason ? wrapped(`Left out: ${cellText(reason)}.`, width) : [])];
  };
  return new ListScreen(host, {
    ...section,
    title: 'Diff',
    question: { query: 'diff', image: before, args: { after: current, only: [name] } },
    header,
    keys: (row, page) => [
      ...(section.keys?.(row, page) ?? []),
      turn(ARROWS.right, 'next section', 1),
      turn(ARROWS.left, 'previous section', -1),
    ],
    empty: 'No changes are listed.',
  });
}
