// The triage rule about threads that make no progress: all the workers of an executor, or many threads at one frame.

import { groupsOf } from '../../../base/groups.js';
import { isJdkName } from '../../../java/classes.js';
import { callsOf, isFrame, isLockWait } from '../../../java/threads.js';
import type { ImageThread } from '../../image-threads.js';
import { applicationFrames, frameName, isComputing } from '../../threads/frames.js';
import { mayBeIdle } from '../../threads/hand-offs.js';
import { ioCallOf } from '../../threads/input-output.js';
import type { ExecutorUse } from '../../threads/pool-use.js';
import { byStack } from '../../threads/stacks.js';
import { lostObjects, seemsToBorrow } from '../../threads/unknown-pools.js';
import { backlogOf, tasksDue } from '../backlog.js';
import { type Chain, chainFrom } from '../chain.js';
import type { Figures, Progress } from '../figures.js';
import { bySeverity, findingIf, type Severity, type TriageFinding } from '../findings.js';
import { progressOf, SEVERITY_BY_PROGRESS } from '../progress.js';
import type { Rule } from '../rule.js';
import { blame, frameOf, type Scene, sceneOf, showThread } from '../scene.js';

/** So many threads at one frame, or so many tasks behind a pool's workers, are worth more than a low finding. */
const MANY = 10;
/** A queue of this length is no passing burst, even in an image that cannot measure progress. */
const LONG_QUEUE = 10_000;
const MOST_FINDINGS = 3;
const MOST_GROUPS = 20;

type Executor = ExecutorUse<ImageThread>;

interface Group {
  readonly threads: readonly ImageThread[];
  /** Those of them that are at the commonest frame. */
  readonly typical: readonly ImageThread[];
  readonly pool?: Executor;
}

const frameOfStack = (): ((thread: ImageThread) => string | undefined) => byStack(frameOf);

/** The executors that have tasks waiting, and no worker that could take one. */
function fullPools(scene: Scene): Group[] {
  return scene.pools.flatMap((pool) => {
    if (pool.kind !== 'executor' || pool.queued === 0) return [];
    const threads = pool.busy
      .filter((worker) => !pool.serving.includes(worker))
      .map((worker) => worker.carries ?? worker);
    // The idle threads of a server's pool may be reserved for its selectors, and a ForkJoinPool wakes no spare beyond its limit.
    const hasIdleWorker = pool.busy.length < Math.min(pool.threads.length, pool.max) && pool.serving.length === 0;
    if (threads.length === 0 || hasIdleWorker || threads.some(isComputing) || tasksDue(scene, pool) === 0) return [];
    const starved = threads.filter((thread) => scene.waits.get(thread)?.queuedIn === pool.address);
    const [[, typical]] = groupsOf(
      starved.length > 0 ? starved : threads,
      (thread) => `${frameOf(thread)} ${thread.facts?.state}`,
    );
    return { threads, typical, pool };
  });
}

/** How a thread waits, unless it may simply have nothing to do. It reads only the methods of the stack. */
function wayOfWaiting(scene: Scene): (thread: ImageThread) => string | undefined {
  const ioOf = byStack<ImageThread, string | undefined>((thread) => ioCallOf(thread)?.action);
  const borrows = byStack<ImageThread, boolean>(seemsToBorrow);
  const isInApplication = byStack<ImageThread, boolean>((thread) => applicationFrames(thread).length > 0);
  // A thread that would not give a permit back is using the semaphore to wait for work.
  const isConsumer = byStack<ImageThread, boolean>(
    (thread) =>
      !borrows(thread) &&
      callsOf(thread)
        .filter(isFrame)
        .every(
          (frame) =>
            scene.stacks
              .callsIn(frame)
              ?.some((call) => /\.release\w*$/.test(call) && !isJdkName(frame.method.className)) === false,
        ),
  );
  return (thread) => {
    const wait = scene.waits.get(thread);
    if (wait && !mayBeIdle(wait)) return wait.kind === 'semaphore' && isConsumer(thread) ? undefined : wait.kind;
    if (thread.facts?.state.endsWith('WAITING') && borrows(thread)) return 'pool';
    const action = ioOf(thread);
    // A library's own threads read their sockets for as long as those are open.
    const isRequest = action !== 'read' || isInApplication(thread) || scene.executorOf.has(thread);
    return action !== 'accept' && action !== 'select' && isRequest ? action : undefined;
  };
}

