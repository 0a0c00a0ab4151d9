// The JDK's ThreadPoolExecutor with its scheduled subclass, and Tomcat's executor, which is a copy of it.

import { type Checked, UnknownVersion } from './checked.js';
import type { Executor, ExecutorReader } from './pool.js';

const LARGEST_INT = 2 ** 31 - 1;

type Queue = Pick<Executor, 'queue' | 'queued' | 'isBounded' | 'tasks'>;

/** Any BlockingQueue of the JDK. The common ones count their elements, so that a long backlog is not read. */
export function taskQueue(queue: Checked): Queue {
  // Tomcat's TaskQueue, and others that only change `offer`, keep their tasks where their superclass does.
  const tasks = (): Iterable<number> => queue.addresses();
  const counter = queue.is(/^java\/util\/concurrent\/(\w+Blocking(Queue|Deque)|.*DelayedWorkQueue)$/)
    ? ['count', 'size'].find((field) => queue.has(field))
    : undefined;
  let queued = counter ? queue.number(counter) : 0;
  if (!counter) for (const _ of tasks()) queued++;
  const isBounded = queue.is(/^java\/util\/concurrent\/Linked(Blocking\w+)$/)
    ? queue.number('capacity') < LARGEST_INT
    : queue.is(/^java\/util\/concurrent\/(ArrayBlocking|Synchronous)Queue$/);
  return { queue: queue.address, queued, isBounded, tasks };
}

/** A queue of another library is mostly a wrapper around one of the JDK's. */
function wrappedQueue(queue: Checked): Queue {
  const inner = queue.self.type.instanceFields
    .flatMap(({ name, signature }) => (signature.startsWith('L') && queue.optional(name)) || [])
    .filter((each) => each.is(/^java\/util\/AbstractQueue$/));
  if (inner.length !== 1) throw new UnknownVersion(`its queue is a ${queue.self.type.name}, which is not known`);
  // The wrapper may refuse tasks, which makes the pool grow.
  return { ...anyQueue(inner[0]), queue: queue.address, isBounded: true };
}

const anyQueue = (queue: Checked): Queue =>
  queue.is(/^java\/util\/concurrent\//) ? taskQueue(queue) : wrappedQueue(queue);

function read(pool: Checked): Executor {
  const workQueue = pool.object('workQueue');
  const queue = anyQueue(workQueue);
  const workers = pool
    .object('workers')
    .elements()
    .map((worker) => ({
      thread: worker.optional('thread')?.address ?? 0,
      // A Worker is a lock, which it holds while it runs a task.
      isBusy: worker.has('state') ? worker.number('state') > 0 : undefined,
      completed: worker.number('completedTasks'),
    }));
  const isScheduled = pool.is(/^java\/util\/concurrent\/ScheduledThreadPoolExecutor$/);
  const core = Math.max(1, pool.number('corePoolSize'));
  const max = isScheduled ? core : pool.number('maximumPoolSize');
  // Beyond its core size a pool grows only when its queue refuses a task, which a subclass of a queue may do at any time.
  const mayRefuse = queue.isBounded || !workQueue.self.type.internalName.startsWith('java/');
  return { kind: 'executor', max, workers, ...queue, isScheduled, canGrow: workers.length < (mayRefuse ? max : core) };
}

export const THREAD_POOL_EXECUTOR: ExecutorReader = {
  kind: 'executor',
  library: 'ThreadPoolExecutor',
  classes: /(^java\/util\/concurrent|\/tomcat\/util\/threads)\/ThreadPoolExecutor$/,
  runsIn: /\.ThreadPoolExecutor(\.runWorker|\$Worker\.run)$/,
  idlesIn: /\.ThreadPoolExecutor\.getTask$/,
  read,
};
