// What the histogram and the retained sizes share: classes as a list, or as a tree of packages or of loaders.

import type { Row } from '../../queries/columns.js';
import { cellText } from '../../queries/text.js';
import type { Column } from '../columns.js';
import type { ListSpec } from '../list-screen.js';
import type { Binding, Host, Screen } from '../screen.js';

/** One level of a tree, as the options of `histo` and `retained`. */
export type Level = { readonly by?: 'class' | 'package' | 'loader'; readonly under?: string; readonly loader?: string };

const TOPS: readonly Level[] = [{ by: 'class' }, { by: 'package', under: '' }, { by: 'loader' }];

export const titleOf = ({ by = 'class', under, loader }: Level): string =>
  cellText(under) || (loader ? `loader ${loader}` : `by ${by}`);

export const nameColumns = ({ by }: Level): (string | Column)[] =>
  by === 'loader'
    ? ['classes', 'loader', { key: 'loaderName', title: 'name' }, { key: 'loaderAddress', title: 'address' }]
    : ['classes', 'package', 'class'];

/** Enter goes down from a package or a loader, and from a class to its instances. */
export function descent(host: Host, level: Level, screenOf: (level: Level) => Screen): ListSpec['enter'] {
  const open = (row: Row): Screen | undefined => {
    if (row.class) return host.destinations.instances(`${row.class}`);
    if (row.package) return screenOf({ by: 'package', under: `${row.package}` });
    return row.loader === 'unknown'
      ? undefined
      : screenOf({ by: 'class', loader: `${row.loaderAddress ?? row.loader}` });
  };
  return { label: level.by === 'package' || level.by === 'loader' ? 'go down' : 'instances', open };
}

/** At the top of a tree, the key that turns to the next way of grouping. */
export function turnKeys(
  host: Host,
  { by = 'class', under, loader }: Level,
  screenOf: (level: Level) => Screen,
): Binding[] {
  const next = TOPS[(TOPS.findIndex((top) => top.by === by) + 1) % TOPS.length];
  return under || loader ? [] : [{ keys: ['b'], label: `by ${next.by}`, run: () => host.replace(screenOf(next)) }];
}
