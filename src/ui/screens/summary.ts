// The screen that sums up the image, as `info` does.

import { formatBytes, grouped } from '../../../agent/base/figures.js';
import { classText } from '../../queries/cells.js';
import { cellText } from '../../queries/text.js';
import type { Page } from '../../service/protocol.js';
import { bar, type Line, pad, type Style, span, wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import { type Host, opens, pageOf, type Screen } from '../screen.js';

const fact = (label: string, text: string, style: Style = {}): Line => [
  span(pad(` ${label}`, 12), { dim: true }),
  span(text, style),
];

function growth(host: Host): Line[] {
  const { before, current } = host.images;
  if (before === undefined) return [];
  const page = pageOf(host.load({ query: 'diff', image: before, args: { after: current, only: ['classes'] } }));
  const [top] = page?.rows ?? [];
  if (!top || Number(top.bytesDelta) <= 0) return [fact('Grew most', page ? 'nothing grew' : '…')];
  const text = `${classText(top.name)}, by ${formatBytes(Number(top.bytesDelta))} and ${grouped(Number(top.delta))} objects`;
  return [fact('Grew most', text, { colour: 'red', bold: true })];
}

const vmFacts = (summary: Page['summary']): Line[] => [
  fact(
    'JVM',
    cellText(summary.release) &&
      `${cellText(summary.release)} on ${summary.cpu}, pid ${summary.pid}, ${summary.nativeThreads} native threads`,
  ),
  fact(
    'Heap',
    summary.heapSize
      ? `${formatBytes(Number(summary.heapUsed))} used of ${formatBytes(Number(summary.heapSize))}, ${summary.collections} collections by ${summary.collector}`
      : '',
  ),
];

const dumpFacts = ({
  release,
  format,
  takenAt,
  dump,
  headerSize,
  referenceSize,
  heapUsed,
}: Page['summary']): Line[] => [
  fact('JVM', cellText(release)),
  fact('Dump', `${cellText(format)}, of ${cellText(takenAt)}`),
  ...(dump ? [fact('', cellText(dump))] : []),
  fact(
    'Heap',
    `${formatBytes(Number(heapUsed))}, with ${headerSize}-byte headers and ${referenceSize}-byte references`,
  ),
];

function facts(host: Host, { summary, rows, problems }: Page, width: number): Line[] {
  const lacking = rows.filter(({ available, reason }) => !available && reason !== 'not in use').map(({ name }) => name);
  return [
    ...wrapped(cellText(summary.crash), width - 11).map(([{ text }], index) =>
      fact(index === 0 ? 'Ending' : '', text.slice(1), { bold: true }),
    ),
    fact('Command', cellText(summary.command)),
    ...(summary.format ? dumpFacts(summary) : vmFacts(summary)),
    ...(summary.untested ? wrapped(`! ${cellText(summary.untested)}`, width, { colour: 'red' }) : []),
    ...(lacking.length > 0 ? [fact('Lacks', `${lacking.join(', ')} (i says why)`)] : []),
    ...growth(host),
    ...problems.slice(0, 2).flatMap(({ message }) => wrapped(`! ${cellText(message)}`, width, { colour: 'red' })),
    [],
  ];
}

export function summaryScreen(host: Host): Screen {
  const capabilities = (): Screen =>
    new ListScreen(host, {
      title: 'What can be read',
      question: { query: 'info' },
      detail: ({ reason, source, check }, width) =>
        wrapped(cellText(reason ?? (check ? `${source}; checked that ${check}` : source)), width),
    });
  return new ListScreen(host, {
    title: 'Summary',
    question: { query: 'usage' },
    empty: 'The heap cannot be read. Press i to see what can.',
    header(_, width) {
      const info = pageOf(host.load({ query: 'info' }));
      return info ? facts(host, info, width) : [];
    },
    columns: ({ rows }) => [
      'space',
      ...(rows.some(({ regions }) => Number(regions) > 1) ? ['regions'] : []),
      'used',
      { key: 'bytes', title: 'size' },
      {
        key: 'share',
        title: 'in use',
        draw(row, width) {
          const share = Number(row.used) / Math.max(1, Number(row.bytes));
          return [
            span(bar(share, width - 5, '·'), { colour: share > 0.9 ? 'red' : 'blue' }),
            span(`${Math.round(100 * share)}%`.padStart(5)),
          ];
        },
      },
    ],
    enter: { label: 'first object', open: ({ start }) => (start ? host.destinations.address(`${start}`) : undefined) },
    keys: () => [opens(host, 'i', 'what can be read', capabilities)],
  });
}
