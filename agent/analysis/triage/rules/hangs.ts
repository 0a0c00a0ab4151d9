import { probe } from '../../../base/errors.js';
import { grouped } from '../../../base/figures.js';
import { Task } from '../../../base/task.js';
import { objectReader } from '../../../hotspot/oops/object-reader.js';
import { readFlag } from '../../../hotspot/runtime/flags/layout.js';
import { isFrame } from '../../../hotspot/threads/frames/frame-reader.js';
import { NEEDS_SYMBOLS } from '../../../typedb/libjvm-data.js';
import { partialResolver, type Vm } from '../../../typedb/vm.js';
import { crashOf } from '../../vm/crash/crash.js';
import { deadlocksAmong } from '../../vm/threads/deadlocks.js';
import { otherThreads } from '../../vm/threads/other-threads.js';
import { applicationFrame, everyThread, frameName } from '../../vm/threads/places.js';
import { hasNotMoved, isSameStall, isSameThread, secondsOfStall } from '../../vm/threads/progress.js';
import { type Stall, stallsOf } from '../../vm/threads/stalls.js';
import { runningThreads } from '../../vm/threads/thread-dump.js';
import type { ThreadInfo } from '../../vm/threads/thread-info.js';
import { type Wait, waitsOf } from '../../vm/threads/waits.js';
import {
  bySeverity,
  cannotCheck,
  type Diagnosis,
  diagnose,
  groupsOf,
  type Patient,
  plural,
  type Rule,
  type Severity,
  severityOf,
} from '../rule.js';

const CROWD = { medium: 10 } as const;
const MOST_OF_A_KIND = 2;
const MOST_NAMED = 4;
const MAY_PASS = '; a second image would show whether that lasts';
const IS_NEW = '; the earlier image does not show the same wait, so it may pass';
/** A busy machine can keep a thread from its processor for a good part of a second. */
const LONG_STALL_SECONDS = 2;
const BLOCKED = ['threads', '--blocked', '--mixed'];

const WAITS_FOR: Record<Wait['kind'], string> = {
  monitor: 'a monitor held by',
  lock: 'a lock held by',
  'write lock': 'a write lock blocked by',
  'read lock': 'a read lock blocked by',
  'class initialization': 'a class being initialized by',
  join: 'the end of',
  mutex: 'a pthread mutex held by',
};

const nameOf = ({ name, facts }: ThreadInfo): string => `"${name || `#${facts?.id}`}"`;
const whereIs = (thread: ThreadInfo): string => {
  const frame = applicationFrame(thread);
  return frame ? ` in ${frameName(frame)}` : '';
};
const andOthers = ([first, ...rest]: readonly ThreadInfo[]): string =>
  nameOf(first) + (rest.length > 0 ? ` and ${grouped(rest.length)} more` : '');

type Waits = ReadonlyMap<ThreadInfo, Wait>;

/** The thread that is writing the report of a fatal error. Whatever waits for it is an effect of the crash. */
function isCrashing(vm: Vm, { platform, nativeId }: ThreadInfo, task: Task): boolean {
  // A crash that cannot be read is the crash rule's to report.
  const tid = probe(() => crashOf(vm, new Task(task.progress)).thread?.tid);
  return tid !== undefined && tid === (platform?.tid ?? nativeId);
}

const waitsAmong = (find: (vm: Vm, task: Task) => readonly ThreadInfo[]): ((vm: Vm, task: Task) => Waits) =>
  partialResolver((vm, task) => {
    const waits = waitsOf(objectReader(vm, task), [...find(vm, task), ...otherThreads(vm, task)], task);
    const crashing = [...new Set([...waits.values()].flatMap(({ holders }) => holders))].find((holder) =>
      isCrashing(vm, holder, task),
    );
    for (const [thread, { holders }] of waits) if (crashing && holders.includes(crashing)) waits.delete(thread);
    return waits;
  });
const runningWaits = waitsAmong(runningThreads);
const everyWait = waitsAmong(everyThread);

/** Parked virtual threads are found only in the heap. */
const waitsIn = ({ vm, task, stage }: Patient): Waits => (stage === 'structures' ? runningWaits : everyWait)(vm, task);

