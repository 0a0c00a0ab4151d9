// A bundle with only `symbol`, which is so quick that to load the other commands would be much of its time.

import { symbol } from '../../queries/symbols-and-vm-structures/symbols.js';
import { type Main, mainOf } from '../main.js';
import { runWordsOf } from '../run-query.js';

export const main: Main = mainOf((words, terminal) => runWordsOf(symbol, words, terminal));
