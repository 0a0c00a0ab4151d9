// The JDK's ForkJoinPool, which is also the scheduler of virtual threads.

import type { Address } from '../../base/address.js';
import type { Checked } from './checked.js';
import type { Executor, ExecutorReader } from './pool.js';

/** Before JDK 19 the parallelism shared an int with other settings. */
const PARALLELISM_MASK = 0xffff;

export const SCHEDULER = "the virtual threads' scheduler";

function nameOf({ self }: Checked): string | undefined {
  if (self.address === self.constant('java/util/concurrent/ForkJoinPool', 'common')) return 'the common pool';
  const isScheduler = self.address === self.constant('java/lang/VirtualThread', 'DEFAULT_SCHEDULER');
  return isScheduler ? SCHEDULER : undefined;
}

function read(pool: Checked): Executor {
  const { self } = pool;
  const array = pool.optional(self.fieldAmong('queues', 'workQueues'));
  const queues = array?.elements() ?? [];
  const parallelism = pool.number(self.fieldAmong('parallelism', 'mode', 'config')) & PARALLELISM_MASK;
  function* tasks(): Generator<Address> {
    for (const queue of queues) yield* queue.optional('array')?.addresses() ?? [];
  }
  return {
    kind: 'executor',
    name: nameOf(pool),
    max: Math.max(1, parallelism),
    // A queue without an owner is for the tasks of outside threads.
    workers: queues.flatMap((queue) => queue.optional('owner') ?? []).map(({ address }) => ({ thread: address })),
    queue: array?.address ?? 0,
    // The two indexes count up for ever, and wrap round as ints do.
    queued: queues.reduce((sum, queue) => sum + Math.max(0, (queue.number('top') - queue.number('base')) | 0), 0),
    isBounded: false,
    // It starts a spare worker for one that blocks in a way that it can see.
    canGrow: true,
    tasks,
  };
}

export const FORK_JOIN_POOL: ExecutorReader = {
  kind: 'executor',
  library: 'ForkJoinPool',
  classes: /^java\/util\/concurrent\/ForkJoinPool$/,
  runsIn: /^java\.util\.concurrent\.ForkJoin(Pool\.runWorker|WorkerThread\.run)$/,
  idlesIn: /^java\.util\.concurrent\.ForkJoinPool\.(awaitWork|deactivate)$/,
  read,
};
