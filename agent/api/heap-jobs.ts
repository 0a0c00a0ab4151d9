// The jobs that helper threads can do on any heap.

import { FIND_OWNERS, SEARCH_ARRAYS } from '../analysis/heap/find-text.js';
import { COUNT_OBJECTS } from '../analysis/heap/histogram.js';
import { FIND_HOLDERS } from '../analysis/heap/paths/nearest-holders.js';
import type { HeapJob } from '../java/heap-source.js';

export const HEAP_JOBS = [COUNT_OBJECTS, SEARCH_ARRAYS, FIND_OWNERS, FIND_HOLDERS] as readonly HeapJob<
  unknown,
  unknown
>[];
