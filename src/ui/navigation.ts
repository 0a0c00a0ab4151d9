// The inspector's sections and views, and the screen that each opens.

import { ListScreen } from './list-screen.js';
import type { Destinations, Host, Screen } from './screen.js';
import { addressScreen } from './screens/address.js';
import { cardScreen, youngHoldersScreen } from './screens/card.js';
import { CardMapScreen } from './screens/card-map.js';
import { classesScreen } from './screens/classes.js';
import { diffScreen } from './screens/diff.js';
import { disassemblyScreen } from './screens/disassembly.js';
import { FindingsScreen } from './screens/findings.js';
import { footprintScreen, loadersScreen } from './screens/footprint.js';
import { histogramScreen } from './screens/histogram.js';
import { instancesScreen } from './screens/instances.js';
import { memoryScreen } from './screens/memory.js';
import { ObjectScreen } from './screens/object.js';
import { poolsScreen } from './screens/pools.js';
import { eventsScreen, filesScreen, processScreen } from './screens/process.js';
import { regionsScreen } from './screens/regions.js';
import { remsetsScreen } from './screens/remsets.js';
import { retainedScreen } from './screens/retained.js';
import { summaryScreen } from './screens/summary.js';
import { probeScreen, symbolsScreen } from './screens/symbols.js';
import { tablesScreen } from './screens/tables.js';
import { crashScreen, threadsScreen } from './screens/threads.js';
import { structScreen, typesScreen } from './screens/types.js';
import { verifyScreen } from './screens/verify.js';
import { wasteScreen } from './screens/waste.js';
import { referrersScreen, whyClassScreen, whyScreen } from './screens/why.js';

export interface View {
  readonly name: string;
  /** For the palette. */
  readonly about: string;
  /** What else it answers to after ":". */
  readonly alias?: string;
  create(host: Host): Screen;
}

const view = (name: string, about: string, create: View['create'], alias?: string): View => ({
  name,
  about,
  create,
  alias,
});

export const SECTIONS: Readonly<Record<string, readonly View[]>> = {
  Overview: [
    view('Findings', 'what is wrong, gravest first', (host) => new FindingsScreen(host), 'triage'),
    view('Summary', 'the JVM, and how full its heap is', summaryScreen),
    view('Crash', 'how the JVM ended', crashScreen),
    view('Diff', 'what changed between two images', (host) => diffScreen(host)),
  ],
  Threads: [
    view('Threads', 'each Java thread and its stack', (host) => threadsScreen(host, {})),
    view('Blocked', 'who waits for whom: deadlocks, stalls and locks', (host) =>
      threadsScreen(host, { blocked: true, mixed: true }),
    ),
    view('Stacks', 'threads folded by their stacks', (host) => threadsScreen(host, { group: true })),
    view('Native', "all threads, the VM's own too", (host) => threadsScreen(host, { mixed: true })),
    view('Files', 'the open files, sockets and pipes', (host) => filesScreen(host)),
    view('Pools', 'executors and connection pools', (host) => poolsScreen(host)),
  ],
  Heap: [
    view('Retained', 'what holds the memory: the dominator tree', (host) => retainedScreen(host)),
    view('Histo', 'objects and bytes by class', (host) => histogramScreen(host)),
    view('Waste', 'duplicates and empty collections', wasteScreen),
    view('Classes', 'the loaded classes, their methods and bytecode', classesScreen),
  ],
  Memory: [
    view('Footprint', "all of the process's memory", (host) => footprintScreen(host, 'category')),
    view('Malloc', "native code's blocks, by size", (host) => footprintScreen(host, 'malloc')),
    view('Buffers', 'direct buffers, by their holder', (host) => footprintScreen(host, 'buffers')),
    view('Loaders', 'class loaders and metaspace', (host) => loadersScreen(host)),
    view('Code', 'the code cache', (host) => footprintScreen(host, 'code')),
    view('Mappings', 'each mapping of memory', (host) => footprintScreen(host, 'mappings')),
    view('NMT', 'native memory tracking', (host) => footprintScreen(host, 'nmt')),
  ],
  Collector: [
    view('Cards', 'the card table as a map', (host) => new CardMapScreen(host, { title: 'Cards' })),
    view('Hotspots', 'the fields that make young pauses long', youngHoldersScreen),
    view('Regions', 'spaces and covered regions, to scale', regionsScreen),
    view('Remsets', "G1's remembered sets", remsetsScreen),
    view('Verify', 'checks for heap corruption', verifyScreen),
  ],
  VM: [
    view('Process', 'arguments, limits, properties and counters', processScreen),
    view('Events', "the VM's logs of recent events and collections", eventsScreen),
    view('Flags', 'the -XX flags', (host) => new ListScreen(host, { title: 'Flags', question: { query: 'flags' } })),
    view('Symbols', 'the symbol tables', (host) => symbolsScreen(host)),
    view('Tables', "the VM's hash tables", tablesScreen),
    view('Types', "the VM's C++ types and structs", typesScreen),
  ],
};

export const VIEWS: readonly View[] = Object.values(SECTIONS).flat();

export const sectionOf = (wanted: View): string =>
  Object.keys(SECTIONS).find((name) => SECTIONS[name].includes(wanted)) as string;

export function destinationsOf(host: Host): Destinations {
  return {
    address: (address) => addressScreen(host, address),
    object: (address) => new ObjectScreen(host, address),
    instances: (className) => instancesScreen(host, className),
    card: (address) => cardScreen(host, address),
    memory: (address) => memoryScreen(host, address),
    code: (address) => disassemblyScreen(host, { address }),
    struct: (type, address) => structScreen(host, type, address),
    symbol: (name) => probeScreen(host, name),
    retained: (address) => retainedScreen(host, address),
    why: (address) => whyScreen(host, address),
    whyClass: (className) => whyClassScreen(host, className),
    referrers: (address) => referrersScreen(host, address),
  };
}
