// The screen that lists instances and bytes by class, package or loader.

import { formatBytes, grouped } from '../../../agent/base/figures.js';
import { barColumn } from '../columns.js';
import { plain } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import { type Host, largestOf, opens, type Screen } from '../screen.js';
import { classKeys } from './classes.js';
import { descent, type Level, nameColumns, titleOf, turnKeys } from './grouping.js';

export function histogramScreen(host: Host, live: boolean = false, level: Level = {}): Screen {
  // It only grows, so that the bars keep their scale under a filter.
  let largest = 0;
  const screenOf = (other: Level): Screen => histogramScreen(host, live, other);
  const amount = (instances: unknown, bytes: unknown): string =>
    `${grouped(Number(instances ?? 0))} objects in ${formatBytes(Number(bytes ?? 0))}`;
  return new ListScreen(host, {
    title: level.under || level.loader ? titleOf(level) : `${live ? 'Live objects' : 'Objects'} ${titleOf(level)}`,
    question: { query: 'histo', args: { live, ...level } },
    totalled: ['instances', 'bytes'],
    header: ({ summary, totals }) => [
      plain(
        totals
          ? ` The filter has ${amount(totals.instances, totals.bytes)}, of ${formatBytes(Number(summary.bytes))}`
          : ` ${amount(summary.instances, summary.bytes)}: ${summary.counted}`,
      ),
    ],
    columns(page) {
      largest = Math.max(largest, largestOf(page, 'bytes'));
      return ['instances', 'bytes', ...nameColumns(level), barColumn('bytes', () => largest)];
    },
    enter: descent(host, level, screenOf),
    keys: (row) => [
      {
        keys: ['v'],
        label: live ? 'all objects' : 'live only',
        run: () => host.replace(histogramScreen(host, !live, level)),
      },
      ...turnKeys(host, level, screenOf),
      ...(row?.class
        ? [
            opens(host, 'w', 'why alive', () => host.destinations.whyClass(`${row.class}`)),
            ...classKeys(host, `${row.class}`, `${row.klass}`).map((key) => ({ ...key, isMinor: true })),
            { ...opens(host, 'K', 'Klass struct', () => host.destinations.address(`${row.klass}`)), isMinor: true },
          ]
        : []),
    ],
  });
}
