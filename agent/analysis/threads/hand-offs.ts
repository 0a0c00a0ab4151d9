// Follows the waits for things that have no owner (futures, latches, semaphores, queues, conditions and pooled connections) to the
// threads that must act next.

import type { Address } from '../../base/address.js';
import { groupsOf } from '../../base/groups.js';
import { isJdkName } from '../../java/classes.js';
import { OWNABLE } from '../../java/concurrent/locks.js';
import { callsOf, type HandOff, isFrame, type ThreadSnapshot, type Wait } from '../../java/threads.js';
import { Actors } from './actors.js';
import { borrowersOf } from './borrowers.js';
import { applicationFrames, hasFrame, isAt, isWaiting, jdkFramesOf } from './frames.js';
import { type ExecutorUse, isIdleWorker, type PoolUse } from './pool-use.js';
import { Producers } from './producers.js';
import { byStack, objectsIn, type Stacks } from './stacks.js';

/** The JDK's methods in which a thread makes each kind of wait. Any other wait is for a `condition`. */
const MADE_IN: readonly [HandOff, RegExp][] = [
  [
    'future',
    /^java\.util\.concurrent\.(FutureTask|CompletableFuture|ForkJoinTask)\.(get|join|awaitDone|waitingGet|timedGet|external\w*AwaitDone|doJoin|doInvoke)$/,
  ],
  ['latch', /^java\.util\.concurrent\.(CountDownLatch\.await|CyclicBarrier\.\w*wait|Phaser\.\w*[aA]wait\w*)$/],
  ['semaphore', /^java\.util\.concurrent\.Semaphore\.\w*[aA]cquire\w*$/],
  ['full queue', /^java\.util\.concurrent\.\w+(Queue|Deque)\.(put|offer|transfer|tryTransfer)\w*$/],
  ['empty queue', /^java\.util\.concurrent\.\w+(Queue|Deque)\.(take|poll)\w*$/],
];
/** Its queue, which `invokeAny` uses too, is filled by the tasks as they end. */
const COMPLETION_SERVICE = /^java\.util\.concurrent\.ExecutorCompletionService\./;
const ANY_CONDITION = /^java\.lang\.Object\.wait$/;
/** Only so many distinct objects are looked for in frames. Each of a million virtual threads may wait for one of its own. */
const MOST_OBJECTS = 2000;

/** A thread with nothing to do waits in one of these ways too. */
export const mayBeIdle = ({ kind }: Pick<Wait, 'kind'>): boolean => kind === 'empty queue' || kind === 'condition';

function kindOf(thread: ThreadSnapshot): HandOff | undefined {
  const frames = callsOf(thread).filter(isFrame);
  if (frames.every(({ method }) => isJdkName(method.className)) || isIdleWorker(thread)) return undefined;
  const top = jdkFramesOf(frames);
  // A virtual thread parks to sleep, and to wait for a socket.
  if (top.some((frame) => isAt(frame, /^(java\.lang\.Thread\.sleep|sun\.nio\.ch\.)/))) return undefined;
  return MADE_IN.find(([, methods]) => top.some((frame) => isAt(frame, methods)))?.[0] ?? 'condition';
}

export interface HandOffs<T extends ThreadSnapshot> {
  readonly waits: ReadonlyMap<T, Wait<T>>;
  /** The threads that hold up none, and wait for work, or for a signal from no known thread. Most often they are idle. */
  readonly resting: readonly T[];
}

class HandOffFinder<T extends ThreadSnapshot> {
  readonly waits = new Map<T, Wait<T>>();
  readonly resting: T[] = [];
  private readonly executors: readonly ExecutorUse<T>[];
  private readonly actors: Actors<T>;
  private objectsRead = 0;

  constructor(
    private readonly stacks: Stacks<T>,
    private readonly pools: readonly PoolUse<T>[],
    private readonly locks: ReadonlyMap<T, Wait<T>>,
  ) {
    this.executors = pools.filter((use) => use.kind === 'executor');
    this.actors = new Actors(stacks);
  }

  addConnectionWaits(): void {
    for (const use of this.pools) {
      if (use.kind !== 'connections' || use.waiters.length === 0) continue;
      const holders = [...new Set(borrowersOf(this.stacks, use).threads.values())];
      const wait = { kind: 'connection', address: use.address, holders, isInferred: true } as const;
      for (const thread of use.waiters) if (!this.locks.has(thread)) this.waits.set(thread, wait);
    }
  }

  addOtherWaits(): void {
    const { stacks } = this;
    const groups = this.groupsOfWaiters();
    const futures = groups.flatMap(({ kind, members }) => (kind === 'future' && members[0].awaited?.object) || []);
    const producers = new Producers(stacks, this.executors, new Set(futures));
    const needed = this.neededThreads();
    const isInApplication = byStack((thread: T) => applicationFrames(thread).length > 0);
    for (const { kind, members } of groups)
      stacks.task.attempt(`what "${members[0].name}" waits for`, () => {
        const isNeeded = members.some((thread) => needed.has(thread));
        // A consumer at an empty queue is at rest, whoever is to fill that.
        const isOfInterest = !mayBeIdle({ kind }) || isNeeded || (kind === 'condition' && isInApplication(members[0]));
        this.note(members, isOfInterest ? this.waitOf(kind, members, producers) : undefined, needed);
      });
  }