/** The threads that wait for each lock, the longest queue first. */
const queuesOf = (waits: Waits): [Wait, ThreadInfo[]][] =>
  groupsOf(
    [...waits].filter(([, { kind }]) => kind !== 'join'),
    ([, { address }]) => address,
  ).map(([, queue]) => [queue[0][1], queue.map(([thread]) => thread)]);

export const DEADLOCKS: Rule = {
  name: 'deadlocks',
  stage: 'structures',
  examine(patient) {
    const waits = waitsIn(patient);
    const cycles = deadlocksAmong(waits);
    return cycles.slice(0, MOST_OF_A_KIND).flatMap((cycle, index) => {
      const stepOf = (thread: ThreadInfo, at: number): string =>
        `waits for ${WAITS_FOR[(waits.get(thread) as Wait).kind]} ${nameOf(cycle[(at + 1) % cycle.length])}`;
      const steps = cycle.slice(0, MOST_NAMED).map(stepOf).join(', which ');
      const unlisted = index === MOST_OF_A_KIND - 1 ? cycles.length - MOST_OF_A_KIND : 0;
      const rest = `${cycle.length > MOST_NAMED ? ', and so on' : ''}${unlisted > 0 ? ` (and ${plural(unlisted, 'more deadlock')})` : ''}`;
      return diagnose('high', 'deadlock', () => ({
        sentence: `${plural(cycle.length, 'thread')} ${cycle.length === 1 ? 'is' : 'are'} deadlocked: ${nameOf(cycle[0])}${whereIs(cycle[0])} ${steps}${rest}`,
        evidence: BLOCKED,
      }));
    });
  },
};

/** The earlier image, if it is of the same process. Another process's waits say nothing of this one's. */
const earlierOfProcess = ({ vm, earlier }: Patient): Vm | undefined =>
  earlier?.image.isSameProcess(vm.image) ? earlier : undefined;

function vmStalls(patient: Patient): Diagnosis[] {
  const { vm, task } = patient;
  const earlier = earlierOfProcess(patient);
  const stallsIn = (image: Vm): Stall[] | undefined => stallsOf(image, runningThreads(image, task), task);
  const before = (earlier && stallsIn(earlier)) ?? [];
  const now = stallsIn(vm);
  if (!now) throw cannotCheck(NEEDS_SYMBOLS);
  // With this flag the VM crashes the very thread that it has waited for too long.
  const isCause = readFlag(vm, 'AbortVMOnSafepointTimeout')?.value === true;
  if (!isCause && now.some(({ thread }) => isCrashing(vm, thread, task))) return [];
  return groupsOf(now, ({ kind }) => kind).flatMap(([kind, stalls]) => {
    const threads = stalls.map(({ thread }) => thread);
    const who = `${andOthers(threads)}${whereIs(threads[0])}`;
    const wait =
      kind === 'safepoint'
        ? `The whole JVM waits for ${who} to reach a safepoint`
        : `A collection waits for ${who} to leave a JNI critical region`;
    const finding = (severity: Severity, remark: string): Diagnosis[] =>
      diagnose(severity, 'stall', () => ({ sentence: wait + remark, evidence: BLOCKED }));
    // One image can catch a wait of a millisecond.
    if (!earlier) return finding('medium', MAY_PASS);
    if (!before.some((stall) => stall.kind === kind)) return finding('medium', IS_NEW);
    if (isSameStall(earlier, vm, kind)) return finding('high', ', in both images');
    // It got through the earlier wait, so it is one that often waits, unless this wait is a long one.
    const seconds = kind === 'safepoint' ? secondsOfStall(vm, task) : undefined;
    if (seconds === undefined) return finding('low', IS_NEW);
    return seconds < LONG_STALL_SECONDS ? [] : finding('medium', `, and has for ${Math.floor(seconds)} seconds`);
  });
}

/** The holder is still in the method in which the other asks for the lock, so it has not leaked it. */
function isInSameSection(holder: ThreadInfo, waiter: ThreadInfo): boolean {
  const asking = applicationFrame(waiter);
  return asking !== undefined && holder.stack.filter(isFrame).some((frame) => frameName(frame) === frameName(asking));
}

