// The list of all queries, from which the command line, `batch` and the inspector get their commands.

import { cards } from './cards-and-regions/cards.js';
import { coarsening } from './cards-and-regions/coarsening.js';
import { regions } from './cards-and-regions/regions.js';
import { remsets } from './cards-and-regions/remsets.js';
import { verify } from './cards-and-regions/verify.js';
import { disassemble } from './classes-and-code/disassemble.js';
import { extract } from './classes-and-code/extract.js';
import { methods } from './classes-and-code/methods.js';
import { evalQuery } from './expressions/eval.js';
import { footprint } from './outside-the-heap/footprint.js';
import { loaders } from './outside-the-heap/loaders.js';
import type { Query } from './query.js';
import { diff } from './snapshots-and-diffs/diff.js';
import { redactQuery } from './snapshots-and-diffs/redact.js';
import { snapshot } from './snapshots-and-diffs/snapshot.js';
import { flags } from './symbols-and-vm-structures/flags.js';
import { mem } from './symbols-and-vm-structures/mem.js';
import { symbol, symbols } from './symbols-and-vm-structures/symbols.js';
import { interned, tables } from './symbols-and-vm-structures/tables.js';
import { print, types } from './symbols-and-vm-structures/types.js';
import { classes, histo } from './the-heap/classes.js';
import { find } from './the-heap/find.js';
import { object, statics } from './the-heap/object.js';
import { objects } from './the-heap/objects.js';
import { whatis } from './the-heap/whatis.js';
import { triageQuery } from './triage/triage.js';
import { crash } from './what-happened/crash.js';
import { events } from './what-happened/events.js';
import { files } from './what-happened/files.js';
import { info } from './what-happened/info.js';
import { pools } from './what-happened/pools.js';
import { processQuery } from './what-happened/process.js';
import { threads } from './what-happened/threads.js';
import { hprof } from './what-holds-the-memory/hprof.js';
import { retained } from './what-holds-the-memory/retained.js';
import { waste } from './what-holds-the-memory/waste.js';
import { referrers, why } from './what-holds-the-memory/why.js';

/** Grouped by the question that they answer, as the help lists them. */
export const QUERY_GROUPS: Readonly<Record<string, readonly Query[]>> = {
  'What is wrong?': [triageQuery],
  'Why did it die, or hang?': [crash, threads, pools, files, events, processQuery, info],
  'What holds the heap?': [retained, why, histo, referrers, waste, hprof],
  'What is in the heap?': [objects, object, statics, find, evalQuery],
  'Where is the rest of the memory?': [footprint, loaders],
  'What has changed?': [snapshot, diff],
  'What may be handed on?': [redactQuery],
  'Why are pauses long, and is the heap sound?': [cards, remsets, coarsening, regions, verify],
  'What code was running?': [classes, methods, extract, disassemble],
  'What is in the VM itself?': [whatis, flags, symbol, symbols, interned, tables, types, print, mem],
};

export const QUERIES: readonly Query[] = Object.values(QUERY_GROUPS).flat();
