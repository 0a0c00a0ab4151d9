// The screen that browses the dominator tree.

import { formatBytes } from '../../../agent/base/figures.js';
import { cellText } from '../../queries/text.js';
import { barColumn, type Column } from '../columns.js';
import { plain, wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import { type Host, opens, type Screen } from '../screen.js';

const RETAINED: Column = { key: 'retained' };
const SHARE = barColumn('percent', () => 100);
const size = (bytes: unknown): string => formatBytes(Number(bytes ?? 0));

function byClassScreen(host: Host): Screen {
  return new ListScreen(host, {
    title: 'by class',
    question: { query: 'retained', args: { 'by-class': true } },
    header: () => [
      plain(' What the instances of each class keep alive. One object can count for several.', { dim: true }),
    ],
    columns: () => [RETAINED, { key: 'bytes', title: 'own' }, 'instances', 'class', SHARE],
    enter: { label: 'instances', open: (row) => host.destinations.instances(`${row.class}`) },
    keys: (row) => (row ? [opens(host, 'w', 'why alive', () => host.destinations.whyClass(`${row.class}`))] : []),
  });
}

/** One level of the dominator tree. */
export function retainedScreen(host: Host, address?: string, title: string = address ?? 'Retained'): Screen {
  return new ListScreen(host, {
    title,
    question: { query: 'retained', args: { address } },
    header: ({ summary }, width) =>
      wrapped(
        address === undefined
          ? `${size(summary.liveBytes)} is alive. A row retains what would be freed with it.`
          : `This ${cellText(summary.class)} ${summary.live ? `retains ${size(summary.retained)} of ${size(summary.liveBytes)}` : 'is garbage'}.`,
        width,
      ),
    columns: () => [RETAINED, SHARE, { key: 'holder', title: 'held as' }, 'class', 'strength'],
    detail: ({ value, address: own, holders, holder }, width) =>
      wrapped(`${own} ${cellText(holders ? holder : value)}`, width, { dim: true }).slice(0, 2),
    enter: {
      label: 'go down',
      open: (row) =>
        retainedScreen(host, `${row.address}`, cellText(row.holders ? row.address : row.holder).replace(/^class /, '')),
    },
    objectOf: (row) => row.address,
    keys: (row) => [
      ...(row ? [opens(host, 'o', 'open', () => host.destinations.object(`${row.address}`))] : []),
      ...(address ? [] : [opens(host, 'b', 'by class', () => byClassScreen(host))]),
    ],
    empty: 'It alone keeps nothing else alive.',
  });
}
