// The screen that lists wasted memory.

import { formatBytes } from '../../../agent/base/figures.js';
import { cellText } from '../../queries/text.js';
import { plain, wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import type { Host, Screen } from '../screen.js';

export const wasteScreen = (host: Host): Screen =>
  new ListScreen(host, {
    title: 'Waste',
    question: { query: 'waste' },
    header: ({ summary }) => [plain(` ${formatBytes(Number(summary.wasted ?? 0))} of the live heap could be saved.`)],
    columns: () => ['wasted', 'instances', 'kind', 'example'],
    detail: ({ holder }, width) => wrapped(`Held mostly by ${cellText(holder)}`, width, { dim: true }).slice(0, 2),
    enter: { label: 'open one', open: ({ address }) => (address ? host.destinations.object(`${address}`) : undefined) },
    objectOf: ({ address }) => address,
  });
