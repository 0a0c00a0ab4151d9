// The screens for one card's objects, for the holders of young objects, and for card statistics.

import { formatBytes } from '../../../agent/base/figures.js';
import type { Row } from '../../queries/columns.js';
import { barColumn } from '../columns.js';
import { type Line, plain, span, wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import { type Binding, type Host, largestOf, opens, type Screen } from '../screen.js';

export function cardScreen(host: Host, address: string): Screen {
  return new ListScreen(host, {
    title: 'card',
    question: { query: 'cards', args: { address } },
    header: ({ summary: { card, state, start, end, space } }) => [
      [span(` Card ${card} is `), span(`${state}`, { bold: true, colour: state === 'clean' ? 'green' : 'red' })],
      plain(` It covers ${start}-${end}${space ? ` in ${space}` : ''}.`),
    ],
    columns: () => [
      'address',
      'class',
      'field',
      { key: 'target', title: 'young target' },
      { key: 'targetClass', title: 'of class' },
    ],
    enter: { label: 'open', open: (row) => host.destinations.object(`${row.address}`) },
    objectOf: (row) => row.address,
    empty: 'No object lies on it.',
  });
}

/** The range as a line, the middle half as a box and the median as a bar. */
function boxPlot(row: Row, width: number): Line {
  const scale = row.unit === '% of chunk' ? 100 : Math.max(1, Number(row.max));
  const [min, q1, median, q3, max] = ['min', 'q1', 'median', 'q3', 'max'].map((key) =>
    Math.round((Number(row[key]) / scale) * (width - 1)),
  );
  const glyphAt = (at: number): string => {
    if (at === median) return '█';
    if (at >= q1 && at <= q3) return '▒';
    return at >= min && at <= max ? '─' : ' ';
  };
  return [
    span(Array.from({ length: width }, (_, at) => (row.samples ? glyphAt(at) : ' ')).join(''), { colour: 'blue' }),
  ];
}

function statisticsScreen(host: Host): Screen {
  return new ListScreen(host, {
    title: 'Statistics',
    question: { query: 'cards', args: { stats: true } },
    header: ({ summary }) => [
      plain(` ${summary.chunks} chunks of ${summary.chunkCards} old cards.  ─ range  ▒ middle half  █ median`),
    ],
    columns: () => [
      { key: 'worker', format: 'plain' },
      'metric',
      'min',
      'median',
      'max',
      'unit',
      { key: 'plot', title: '', draw: boxPlot },
    ],
  });
}

function balanceScreen(host: Host, workers: number = 0): Screen {
  const resize = (key: string, label: string, count: number): Binding => ({
    keys: [key],
    label,
    run: () => host.replace(balanceScreen(host, Math.max(1, count))),
  });
  return new ListScreen(host, {
    title: "Workers' balance",
    question: { query: 'cards', args: { workers: workers ? `${workers}` : '' } },
    header: ({ summary }, width) => [
      plain(
        ` ${formatBytes(Number(summary.bytes))} to scan. The busiest worker has ${summary.imbalance} times the mean.`,
        { bold: true },
      ),
      ...wrapped(`A model: ${summary.model}.`, width, { dim: true }),
    ],
    columns: (page) => [
      'worker',
      'cards',
      'objects',
      'bytes',
      barColumn('bytes', () => largestOf(page, 'bytes')),
      { key: 'largestClass', title: 'largest object' },
    ],
    enter: {
      label: 'largest object',
      open: ({ largestObject }) => (largestObject ? host.destinations.object(`${largestObject}`) : undefined),
    },
    keys: (_, page) =>
      page ? [resize('+', 'more workers', page.count + 1), resize('-', 'fewer', page.count - 1)] : [],
  });
}

export function youngHoldersScreen(host: Host): Screen {
  return new ListScreen(host, {
    title: 'Old-to-young references',
    question: { query: 'cards', args: { 'by-class': true } },
    columns: (page) => [
      'references',
      'objects',
      'class',
      'field',
      barColumn('references', () => largestOf(page, 'references')),
    ],
    enter: { label: 'an example', open: ({ example }) => host.destinations.object(`${example}`) },
    empty: 'No old object refers to a young one.',
  });
}

export function cardAnalysisKeys(host: Host): Binding[] {
  return [
    opens(host, 'o', 'holders', () => youngHoldersScreen(host)),
    opens(host, 't', 'statistics', () => statisticsScreen(host)),
    opens(host, 'b', 'balance', () => balanceScreen(host)),
  ];
}
