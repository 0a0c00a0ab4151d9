// The list of all facts that coldspot works out about a VM, for `info`.

import { type Fact, isFact } from '../typedb/fact.js';
import * as classFiles from './classes/class-files/layout.js';
import * as fields from './classes/fields/declared-fields.js';
import * as headers from './classes/headers/layout.js';
import * as classes from './classes/layout.js';
import * as loaders from './classes/loaders/layout.js';
import * as cards from './gc/cards/layout.js';
import * as coarsening from './gc/g1/card-sets/coarsening.js';
import * as g1 from './gc/g1/layout.js';
import * as remsets from './gc/g1/remsets/layout.js';
import * as parallel from './gc/parallel/layout.js';
import * as shenandoah from './gc/shenandoah/layout.js';
import * as zgc from './gc/zgc/layout.js';
import * as roots from './heap/roots/layout.js';
import * as storages from './heap/roots/oop-storage/storages.js';
import * as metaspace from './metaspace/chunks.js';
import * as events from './runtime/events/event-logs.js';
import * as flags from './runtime/flags/layout.js';
import * as runtime from './runtime/layout.js';
import * as nmt from './runtime/nmt/summary.js';
import * as symbols from './symbols/layout.js';
import * as tables from './tables/layout.js';
import * as frames from './threads/frames/layout.js';
import * as threads from './threads/layout.js';
import * as monitors from './threads/monitors/layout.js';
import * as tlab from './threads/tlab/layout.js';

/** Every module of this folder that declares a fact, in the order in which `info` lists them. A test sees that none is left out. */
export const MODULES_WITH_FACTS: readonly object[] = [
  cards,
  classFiles,
  fields,
  classes,
  loaders,
  coarsening,
  g1,
  remsets,
  parallel,
  roots,
  storages,
  shenandoah,
  zgc,
  headers,
  tlab,
  flags,
  runtime,
  symbols,
  tables,
  frames,
  threads,
  monitors,
  metaspace,
  nmt,
  events,
];

export const declaredFacts = (): Fact<unknown>[] =>
  MODULES_WITH_FACTS.flatMap((each) => Object.values(each).filter(isFact));
