// The program of a thread that helps to walk a heap dump. It is bundled without the readers of HotSpot, so that it starts quickly.

import type { DumpFile } from '../hprof/dump-files.js';
import { FIND_INT_ARRAYS } from '../hprof/fillers.js';
import { asDumpJob } from '../hprof/heap-source.js';
import { dumpHelper } from '../hprof/helper.js';
import { READ_DUMP_EDGES } from '../hprof/numbered-objects.js';
import { MARK_STARTS } from '../hprof/object-starts.js';
import type { DumpJob } from '../hprof/walk.js';
import { DUMP_HELPER } from '../io/image-file.js';
import { serveInPool } from '../io/pool-job.js';
import { helperJob } from '../io/shared-work.js';
import { HEAP_JOBS } from './heap-jobs.js';

const JOBS = [...HEAP_JOBS.map(asDumpJob), MARK_STARTS, READ_DUMP_EDGES, FIND_INT_ARRAYS] as readonly DumpJob<
  unknown,
  unknown
>[];

void serveInPool([helperJob(DUMP_HELPER, (files: readonly DumpFile[]) => dumpHelper(files, JOBS))]);
