import { cards } from './cards.js';
import { classes, histo, objects } from './classes.js';
import { coarsening } from './coarsening.js';
import { diff } from './diff.js';
import { flags } from './flags.js';
import { info } from './info.js';
import { mem } from './mem.js';
import { object, statics } from './object.js';
import type { Query } from './query.js';
import { regions } from './regions.js';
import { snapshot } from './snapshot.js';
import { symbol, symbols } from './symbols.js';
import { print, types } from './types.js';
import { verify } from './verify.js';
import { whatis } from './whatis.js';

export const QUERIES: readonly Query[] = [
  info,
  histo,
  classes,
  objects,
  object,
  statics,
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
