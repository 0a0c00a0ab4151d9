// Triage rules about hangs: deadlocks, stalled safepoints, locks that were never released, and crowds at one lock.

import { groupsOf } from '../../../base/groups.js';
import { readFlag } from '../../../hotspot/runtime/flags/flags.js';
import { runningThreads } from '../../../hotspot/threads/running-threads.js';
import { isFrame, isLockWait, type Wait } from '../../../java/threads.js';
import { NEEDS_SYMBOLS } from '../../../typedb/libjvm-data.js';
import type { Vm } from '../../../typedb/vm.js';
import { areOfOneProcess, isDump, type JavaImage } from '../../image.js';
import { type ImageThread, isVmThread } from '../../image-threads.js';
import { callerFrame, frameName } from '../../threads/frames.js';
import { hasNotMoved, isSameStall, isSameThread, secondsOfStall } from '../../vm/threads/progress.js';
import { type Stall, stallsOf } from '../../vm/threads/stalls.js';
import { chainFrom } from '../chain.js';
import type { Figures } from '../figures.js';
import { bySeverity, findingIf, type Severity, type TriageFinding } from '../findings.js';
import { stoodStill } from '../progress.js';
import { cannotCheck, type Rule, severityOf, type TriageInput } from '../rule.js';
import { blame, isCrashing, nameOf, type Scene, sceneOf, type Waits, waitersOf } from '../scene.js';

const CROWD = { medium: 10 } as const;
const MOST_OF_A_KIND = 2;
/** A busy machine can keep a thread from its processor for a good part of a second. */
const LONG_STALL_SECONDS = 2;
const blockedIn = (image: JavaImage): string[] => ['threads', '--blocked', ...(isDump(image) ? [] : ['--mixed'])];

const lockWaitsIn = ({ waits }: Scene): Waits => new Map([...waits].filter(([, wait]) => isLockWait(wait)));

/** The threads that wait for each lock, the longest queue first. */
const queuesOf = (waits: Waits): [Wait<ImageThread>, ImageThread[]][] =>
  groupsOf(
    [...waits].filter(([, { kind }]) => kind !== 'join'),
    ([, { address }]) => address,
  ).map(([, queue]) => [queue[0][1], queue.map(([thread]) => thread)]);

/** A cycle that goes through a pool's own queue, and through nothing but that pool's workers. */
function poolDeadlock(
  scene: Scene,
  cycle: readonly ImageThread[],
  unlistedDeadlocks: number,
): TriageFinding[] | undefined {
  const { waits, executorOf } = scene;
  const pool = executorOf.get(cycle[0]);
  const starved = pool?.threads.filter((thread) => waits.get(thread)?.queuedIn === pool.address) ?? [];
  if (!pool || starved.length === 0 || cycle.some((thread) => executorOf.get(thread) !== pool)) return undefined;
  return findingIf('high', 'pool-deadlock', () => ({
    figures: {
      pool: scene.poolName(pool),
      workers: pool.threads.length,
      waitingForTasks: starved.length,
      queued: pool.queued,
      unlistedDeadlocks,
    },
    cause: blame(starved[0]),
    next: ['threads', '--blocked', '--group'],
    explains: ['deadlock'],
  }));
}

export const DEADLOCKS: Rule = {
  name: 'deadlocks',
  stage: 'structures',
  examine(input) {
    const scene = sceneOf(input);
    const { waits, deadlocks: cycles } = scene;
    const unlistedAfter = (index: number): number =>
      index === MOST_OF_A_KIND - 1 ? cycles.length - MOST_OF_A_KIND : 0;
    return cycles.slice(0, MOST_OF_A_KIND).flatMap(
      (cycle, index) =>
        poolDeadlock(scene, cycle, unlistedAfter(index)) ??
        findingIf('high', 'deadlock', () => ({
          figures: {
            cycle: cycle.map((thread) => ({ thread: nameOf(thread), waitsFor: (waits.get(thread) as Wait).kind })),
            unlistedDeadlocks: unlistedAfter(index),
          },
          cause: blame(cycle[0]),
          next: blockedIn(input.image),
          explains: ['deadlock'],
        })),
    );
  },
};

/**
 * The earlier image, if it is of the same process. Another process's waits say nothing of this one's, and a heap dump cannot show
 * that a wait is the same one.
 */
const earlierOfProcess = ({ image, earlier }: TriageInput): Vm | undefined =>
  earlier && !isDump(earlier) && !isDump(image) && areOfOneProcess(earlier, image) ? earlier : undefined;

function vmStalls(input: TriageInput): TriageFinding[] {
  const { vm, task } = input;
  const earlier = earlierOfProcess(input);
  const stallsIn = (image: Vm): Stall[] | undefined => stallsOf(image, runningThreads(image, task), task);
  const before = (earlier && stallsIn(earlier)) ?? [];
  const now = stallsIn(vm);
  if (!now) throw cannotCheck(NEEDS_SYMBOLS);
  // With this flag the VM crashes the very thread that it has waited for too long.
  const isCause = readFlag(vm, 'AbortVMOnSafepointTimeout')?.value === true;
  if (!isCause && now.some(({ thread }) => isCrashing(vm, thread, task))) return [];
  return groupsOf(now, ({ kind }) => kind).flatMap(([kind, stalls]) => {
    const finding = (severity: Severity, lasted: Figures['vm-stall']['lasted']): TriageFinding[] =>
      findingIf(severity, 'vm-stall', () => ({
        figures: { stall: kind, threads: stalls.length, lasted },
        cause: blame(stalls[0].thread),
        explains: stalls.map(({ thread }) => thread.object),
        next: blockedIn(input.image),
      }));
    // One image can catch a wait of a millisecond.
    if (!earlier) return finding('medium', 'one image');
    if (!before.some((stall) => stall.kind === kind)) return finding('medium', 'not in the earlier image');
    if (isSameStall(earlier, vm, kind)) return finding('high', 'in both images');
    // The thread got past the wait of the earlier image. So it is only often slow, unless this wait is itself a long one.
    const seconds = kind === 'safepoint' ? secondsOfStall(vm, task) : undefined;
    if (seconds === undefined) return finding('low', 'not in the earlier image');
    return seconds < LONG_STALL_SECONDS ? [] : finding('medium', { seconds });
  });
}

