import type { Host, Places, Screen } from './screen.js';
import { addressScreen } from './screens/address.js';
import { cardScreen } from './screens/card.js';
import { CardMapScreen } from './screens/card-map.js';
import { diffScreen } from './screens/diff.js';
import { histogramScreen } from './screens/histogram.js';
import { instancesScreen } from './screens/instances.js';
import { memoryScreen } from './screens/memory.js';
import { ObjectScreen } from './screens/object.js';
import { overviewScreen } from './screens/overview.js';
import { regionsScreen } from './screens/regions.js';
import { retainedScreen } from './screens/retained.js';
import { probeScreen, symbolsScreen } from './screens/symbols.js';
import { threadsScreen } from './screens/threads.js';
import { structScreen, typesScreen } from './screens/types.js';
import { verifyScreen } from './screens/verify.js';
import { referrersScreen, whyClassScreen, whyScreen } from './screens/why.js';

export const TABS: readonly { readonly name: string; create(host: Host): Screen }[] = [
  { name: 'Overview', create: overviewScreen },
  { name: 'Histo', create: (host) => histogramScreen(host) },
  { name: 'Diff', create: (host) => diffScreen(host) },
  { name: 'Retained', create: (host) => retainedScreen(host) },
  { name: 'Threads', create: (host) => threadsScreen(host) },
  { name: 'Cards', create: (host) => new CardMapScreen(host, { title: 'Cards' }) },
  { name: 'Regions', create: regionsScreen },
  { name: 'Symbols', create: (host) => symbolsScreen(host) },
  { name: 'Types', create: typesScreen },
  { name: 'Verify', create: verifyScreen },
];

export function placesOf(host: Host): Places {
  return {
    address: (address) => addressScreen(host, address),
    object: (address) => new ObjectScreen(host, address),
    instances: (className) => instancesScreen(host, className),
    card: (address) => cardScreen(host, address),
    memory: (address) => memoryScreen(host, address),
    struct: (type, address) => structScreen(host, type, address),
    symbol: (name) => probeScreen(host, name),
    retained: (address) => retainedScreen(host, address),
    why: (address) => whyScreen(host, address),
    whyClass: (className) => whyClassScreen(host, className),
    referrers: (address) => referrersScreen(host, address),
  };
}
