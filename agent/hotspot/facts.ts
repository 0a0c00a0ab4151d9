import type { Fact } from '../typedb/fact.js';
import { isFact } from '../typedb/fact.js';
import * as cards from './cards/layout.js';
import * as classFiles from './classes/class-files/layout.js';
import * as fields from './classes/fields/layout.js';
import * as classes from './classes/layout.js';
import * as loaders from './classes/loaders/layout.js';
import * as methods from './classes/methods/layout.js';
import * as code from './code/layout.js';
import * as cms from './gc/cms/layout.js';
import * as forwarding from './gc/forwarding/layout.js';
import * as cardSets from './gc/g1/card-sets/layout.js';
import * as g1 from './gc/g1/layout.js';
import * as remsets from './gc/g1/remsets/layout.js';
import * as gc from './gc/layout.js';
import * as parallel from './gc/parallel/layout.js';
import * as pause from './gc/pause/layout.js';
import * as roots from './gc/roots/layout.js';
import * as oopStorage from './gc/roots/oop-storage/layout.js';
import * as serial from './gc/serial/layout.js';
import * as shenandoah from './gc/shenandoah/layout.js';
import * as zgc from './gc/zgc/layout.js';
import * as metaspace from './metaspace/layout.js';
import * as handles from './oops/handles/layout.js';
import * as oops from './oops/layout.js';
import * as tlab from './oops/tlab/layout.js';
import * as archive from './runtime/archive/layout.js';
import * as errors from './runtime/errors/layout.js';
import * as events from './runtime/events/layout.js';
import * as flags from './runtime/flags/layout.js';
import * as runtime from './runtime/layout.js';
import * as nmt from './runtime/nmt/layout.js';
import * as symbols from './symbols/layout.js';
import * as tables from './tables/layout.js';
import * as frames from './threads/frames/layout.js';
import * as threads from './threads/layout.js';
import * as monitors from './threads/monitors/layout.js';
import * as values from './values/layout.js';

/** Every layout.ts of this folder. A test sees that none is left out. */
export const LAYOUTS: readonly object[] = [
  cards,
  classFiles,
  fields,
  classes,
  loaders,
  methods,
  code,
  cms,
  forwarding,
  cardSets,
  g1,
  remsets,
  gc,
  parallel,
  pause,
  roots,
  oopStorage,
  serial,
  shenandoah,
  zgc,
  handles,
  oops,
  tlab,
  archive,
  errors,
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
  values,
];

/** All that those declare. */
export const declaredFacts = (): Fact<unknown>[] => LAYOUTS.flatMap((layout) => Object.values(layout).filter(isFact));
