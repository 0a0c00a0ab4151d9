// The program of a thread that helps to walk the heap of a core. It opens the image again, and does its share of each job.

import * as nodeFs from 'node:fs';
import { CHECK_REFERENCES } from '../analysis/vm/verify/check-references.js';
import { Task } from '../base/task.js';
import { asPartJob } from '../hotspot/heap/heap-source.js';
import { FIND_STARTS } from '../hotspot/heap/parts/object-starts.js';
import { type JobOrder, type PartJob, takeOrder } from '../hotspot/heap/parts/part-job.js';
import { READ_EDGES } from '../hotspot/heap/read-edges.js';
import { objectReader } from '../hotspot/oops/readers.js';
import { attach } from '../hotspot/runtime/attach.js';
import { HEAP_HELPER, unpackedBytes } from '../io/image-file.js';
import { serveInPool } from '../io/pool-job.js';
import { helperJob } from '../io/shared-work.js';
import { readCore } from '../process/core-file.js';
import { Image } from '../process/image.js';
import { HEAP_JOBS } from './heap-jobs.js';
import { type OpenedCore, sizeInHeaders } from './open-image.js';

const HOTSPOT_JOBS = [FIND_STARTS, READ_EDGES, CHECK_REFERENCES] as readonly PartJob<unknown, unknown>[];
const JOBS = [...HEAP_JOBS.map(asPartJob), ...HOTSPOT_JOBS];

void serveInPool([
  helperJob(HEAP_HELPER, (open: OpenedCore) => {
    const vm = attach(new Image(readCore(unpackedBytes(open, sizeInHeaders)), nodeFs, open.locations));
    // The classes are read at once, while the main thread is still reading its own. That thread reports the problems.
    objectReader(vm, Task.reportedElsewhere());
    return (order: JobOrder, checkStopped) => takeOrder(vm, JOBS, order, checkStopped);
  }),
]);