/** The calls in which a thread waits for work that it has handed to another. */
const AWAITS_RESULT =
  /^java\.util\.concurrent\.(FutureTask|CompletableFuture|ForkJoinTask|CountDownLatch)\.(get|join|await)$/;

/** Whether a holder that waits is in the middle of the work for which it took the lock, and so means to release it. */
const isAtWork = (holder: ThreadInfo, { kind }: Wait, waiter: ThreadInfo): boolean =>
  // A frame releases these two when it returns.
  kind === 'monitor' ||
  kind === 'class initialization' ||
  holder.facts?.state === 'TIMED_WAITING' ||
  isInSameSection(holder, waiter) ||
  holder.stack.some((entry) => isFrame(entry) && AWAITS_RESULT.test(frameName(entry)));

/** A lock whose holder has ended, or rests and waits for nobody. */
function idleHolders(patient: Patient): Diagnosis[] {
  const waits = waitsIn(patient);
  const earlier = earlierOfProcess(patient);
  const before = earlier ? waitsIn({ ...patient, vm: earlier }) : [];
  const waitersBefore = new Map(
    [...before].map(([thread, wait]) => [thread.facts?.id ?? thread.nativeId, { thread, wait }]),
  );
  const hasLasted = (waiter: ThreadInfo, holder: ThreadInfo): boolean => {
    const was = waitersBefore.get(waiter.facts?.id ?? waiter.nativeId);
    const hadHolder = was?.wait.holders.some((each) => isSameThread(each, holder));
    return Boolean(earlier && was && hadHolder && hasNotMoved(earlier, was.thread, patient.vm, waiter, patient.task));
  };
  const isIdle = (holder: ThreadInfo): boolean => !waits.has(holder) && /WAITING/.test(holder.facts?.state ?? '');
  return queuesOf(new Map([...waits].filter(([, { isTimed }]) => !isTimed))).flatMap(([wait, queue]) => {
    const { kind, holders, endedHolder } = wait;
    const idle = holders.find(isIdle);
    const waiting = `${andOthers(queue)}${whereIs(queue[0])} ${queue.length === 1 ? 'waits' : 'wait'} for ${WAITS_FOR[kind]}`;
    if (endedHolder !== undefined)
      return diagnose('high', 'stall', () => ({
        sentence: `${waiting} "${endedHolder}", which has ended`,
        evidence: BLOCKED,
      }));
    if (!idle) return [];
    const mayGoOn = isAtWork(idle, wait, queue[0]);
    const rest = mayGoOn ? 'waiting' : 'idle';
    const isDoubtful = mayGoOn && !queue.some((waiter) => hasLasted(waiter, idle));
    const doubt = earlier ? IS_NEW : MAY_PASS;
    return diagnose(isDoubtful ? 'low' : 'medium', 'stall', () => ({
      sentence: `${waiting} ${nameOf(idle)}, which is ${idle.facts?.waitsIn === 'sleeping' ? 'asleep' : rest}${whereIs(idle)}${isDoubtful ? doubt : ''}`,
      evidence: BLOCKED,
    }));
  });
}

export const STALLS: Rule = { name: 'stalls', stage: 'structures', examine: vmStalls };

export const IDLE_HOLDERS: Rule = {
  name: 'idle lock holders',
  stage: 'structures',
  examine: (patient) => idleHolders(patient).sort(bySeverity).slice(0, MOST_OF_A_KIND),
};

export const LOCK_CROWDS: Rule = {
  name: 'crowded locks',
  stage: 'structures',
  examine: (patient) =>
    queuesOf(waitsIn(patient))
      .filter(([{ holders }]) => holders.length > 0)
      .slice(0, MOST_OF_A_KIND)
      .flatMap(
        ([
          {
            kind,
            holders: [holder],
          },
          queue,
        ]) =>
          diagnose(severityOf(queue.length, CROWD), 'contention', () => ({
            sentence: `${plural(queue.length, 'thread')}${whereIs(queue[0])} wait for ${WAITS_FOR[kind]} ${nameOf(holder)}${whereIs(holder)}`,
            evidence: ['threads', '--blocked', '--group'],
          })),
      ),
};