/** The holder is still in the method in which the other asks for the lock, so it has not leaked it. */
function isInSameSection(holder: ImageThread, waiter: ImageThread): boolean {
  const asking = callerFrame(waiter);
  return asking !== undefined && holder.stack.filter(isFrame).some((frame) => frameName(frame) === frameName(asking));
}

/** The calls in which a thread waits for work that it has handed to another. */
const AWAITS_RESULT =
  /^java\.util\.concurrent\.(FutureTask|CompletableFuture|ForkJoinTask|CountDownLatch)\.(get|join|await)$/;

/** Whether a holder that waits is in the middle of the work for which it took the lock, and so means to release it. */
const isAtWork = (holder: ImageThread, { kind }: Wait, waiter: ImageThread): boolean =>
  // A monitor and a class's initialization lock are released when their frame returns, so they cannot leak.
  kind === 'monitor' ||
  kind === 'class initialization' ||
  holder.facts?.state === 'TIMED_WAITING' ||
  isInSameSection(holder, waiter) ||
  holder.stack.some((entry) => isFrame(entry) && AWAITS_RESULT.test(frameName(entry)));

/** Finds the locks whose holder has ended, or is idle without waiting for any other thread. */
function idleHolders(input: TriageInput): TriageFinding[] {
  const scene = sceneOf(input);
  const waits = lockWaitsIn(scene);
  const earlier = earlierOfProcess(input);
  const before = earlier && scene.earlier ? lockWaitsIn(scene.earlier) : [];
  const waitersBefore = new Map(
    [...before].map(([thread, wait]) => [thread.facts?.id ?? thread.nativeId, { thread, wait }]),
  );
  const hasLasted = (waiter: ImageThread, holder: ImageThread): boolean => {
    const was = waitersBefore.get(waiter.facts?.id ?? waiter.nativeId);
    const hadHolder = was?.wait.holders.some((each) => isSameThread(each, holder));
    if (!earlier || !was || !hadHolder || !isVmThread(was.thread) || !isVmThread(waiter)) return false;
    return hasNotMoved(earlier, was.thread, input.vm, waiter, input.task);
  };
  const isIdle = (holder: ImageThread): boolean => !waits.has(holder) && /WAITING/.test(holder.facts?.state ?? '');
  return queuesOf(new Map([...waits].filter(([, { isTimed }]) => !isTimed))).flatMap(([wait, queue]) => {
    const { kind, holders, endedHolder } = wait;
    const idle = holders.find(isIdle);
    if (endedHolder !== undefined)
      return findingIf('high', 'abandoned-lock', () => ({
        figures: { lock: kind, waiters: waitersOf(queue) },
        cause: { thread: endedHolder },
        explains: [wait.address],
        next: blockedIn(input.image),
      }));
    if (!idle) return [];
    const mayGoOn = isAtWork(idle, wait, queue[0]);
    const rest = mayGoOn ? 'waiting' : 'idle';
    const isDoubtful = mayGoOn && !queue.some((waiter) => hasLasted(waiter, idle));
    const doubt = earlier ? 'not in the earlier image' : 'one image';
    return findingIf(isDoubtful ? 'low' : 'medium', 'idle-holder', () => ({
      figures: {
        lock: kind,
        waiters: waitersOf(queue),
        holderIs: idle.facts?.waitsIn === 'sleeping' ? 'asleep' : rest,
        doubt: isDoubtful ? doubt : undefined,
      },
      cause: blame(idle),
      subjects: [wait.address, ...(scene.doomed.has(idle) ? ['deadlock'] : [])],
      next: blockedIn(input.image),
    }));
  });
}

export const STALLS: Rule = { name: 'stalls', stage: 'structures', examine: vmStalls };

export const IDLE_HOLDERS: Rule = {
  name: 'idle lock holders',
  stage: 'structures',
  examine: (input) => idleHolders(input).sort(bySeverity).slice(0, MOST_OF_A_KIND),
};

function crowdAt(scene: Scene, { kind, holders }: Wait<ImageThread>, queue: readonly ImageThread[]): TriageFinding[] {
  const severity = severityOf(queue.length, CROWD);
  // On a busy machine a holder that loses its processor gathers a crowd, which is gone a moment later.
  const isPassing = severity && stoodStill(scene, queue) === false && stoodStill(scene, holders) === false;
  return findingIf(isPassing ? 'low' : severity, 'crowded-lock', () => {
    const { steps, subjects } = chainFrom(scene, queue[0]);
    return {
      figures: { lock: kind, waiters: waitersOf(queue), chain: steps.slice(1) },
      cause: blame(holders[0]),
      next: ['threads', '--blocked', '--group'],
      subjects,
      explains: isPassing ? [] : subjects.filter((subject) => subject !== 'deadlock'),
    };
  });
}

export const LOCK_CROWDS: Rule = {
  name: 'crowded locks',
  stage: 'structures',
  examine(input) {
    const scene = sceneOf(input);
    return queuesOf(lockWaitsIn(scene))
      .filter(([{ holders }]) => holders.length > 0)
      .slice(0, MOST_OF_A_KIND)
      .flatMap(([wait, queue]) => crowdAt(scene, wait, queue));
  },
};
