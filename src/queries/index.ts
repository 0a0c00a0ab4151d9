import { cards } from './cards.js';
import { flags } from './flags.js';
import { info } from './info.js';
import { mem } from './mem.js';
import type { Query } from './query.js';
import { regions } from './regions.js';
import { symbol, symbols } from './symbols.js';
import { print, types } from './types.js';

export const QUERIES: readonly Query[] = [info, types, print, flags, mem, symbol, symbols, regions, cards];
