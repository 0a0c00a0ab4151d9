// The screen that browses the dominator tree.

import { formatBytes } from '../../../agent/base/figures.js';
import { classText } from '../../queries/cells.js';
import { cellText } from '../../queries/text.js';
import { barColumn, type Column } from '../columns.js';
import { wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import { type Host, opens, type Screen } from '../screen.js';
import { descent, type Level, nameColumns, titleOf, turnKeys } from './grouping.js';

const RETAINED: Column = { key: 'retained' };
const SHARE = barColumn('percent', () => 100);
const size = (bytes: unknown): string => formatBytes(Number(bytes ?? 0));

function groupsScreen(host: Host, level: Level): Screen {
  const screenOf = (other: Level): Screen => groupsScreen(host, other);
  return new ListScreen(host, {
    title: titleOf(level),
    question: { query: 'retained', args: level },
    header: ({ summary: { retained } }, width) =>
      wrapped(
        `${retained === undefined ? "What each row's instances keep alive" : `Together they retain ${size(retained)}`}. One object can count for several rows.`,
        width,
        { dim: true },
      ),
    columns: () => [RETAINED, { key: 'bytes', title: 'own' }, 'instances', ...nameColumns(level), SHARE],
    enter: descent(host, level, screenOf),
    keys: (row) => [
      ...turnKeys(host, level, screenOf),
      ...(row?.class ? [opens(host, 'w', 'why alive', () => host.destinations.whyClass(`${row.class}`))] : []),
    ],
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
          : `This ${classText(summary.class)} ${summary.live ? `retains ${size(summary.retained)} of ${size(summary.liveBytes)}` : 'is garbage'}.`,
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
      ...(address ? [] : [opens(host, 'b', 'by class', () => groupsScreen(host, { by: 'class' }))]),
    ],
    empty: 'It alone keeps nothing else alive.',
  });
}
