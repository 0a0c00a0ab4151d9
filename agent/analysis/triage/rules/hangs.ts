// Triage rules about hangs: deadlocks, stalled safepoints, locks that were never released, and crowds at one lock.

import { reportedElsewhere } from '../../../base/errors.js';
import { groupsOf } from '../../../base/groups.js';
import { resolveOnceWithProblems } from '../../../base/resolver.js';
import { Task } from '../../../base/task.js';
import { readFlag } from '../../../hotspot/runtime/flags/flags.js';
import { runningThreads } from '../../../hotspot/threads/running-threads.js';
import { isFrame, type Wait } from '../../../java/threads.js';
import { NEEDS_SYMBOLS } from '../../../typedb/libjvm-data.js';
import type { Vm } from '../../../typedb/vm.js';
import { areOfOneProcess, isDump, type JavaImage } from '../../image.js';
import {
  everyThreadOf,
  type ImageThread,
  isVmThread,
  otherThreadsOf,
  quickThreadsOf,
  waitsAmong,
} from '../../image-threads.js';
import { deadlocksAmong } from '../../threads/deadlocks.js';
import { applicationFrame, frameName } from '../../threads/frames.js';
import { crashOf } from '../../vm/crash/crash.js';
import { hasNotMoved, isSameStall, isSameThread, secondsOfStall } from '../../vm/threads/progress.js';
import { type Stall, stallsOf } from '../../vm/threads/stalls.js';
import {
  bySeverity,
  type Cause,
  type Figures,
  findingIf,
  type Severity,
  type TriageFinding,
  type Waiters,
} from '../findings.js';
import { cannotCheck, type Rule, severityOf, type TriageInput } from '../rule.js';

const CROWD = { medium: 10 } as const;
const MOST_OF_A_KIND = 2;
/** A busy machine can keep a thread from its processor for a good part of a second. */
const LONG_STALL_SECONDS = 2;
const blockedIn = (image: JavaImage): string[] => ['threads', '--blocked', ...(isDump(image) ? [] : ['--mixed'])];

const nameOf = ({ name, facts }: ImageThread): string => name || `#${facts?.id}`;

function frameOf(thread: ImageThread): string | undefined {
  const frame = applicationFrame(thread);
  return frame && frameName(frame);
}

const blame = (thread: ImageThread): Cause => ({ thread: nameOf(thread), frame: frameOf(thread) });
const waitersOf = (queue: readonly ImageThread[]): Waiters => ({
  count: queue.length,
  first: nameOf(queue[0]),
  frame: frameOf(queue[0]),
});

type Waits = ReadonlyMap<ImageThread, Wait<ImageThread>>;

/** The thread that is writing the report of a fatal error. Whatever waits for it is an effect of the crash. */
function isCrashing(vm: Vm, { platform, nativeId }: ImageThread, task: Task): boolean {
  // A crash that cannot be read is the crash rule's to report.
  const tid = reportedElsewhere(() => crashOf(vm, Task.reportedElsewhere(task.progress)).thread?.tid);
  return tid !== undefined && tid === (platform?.tid ?? nativeId);
}

const waitsFinder = (find: typeof everyThreadOf): ((image: JavaImage, task: Task) => Waits) =>
  resolveOnceWithProblems((image: JavaImage, task) => {
    const waits = waitsAmong(image, [...find(image, task), ...otherThreadsOf(image, task)], task);
    const crashing = [...new Set([...waits.values()].flatMap(({ holders }) => holders))].find(
      (holder) => !isDump(image) && isCrashing(image, holder, task),
    );
    for (const [thread, { holders }] of waits) if (crashing && holders.includes(crashing)) waits.delete(thread);
    return waits;
  });
const runningWaits = waitsFinder(quickThreadsOf);
const everyWait = waitsFinder(everyThreadOf);

/** Parked virtual threads are found only in the heap. */
const waitsIn = ({ image, task, stage }: Pick<TriageInput, 'image' | 'task' | 'stage'>): Waits =>
  (stage === 'structures' ? runningWaits : everyWait)(image, task);

/** The threads that wait for each lock, the longest queue first. */
const queuesOf = (waits: Waits): [Wait<ImageThread>, ImageThread[]][] =>
  groupsOf(
    [...waits].filter(([, { kind }]) => kind !== 'join'),
    ([, { address }]) => address,
  ).map(([, queue]) => [queue[0][1], queue.map(([thread]) => thread)]);

export const DEADLOCKS: Rule = {
  name: 'deadlocks',
  stage: 'structures',
  examine(input) {
    const waits = waitsIn(input);
    const cycles = deadlocksAmong(waits);
    return cycles.slice(0, MOST_OF_A_KIND).flatMap((cycle, index) =>
      findingIf('high', 'deadlock', () => ({
        figures: {
          cycle: cycle.map((thread) => ({ thread: nameOf(thread), waitsFor: (waits.get(thread) as Wait).kind })),
          unlistedDeadlocks: index === MOST_OF_A_KIND - 1 ? cycles.length - MOST_OF_A_KIND : 0,
        },
        cause: blame(cycle[0]),
        evidence: blockedIn(input.image),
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
        evidence: blockedIn(input.image),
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
  const asking = applicationFrame(waiter);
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
  const waits = waitsIn(input);
  const earlier = earlierOfProcess(input);
  const before = earlier ? waitsIn({ image: earlier, task: input.task, stage: input.stage }) : [];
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
        evidence: blockedIn(input.image),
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
      evidence: blockedIn(input.image),
    }));
  });
}

export const STALLS: Rule = { name: 'stalls', stage: 'structures', examine: vmStalls };

export const IDLE_HOLDERS: Rule = {
  name: 'idle lock holders',
  stage: 'structures',
  examine: (input) => idleHolders(input).sort(bySeverity).slice(0, MOST_OF_A_KIND),
};

export const LOCK_CROWDS: Rule = {
  name: 'crowded locks',
  stage: 'structures',
  examine: (input) =>
    queuesOf(waitsIn(input))
      .filter(([{ holders }]) => holders.length > 0)
      .slice(0, MOST_OF_A_KIND)
      .flatMap(([{ kind, holders }, queue]) =>
        findingIf(severityOf(queue.length, CROWD), 'crowded-lock', () => ({
          figures: { lock: kind, waiters: waitersOf(queue) },
          cause: blame(holders[0]),
          evidence: ['threads', '--blocked', '--group'],
        })),
      ),
};
