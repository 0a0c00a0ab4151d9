// Jetty's QueuedThreadPool.

import type { Address } from '../../base/address.js';
import type { Checked } from '../concurrent/checked.js';
import type { Executor, ExecutorReader } from '../concurrent/pool.js';
import { taskQueue } from '../concurrent/thread-pool-executor.js';

const LARGEST_INT = 2 ** 31 - 1;

const blockingArrayQueue = (jobs: Checked): ReturnType<typeof taskQueue> => ({
  queue: jobs.address,
  queued: jobs.number('_size'),
  isBounded: jobs.number('_maxCapacity') < LARGEST_INT,
  tasks: (): Iterable<Address> => jobs.object('_elements').addresses(),
});

function read(pool: Checked): Executor {
  const jobs = pool.object('_jobs');
  const workers = Array.from(pool.object('_threads').addresses(), (thread) => ({ thread }));
  const max = pool.number('_maxThreads');
  return {
    kind: 'executor',
    name: pool.text('_name'),
    max,
    workers,
    ...(jobs.is(/\/BlockingArrayQueue$/) ? blockingArrayQueue(jobs) : taskQueue(jobs)),
    canGrow: workers.length < max,
  };
}

export const JETTY: ExecutorReader = {
  kind: 'executor',
  library: 'Jetty',
  classes: /\/jetty\/util\/thread\/QueuedThreadPool$/,
  runsIn: /\.QueuedThreadPool\$(Runner|\d)\.run$/,
  // A reserved thread waits to take over from a selector.
  idlesIn:
    /\.(QueuedThreadPool(\$Runner)?\.idleJobPoll|ReservedThreadExecutor\$ReservedThread\.(reservedWait|waitForTask))$/,
  servesIn: /\.(AbstractConnector\$Acceptor\.run|ManagedSelector(\$SelectorProducer)?\.select)$/,
  read,
};
