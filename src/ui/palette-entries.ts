// What the palette offers: views, commands and bookmarks.

import { QUERIES } from '../queries/index.js';
import { screenFor } from './command-line.js';
import { VIEWS } from './navigation.js';
import type { Navigator } from './navigator.js';
import type { Entry, PaletteSpec } from './palette.js';
import { type Host, pageOf } from './screen.js';

/** The commands that run at once when they are chosen. Any other needs an argument. */
const RUNS_BARE = ['info', 'coarsening', 'interned'];

export const markEntries = (navigator: Navigator): Entry[] =>
  navigator.marks.map((mark) => ({ kind: 'mark', name: mark.label, choose: () => navigator.returnTo(mark) }));

/** The commands. One that also has a view is still listed, since it can take arguments. */
function commandEntries(host: Host): Entry[] {
  const taken = new Set(VIEWS.flatMap(({ name, alias }) => [name.toLowerCase(), alias]));
  return QUERIES.filter(({ name }) => !taken.has(name)).map(({ name, describe }) => {
    const needsArguments = !RUNS_BARE.includes(name);
    return {
      kind: 'command',
      name,
      about: describe,
      choose: () => (needsArguments ? `${name} ` : host.open(screenFor(host, name))),
    };
  });
}

export function everythingToOpen(
  host: Host,
  navigator: Navigator,
): Pick<PaletteSpec, 'entries' | 'classNames' | 'classEntry'> {
  const screens = VIEWS.map((view): Entry => ({ ...view, kind: 'screen', choose: () => navigator.show(view) }));
  return {
    entries: [...markEntries(navigator), ...screens, ...commandEntries(host)],
    classNames: () => pageOf(host.load({ query: 'class-names' }))?.summary.names as string[] | undefined,
    classEntry: (name) => ({ kind: 'class', name, choose: () => host.open(host.destinations.instances(name)) }),
  };
}