  /** The threads whose waits are not yet known, by the object that they wait on and the kind of wait. */
  private groupsOfWaiters(): { kind: HandOff; members: T[] }[] {
    const kindOfStack = byStack<T, HandOff | undefined>(kindOf);
    const waiting = this.stacks.threads.filter(
      (thread) => isWaiting(thread) && !this.locks.has(thread) && !this.waits.has(thread) && kindOfStack(thread),
    );
    // A heap dump does not say which object a thread is in Object.wait on, so each such thread is a group of its own.
    const objectOf = (thread: T): Address | T =>
      thread.awaited?.object ?? (thread.facts?.waitsIn === 'parking' ? 0 : thread);
    return groupsOf(waiting, objectOf).flatMap(([, threads]) =>
      groupsOf(threads, kindOfStack).map(([kind, members]) => ({ kind: kind as HandOff, members })),
    );
  }

  /** The threads that run a pool's task, or have what another waits for. A wait of theirs is never idleness. */
  private neededThreads(): Set<T> {
    const holders = new Set([...this.locks.values(), ...this.waits.values()].map((wait) => wait.holders));
    return new Set([...this.executors.flatMap(({ busy }) => busy), ...[...holders].flat()]);
  }

  private note(members: readonly T[], wait: Wait<T> | undefined, needed: ReadonlySet<T>): void {
    const timed = wait && { ...wait, isTimed: true };
    const isRest = wait && mayBeIdle(wait) && (wait.kind === 'empty queue' || wait.holders.length === 0);
    for (const thread of members)
      if (!wait || !timed || (isRest && !needed.has(thread))) this.resting.push(thread);
      else this.waits.set(thread, thread.facts?.state === 'TIMED_WAITING' ? timed : wait);
  }

  /** The wait of some threads that park on one object. */
  private waitOf(kind: HandOff, members: readonly T[], producers: Producers<T>): Wait<T> | undefined {
    const blocker = members[0].awaited?.object ?? 0;
    // The thread is only waiting for the queue's own lock, which is changing hands.
    if (kind.endsWith('queue') && blocker !== 0 && this.stacks.objects.classOf(blocker).extends(OWNABLE))
      return undefined;
    const address = this.objectOf(kind, members[0]) ?? blocker;
    const { runner, executor, isTimed: hasTimeout } = producers.of(blocker) ?? {};
    const isTimed = hasTimeout || ((runner ?? executor) && producers.hasTimer(address)) || undefined;
    if (runner) return { kind, address, holders: [runner], isTimed };
    if (executor) return { kind, address, isTimed, ...queuedIn(executor) };
    // A thread that submits to a full executor waits for its workers.
    const owner = kind === 'full queue' && this.executors.find(({ queue }) => queue === address);
    if (owner) return { kind, address, holders: owner.threads, mayGetWorker: owner.canGrow };
    const isMember = new Set(members);
    const holders = address === 0 ? [] : this.actors.of(kind, address, (thread) => isMember.has(thread));
    const awaitsTask = kind === 'latch' || kind === 'future' || hasFrame(members[0], COMPLETION_SERVICE);
    const queue = holders.length === 0 && awaitsTask && producers.queueWith(address);
    return { kind, address, isInferred: true, ...(queue ? queuedIn(queue) : { holders }) };
  }

  /** The object that the application called, where the thread parks on something inside it. */
  private objectOf(kind: HandOff, thread: T): Address | undefined {
    if (++this.objectsRead > MOST_OBJECTS || (kind === 'condition' && thread.awaited)) return undefined;
    const methods = MADE_IN.find(([each]) => each === kind)?.[1] ?? ANY_CONDITION;
    for (const frame of jdkFramesOf(thread.stack).filter((each) => isAt(each, methods))) {
      const owner = frame.method.className.replaceAll('.', '/');
      const receiver = objectsIn(this.stacks, thread, [frame]).find(({ type }) => !type.isArray && type.extends(owner));
      if (receiver) return receiver.address;
    }
    return undefined;
  }
}

const queuedIn = <T extends ThreadSnapshot>({
  address,
  threads,
  canGrow,
}: ExecutorUse<T>): Pick<Wait<T>, 'holders' | 'queuedIn' | 'mayGetWorker'> => ({
  holders: threads,
  queuedIn: address,
  mayGetWorker: canGrow,
});

/** `locks` are the waits for locks, which come first. */
export function findHandOffs<T extends ThreadSnapshot>(
  stacks: Stacks<T>,
  pools: readonly PoolUse<T>[],
  locks: ReadonlyMap<T, Wait<T>>,
): HandOffs<T> {
  const finder = new HandOffFinder(stacks, pools, locks);
  finder.addConnectionWaits();
  stacks.task.attempt('the waits for futures and queues', () => finder.addOtherWaits());
  return finder;
}

/**
 * Both kinds of wait together. As in jstack, a timed wait for a lock can be part of a deadlock of locks. It is none in a cycle that goes
 * through a future.
 */
export function allWaits<T extends ThreadSnapshot>(
  locks: ReadonlyMap<T, Wait<T>>,
  handOffs: ReadonlyMap<T, Wait<T>>,
): Map<T, Wait<T>> {
  const waits = new Map(handOffs);
  for (const [thread, wait] of locks) {
    const reached = new Set(thread.facts?.state === 'TIMED_WAITING' ? wait.holders : []);
    for (const holder of reached) for (const next of locks.get(holder)?.holders ?? []) reached.add(next);
    waits.set(thread, [...reached].some((holder) => handOffs.has(holder)) ? { ...wait, isTimed: true } : wait);
  }
  return waits;
}