function crowds(scene: Scene, pools: readonly Group[]): Group[] {
  const inPools = new Set(pools.flatMap(({ threads }) => threads));
  const [wayOf, frameAt] = [wayOfWaiting(scene), frameOfStack()];
  const waiting = scene.threads.filter((thread) => !inPools.has(thread) && !thread.carries && wayOf(thread));
  return groupsOf(waiting, (thread) => `${wayOf(thread)} ${frameAt(thread)}`)
    .filter(([, threads]) => threads.length >= MANY)
    .slice(0, MOST_GROUPS)
    .map(([, threads]) => ({ threads, typical: threads }));
}

function severityOfGroup(
  scene: Scene,
  { pool, typical }: Group,
  { steps }: Chain,
  progress: Progress,
): Severity | undefined {
  const severity = SEVERITY_BY_PROGRESS[progress.is];
  const [first, last] = [steps[0].activity, steps[steps.length - 1].activity];
  const isLasting = progress.is === 'none in both images';
  // A sleep ends by itself, and a second is a short one.
  const atMost = last.on === 'sleep' && !isLasting ? severity && 'low' : severity;
  if (pool) {
    const due = tasksDue(scene, pool);
    if (progress.is !== 'moving' && severity === 'low' && due >= LONG_QUEUE) return 'medium';
    const isShort =
      due < MANY && pool.threads.length < MANY && !('isOwnQueue' in first && first.isOwnQueue) && !pool.pinned.length;
    if (!isShort) return atMost;
    return isLasting ? 'medium' : severity && 'low';
  }
  const wait = scene.waits.get(typical[0]);
  const endsInIo = last.on === 'io' && !last.isInbound && last.action !== 'accept' && last.action !== 'select';
  // The rule about crowded locks has the other holders, and the one about pools has connections.
  if (wait && (isLockWait(wait) || wait.kind === 'connection'))
    return endsInIo && severity !== 'low' ? severity : undefined;
  // A client that sends nothing is no fault of the server's, and threads wait at a latch to start or to stop.
  if ((first.on === 'io' && first.isInbound && first.action === 'read') || (wait?.kind === 'latch' && !endsInIo))
    return undefined;
  // A crowd behind one thread's input or output is as grave as a crowd at a lock, even without a measure.
  return progress.is === 'unmeasured' && endsInIo && wait?.holders.length === 1 ? 'medium' : atMost;
}

/** The objects of the pool that the threads wait in, if coldspot has no reader for it and no thread has any of them. */
function lostIn(scene: Scene, waiter: ImageThread): Figures['stuck-threads']['lost'] {
  if (scene.waits.get(waiter)?.kind === 'connection' || !seemsToBorrow(waiter)) return undefined;
  const pooled = scene.task.attempt('a pool', () => lostObjects(scene.stacks, waiter));
  const path = pooled && scene.pathOf(pooled.collection);
  return pooled && { count: pooled.objects.size, class: pooled.className, holder: path?.owner ?? path?.holder };
}

function examineGroup(scene: Scene, group: Group): TriageFinding[] {
  const { threads, typical, pool } = group;
  const [first] = typical;
  const progress = progressOf(scene, threads);
  if (progress.is === 'moving') return [];
  const chain = chainFrom(scene, first);
  const severity = severityOfGroup(scene, group, chain, progress);
  const lost = severity && lostIn(scene, first);
  // Waiters that time out are replaced by others, which looks like progress, so a leak is as grave without a measure.
  return findingIf(lost && severity === 'low' ? 'medium' : severity, 'stuck-threads', () => {
    const backlog = pool && backlogOf(scene, pool);
    const cause = blame(first);
    const callers = applicationFrames(first).map(frameName);
    const fillsHeap = backlog?.memory && backlog.memory.retained >= backlog.memory.live / 2;
    const ofQueue = pool
      ? [pool.address, pool.queue, scene.pathOf(pool.queue)?.holder ?? [], fillsHeap ? 'heap' : []].flat()
      : [];
    return {
      figures: {
        threads: threads.length,
        inFrame: typical.length,
        isVirtual: first.isVirtual,
        caller: seemsToBorrow(first) ? callers.find((caller) => caller !== cause.frame) : undefined,
        pool: pool && scene.poolName(pool),
        pinned: pool?.pinned.length || undefined,
        backlog,
        lost,
        chain: chain.steps,
        progress,
      },
      cause,
      next: chain.steps.length > 1 ? ['threads', '--blocked', '--group'] : showThread(first),
      subjects: chain.subjects,
      explains: [...chain.subjects.filter((subject) => subject !== 'deadlock'), ...ofQueue],
    };
  });
}

export const STUCK_THREADS: Rule = {
  name: 'stuck threads',
  stage: 'structures',
  examine(input) {
    const scene = sceneOf(input);
    const pools = fullPools(scene);
    return [...pools, ...crowds(scene, pools)]
      .flatMap((group) => examineGroup(scene, group))
      .sort(bySeverity)
      .slice(0, MOST_FINDINGS);
  },
};
