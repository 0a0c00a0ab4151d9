// A bundle with only `histo`, which is so quick that to load the other commands would be much of its time.

import { histo } from '../../queries/the-heap/classes.js';
import { type Main, mainOf } from '../main.js';
import { runWordsOf } from '../run-query.js';

export const main: Main = mainOf((words, terminal) => runWordsOf(histo, words, terminal));
