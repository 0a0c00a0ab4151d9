// Describes the tasks that wait in an executor's queue.

import { forHint } from '../../base/errors.js';
import { groupsOf } from '../../base/groups.js';
import { isJdkName } from '../../java/classes.js';
import { UnknownVersion } from '../../java/concurrent/checked.js';
import { workIn } from '../../java/concurrent/futures.js';
import { Instance } from '../../java/instance.js';
import { timeIn } from '../clocks.js';
import { retentionOf } from '../heap/graph/retained.js';
import { isDump, javaHeapOf } from '../image.js';
import type { ImageThread } from '../image-threads.js';
import type { ExecutorUse } from '../threads/pool-use.js';
import { sourceOfLambda } from '../vm/calls.js';
import type { Backlog } from './figures.js';
import type { Scene } from './scene.js';

const MOST_SAMPLED = 1000;
/** The share of the live heap from which a queue's size is worth saying. */
const NOTABLE_SHARE = 0.25;

function firstTasks({ stacks }: Scene, pool: ExecutorUse<ImageThread>): Instance[] {
  const tasks: Instance[] = [];
  try {
    for (const task of pool.tasks()) if (tasks.push(new Instance(stacks.objects, task)) === MOST_SAMPLED) break;
  } catch (error) {
    // The queue's own count stands, though its tasks cannot be listed.
    if (!(error instanceof UnknownVersion)) throw error;
  }
  return tasks;
}

/** How many tasks wait for a worker. Of a scheduled executor's, those are the ones whose time has come, if the image has the clock. */
export function tasksDue(scene: Scene, pool: ExecutorUse<ImageThread>): number {
  if (!pool.isScheduled || pool.queued === 0) return pool.queued;
  const now = timeIn(scene.image, 'monotonic') ?? Number.NEGATIVE_INFINITY;
  const tasks = firstTasks(scene, pool);
  const due = tasks.filter((task) => task.has('time') && task.number('time') / 1e6 < now).length;
  return due === tasks.length ? pool.queued : due;
}

export function backlogOf(scene: Scene, pool: ExecutorUse<ImageThread>): Backlog {
  const { image, task, graph } = scene;
  const type = forHint(() => groupsOf(firstTasks(scene, pool).map(workIn), (work) => work.type))?.at(0)?.[0];
  const isLambda = type?.name.includes('$$Lambda');
  const retention = graph && retentionOf(javaHeapOf(image), task);
  const memory = graph &&
    retention && { retained: retention.bytesOf(graph.nodeAt(pool.queue)), live: retention.bytesOf(graph.root) };
  return {
    queued: tasksDue(scene, pool),
    isBounded: pool.isBounded,
    madeIn: type && isLambda && !isDump(image) ? sourceOfLambda(image, type) : undefined,
    class: type && !isJdkName(type.name) ? type.name.replace(/\$\$Lambda.*/, '$$$$Lambda') : undefined,
    memory: memory && memory.retained >= NOTABLE_SHARE * memory.live ? memory : undefined,
  };
}
