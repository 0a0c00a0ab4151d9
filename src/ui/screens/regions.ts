// The screen that draws the heap's spaces and regions to scale.

import type { Row } from '../../queries/columns.js';
import { cellText } from '../../queries/text.js';
import type { Style } from '../lines.js';
import { type Line, plain, span } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import type { Host, Screen } from '../screen.js';

const GLYPHS: Record<string, string> = { space: '░', covered: '═', committed: '─' };

const COLOURS: Record<string, Style['colour']> = { space: 'blue', covered: 'green', committed: 'magenta' };

/** A row's heap range on a scale that all rows share. */
function toScale(row: Row, [low, high]: number[], width: number): Line {
  const glyph = GLYPHS[`${row.kind}`];
  if (!glyph) return plain(' '.repeat(width));
  const column = (address: number): number =>
    Math.max(0, Math.min(width, Math.round(((address - low) / Math.max(1, high - low)) * width)));
  const start = Number(row.heapStart ?? row.start);
  const first = Math.min(width - 1, column(start));
  const length = Math.max(1, column(Number(row.heapEnd ?? row.end)) - first);
  const used = row.used ? Math.max(1, Math.min(length, column(start + Number(row.used)) - first)) : 0;
  const colour = COLOURS[`${row.kind}`];
  return [
    span('·'.repeat(first), { dim: true }),
    span('█'.repeat(used) + glyph.repeat(length - used), { colour }),
    span('·'.repeat(width - first - length), { dim: true }),
  ];
}

export function regionsScreen(host: Host): Screen {
  const question = { query: 'regions' };

  return new ListScreen(host, {
    title: 'Regions',
    question,
    header: ({ summary }) => [
      plain(` Heap ${summary.start}-${summary.end}:  █ used  ░ free  ═ covered  ─ cards committed`),
    ],
    columns: ({ summary }) => [
      'kind',
      'name',
      'start',
      { key: 'bytes', title: 'size' },
      {
        key: 'map',
        title: 'to scale',
        draw: (row, width) => toScale(row, [summary.start, summary.end].map(Number), width),
      },
    ],

    detail: ({ start, end, used, note }) => [
      plain(` ${start}-${end}${used === undefined ? '' : `, ${used} bytes used`}  ${cellText(note)}`, { dim: true }),
    ],
  });
}
