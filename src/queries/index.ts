import { cards } from './cards.js';
import { classes, histo, objects } from './classes.js';
import { coarsening } from './coarsening.js';
import { crash } from './crash.js';
import { diff } from './diff.js';
import { flags } from './flags.js';
import { hprof } from './hprof.js';
import { info } from './info.js';
import { mem } from './mem.js';
import { object, statics } from './object.js';
import type { Query } from './query.js';
import { regions } from './regions.js';
import { retained } from './retained.js';
import { snapshot } from './snapshot.js';
import { symbol, symbols } from './symbols.js';
import { threads } from './threads.js';
import { print, types } from './types.js';
import { verify } from './verify.js';
import { whatis } from './whatis.js';
import { referrers, why } from './why.js';

export const QUERIES: readonly Query[] = [
  info,
  crash,
  threads,
  histo,
  classes,
  objects,
  object,
  statics,
  why,
  referrers,
  retained,
  hprof,
  whatis,
  regions,
  cards,
  verify,
  coarsening,
  snapshot,
  diff,
  symbol,
  symbols,
  types,
  print,
  flags,
  mem,
];
