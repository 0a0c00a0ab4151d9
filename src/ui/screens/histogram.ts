// The screen that lists instances and bytes by class.

import { formatBytes, grouped } from '../../../agent/base/figures.js';
import { barColumn } from '../columns.js';
import { plain } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import { type Host, largestOf, opens, type Screen } from '../screen.js';
import { classKeys } from './classes.js';

export function histogramScreen(host: Host, live: boolean = false): Screen {
  // It only grows, so that the bars keep their scale under a filter.
  let largest = 0;
  return new ListScreen(host, {
    title: live ? 'Live objects by class' : 'Objects by class',
    question: { query: 'histo', args: { live } },
    header: ({ summary }) => [
      plain(
        ` ${grouped(Number(summary.instances ?? 0))} objects in ${formatBytes(Number(summary.bytes ?? 0))}: ${summary.counted}`,
      ),
    ],
    columns(page) {
      largest = Math.max(largest, largestOf(page, 'bytes'));
      return ['instances', 'bytes', 'class', barColumn('bytes', () => largest)];
    },
    enter: { label: 'instances', open: (row) => host.destinations.instances(`${row.class}`) },
    keys: (row) => [
      { keys: ['v'], label: live ? 'all objects' : 'live only', run: () => host.replace(histogramScreen(host, !live)) },

      ...(row
        ? [
            opens(host, 'w', 'why alive', () => host.destinations.whyClass(`${row.class}`)),
            ...classKeys(host, `${row.class}`, `${row.klass}`).map((key) => ({ ...key, isMinor: true })),
            { ...opens(host, 'K', 'Klass struct', () => host.destinations.address(`${row.klass}`)), isMinor: true },
          ]
        : []),
    ],
  });
}
