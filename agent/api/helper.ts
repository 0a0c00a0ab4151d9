// The program of a helper thread: it opens the image again, and does its share of each job.

import * as nodeFs from 'node:fs';
import { FIND_OWNERS, SEARCH_ARRAYS } from '../analysis/heap/find-text.js';
import { READ_EDGES } from '../analysis/heap/graph/read-edges.js';
import { COUNT_OBJECTS } from '../analysis/heap/histogram.js';
import { FIND_HOLDERS } from '../analysis/heap/paths/nearest-holders.js';
import { CHECK_REFERENCES } from '../analysis/vm/verify/check-references.js';
import { Task } from '../base/task.js';
import { DUMP_OBJECTS } from '../export/hprof/dump-objects.js';
import { objectReader } from '../hotspot/oops/object-reader.js';
import { type HeapJob, type JobOrder, takeOrder } from '../hotspot/oops/parts/heap-job.js';
import { FIND_STARTS } from '../hotspot/oops/parts/object-starts.js';
import { attach } from '../hotspot/runtime/attach.js';
import { serveAsHelper } from '../io/helper-threads.js';
import { readCore } from '../process/core-file.js';
import { Image } from '../process/image.js';
import { contentsOf, type OpenFile } from '../process/image-file.js';

const JOBS = [
  COUNT_OBJECTS,
  FIND_STARTS,
  READ_EDGES,
  CHECK_REFERENCES,
  SEARCH_ARRAYS,
  FIND_OWNERS,
  FIND_HOLDERS,
  DUMP_OBJECTS,
] as readonly HeapJob<unknown, unknown>[];

serveAsHelper((open: OpenFile) => {
  const vm = attach(new Image(readCore(contentsOf(open)), nodeFs, open.locations));
  // The thread that gives the orders meets the same problems, and reports them.
  objectReader(vm, new Task());
  return (order: JobOrder, checkStopped) => {
    return takeOrder(vm, JOBS, order, checkStopped);
  };
});
