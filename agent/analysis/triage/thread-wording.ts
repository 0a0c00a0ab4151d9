// The sentences of the findings about threads: their waits, their pools and their use of CPU.

import { formatBytes, grouped, percent, plural } from '../../base/figures.js';
import type { Wait } from '../../java/threads.js';
import type { Activity, Backlog, Figures, Persistence, Progress, Step, Waiters } from './figures.js';
import type { Cause } from './findings.js';
import { clauses, inFrame, madeBy, type Sentences, seconds, shareOfHeap } from './phrases.js';

const MOST_THREADS_NAMED = 4;

const WAITS_FOR: Readonly<Record<Wait['kind'], string>> = {
  monitor: 'a monitor held by',
  lock: 'a lock held by',
  'write lock': 'a write lock blocked by',
  'read lock': 'a read lock blocked by',
  'class initialization': 'a class being initialized by',
  join: 'the end of',
  mutex: 'a pthread mutex held by',
  future: 'a task left to',
  latch: 'a latch counted down by',
  semaphore: 'a permit held by',
  'full queue': 'room in a queue drained by',
  'empty queue': 'an element from',
  condition: 'a signal from',
  connection: 'a connection held by',
};

/** For each wait without an owner: what it is for, given the object's path, and what the thread that ends it does. */
const HAND_OFFS: Readonly<Record<string, readonly [(object: string | undefined) => string, string]>> = {
  future: [() => 'a future', 'completed'],
  latch: [(object) => (object ? `the latch ${object}` : 'a latch'), 'counted down'],
  semaphore: [(object) => `a permit of ${object ?? 'a semaphore'}`, 'released'],
  'full queue': [(object) => `room in ${object ? `the full queue ${object}` : 'a full queue'}`, 'drained'],
  'empty queue': [(object) => (object ? `the empty queue ${object}` : 'an empty queue'), 'filled'],
  condition: [(object) => `a signal${object ? ` on ${object}` : ''}`, 'given'],
  connection: [() => 'a connection', 'held'],
};

const PERSISTENCE: Readonly<Record<Persistence, string>> = {
  'one image': '; a second image would show whether that lasts',
  'not in the earlier image': '; the earlier image does not show the same wait, so it may pass',
  'in both images': ', in both images',
};

const someThreads = ({ first, count, frame }: Waiters): string =>
  `"${first}"${count > 1 ? ` and ${grouped(count - 1)} more` : ''}${inFrame(frame)}`;
const waitingFor = (waiters: Waiters, lock: Wait['kind']): string =>
  `${someThreads(waiters)} ${waiters.count === 1 ? 'waits' : 'wait'} for ${WAITS_FOR[lock]}`;
const isOrAre = (count: number): string => (count === 1 ? 'is' : 'are');

const allWorkers = (count: number): string =>
  ['The one worker', 'Both workers'][count - 1] ?? `All ${grouped(count)} workers`;

function ioText({ action, method, kind, target, timeoutMs }: Extract<Activity, { on: 'io' }>): string {
  const isPlain = kind === 'file' || target?.startsWith(`${kind}:`);
  const named = kind === 'socket' ? `a socket to ${target}` : `${target}${isPlain ? '' : `, a ${kind}`}`;
  const end = target ? named : `a ${kind ?? 'stream'}`;
  const timeout = timeoutMs ? ` with a timeout of ${seconds(timeoutMs / 1000)}` : ' with no timeout';
  const texts = {
    read: `reading from ${end}${timeoutMs === undefined ? '' : timeout}`,
    write: `writing to ${end}`,
    connect: `connecting to ${target ?? 'a peer'}`,
    sync: `flushing ${end} to the disk`,
    'look up': "looking up a host's name",
    accept: 'waiting for a client to connect',
    select: 'waiting in a selector',
  };
  return `${texts[action]}${kind === 'socket' ? '' : `, in ${method}`}`;
}

/** `next` is the thread that it waits for, if the chain goes on. */
function activityText(activity: Activity, next: string | undefined): string {
  if (activity.on === 'io') return ioText(activity);
  if (activity.on === 'cpu') return `running${activity.cpuPercent ? ` on ${activity.cpuPercent}% of a core` : ''}`;
  if (activity.on === 'native') return `calling ${activity.method ?? 'native code'}`;
  if (!('holders' in activity)) {
    const texts = {
      sleep: 'asleep',
      signal: 'waiting for a signal',
      work: 'idle',
      'unknown monitor': 'waiting for a monitor',
    };
    return texts[activity.on as keyof typeof texts];
  }
  const { on, object, pool, isOwnQueue, isInferred, holders, endedHolder } = activity;
  if (endedHolder !== undefined) return `waiting for ${WAITS_FOR[on]} "${endedHolder}", which has ended`;
  const who = next === undefined ? 'another thread' : `"${next}"`;
  if (!(on in HAND_OFFS)) return `waiting for ${WAITS_FOR[on]} ${who}`;
  const [thing, verb] = HAND_OFFS[on];
  const probably = isInferred && on !== 'connection' ? 'probably ' : '';
  const what = `waiting for ${thing(object)}${on === 'connection' ? ` of ${pool}` : ''}`;
  if (isOwnQueue) return `${what} that ${probably}depends on a task in that pool's own queue`;
  if (pool && on !== 'connection') return `${what} that ${probably}depends on a task queued in ${pool}, behind ${who}`;
  return holders === 0
    ? `${what}, to be ${verb} by no known thread`
    : `${what}, ${probably}${verb} by ${holders > 1 ? `${plural(holders, 'thread')} such as ` : ''}${who}`;
}

/** What the first thread is doing, and then each that it waits for. */
const chainText = (chain: readonly Step[]): string =>
  chain
    .map(
      ({ frame, activity }, index) =>
        `${index === 0 ? '' : `which is${inFrame(frame)}, `}${activityText(activity, chain[index + 1]?.thread)}`,
    )
    .join(', ');

function progressText({ is, seconds: time }: Progress): string | undefined {
  const span = time === undefined ? '' : ` ${seconds(time)}`;
  return {
    'none in both images': `nothing has moved since the earlier image${span && `,${span} before`}`,
    'none in the samples': `nothing moved in the${span} before the snapshot`,
    slow: `nothing moved in the${span} before the snapshot, though it has since the earlier image`,
    unmeasured: 'this image cannot show whether that lasts, and a second one would',
    moving: undefined,
  }[is];
}

function backlogText({ queued, isBounded, madeIn, class: type, memory }: Backlog): string {
  const origin = madeIn ? ` made in ${madeIn}` : type && ` of the class ${type}`;
  const size = memory ? `, which retains ${shareOfHeap(memory)}` : '';
  return `${plural(queued, 'task')}${origin ?? ''} ${queued === 1 ? 'waits' : 'wait'} in its ${isBounded ? '' : 'unbounded '}queue${size}`;
}

function stuckSubject(
  { threads, inFrame: there, isVirtual, pool, pinned, caller, progress }: Figures['stuck-threads'],
  { thread, frame }: Cause,
): string {
  const stuck = progress.is === 'unmeasured' ? 'held up' : 'stuck';
  const place = `${inFrame(frame)}${caller ? `, under ${caller}` : ''}`;
  if (!pool)
    return `${plural(threads, isVirtual ? 'virtual thread' : 'thread')}, such as "${thread}", are ${stuck}${place}`;
  const workers = `${allWorkers(threads)} of ${pool}`;
  const state = pinned ? `pinned by virtual threads that are ${stuck}` : stuck;
  return `${workers} ${isOrAre(threads)} ${state}${there < threads ? `, ${grouped(there)} of them` : ''}${place}`;
}

function exhaustedPool(figures: Figures['pool-exhausted'], cause: Cause): string {
  const { pool, library, lent, max, waiters, leaked, dropped, nested, oldest, lastFailure, chain, progress } = figures;
  const isProven = dropped > lent / 2 || (nested > 0 && nested === lent);
  const isFull = max !== undefined && lent >= max;
  const age = oldest && `, the oldest for ${oldest.isAtMost ? 'up to ' : ''}${seconds(oldest.ms / 1000)}`;
  const fate = cause.holder ? `, kept by ${cause.owner ?? cause.holder}` : ', never closed';
  const some = leaked === lent ? 'any of them, so they have' : `${grouped(leaked)} of them, so those have`;
  return clauses(
    isFull
      ? `The ${library} pool ${pool} is exhausted: ${lent === 1 ? 'its one connection is' : `all ${grouped(lent)} connections are`} lent${age ?? ''}`
      : `The ${library} pool ${pool} has lent ${grouped(lent)}${max === undefined ? '' : ` of its ${grouped(max)}`} connections, and is getting no more`,
    leaked > 0 &&
      `no thread has ${some} ${dropped < leaked ? 'probably ' : ''}leaked${cause.holder || dropped > 0 ? fate : ''}${cause.maker ? `, probably by ${cause.maker}` : ''}`,
    chain && `"${chain[0].thread}" has one, and is${inFrame(chain[0].frame)}, ${chainText(chain)}`,
    !isFull && lastFailure && `its last attempt to connect threw ${lastFailure}`,
    waiters &&
      `${plural(waiters.count, 'thread')} ${waiters.count === 1 ? 'waits' : 'wait'} for one${inFrame(waiters.frame)}${nested > 0 ? `, and ${grouped(nested)} of those already ${nested === 1 ? 'has' : 'have'} one` : ''}`,
    !isProven && progressText(progress),
  );
}

function busyThread(figures: Figures['busy-thread'], cause: Cause, pattern: string | undefined): string {
  const { threads, method, cpuPercent, cpuMs, spinsOn, seen, throttledPercent } = figures;
  const who = `"${cause.thread}"${threads > 1 ? ` and ${grouped(threads - 1)} more` : ''}`;
  const isSure = spinsOn?.is === 'cycle' || seen === 'in both images';
  const place =
    method && method !== cause.frame
      ? ` in ${method}${cause.frame ? `, under ${cause.frame}` : ''}`
      : inFrame(cause.frame);
  const lifelong = seen === 'over its life' ? `, and has used ${seconds(Number(cpuMs) / 1000)} of CPU` : '';
  const share = cpuPercent === undefined ? lifelong : `, on ${cpuPercent}% of a core`;
  const input =
    spinsOn?.is === 'regex' && spinsOn.characters !== undefined
      ? ` against ${plural(spinsOn.characters, 'character')}`
      : '';
  return clauses(
    `${who} ${isOrAre(threads)} ${isSure ? 'spinning' : 'busy'}${place}${cause.library ? ` in ${cause.library}` : ''}${share}`,
    spinsOn?.is === 'cycle' &&
      `the nodes of the ${spinsOn.class}${cause.holder ? ` ${cause.owner ?? cause.holder}` : ''} form a cycle, as after a change by two threads at once, so it never ends`,
    spinsOn?.is === 'regex' &&
      `it is matching ${pattern === undefined ? 'a regular expression' : `the regular expression "${pattern}"`}${input}${seen === 'one image' ? '' : ', and is probably backtracking'}`,
    seen === 'in both images' && 'it was at the same work in the earlier image',
    seen === 'one image' && !isSure && 'this image cannot show for how long',
    throttledPercent && `the container's quota held the JVM back in ${throttledPercent}% of its periods`,
  );
}

export const THREAD_SENTENCES = {
  deadlock({ cycle, unlistedDeadlocks }, { thread, frame }) {
    const steps = cycle
      .slice(0, MOST_THREADS_NAMED)
      .map(({ waitsFor }, at) => `waits for ${WAITS_FOR[waitsFor]} "${cycle[(at + 1) % cycle.length].thread}"`);
    const rest = cycle.length > MOST_THREADS_NAMED ? ', and so on' : '';
    const others = unlistedDeadlocks > 0 ? ` (and ${plural(unlistedDeadlocks, 'more deadlock')})` : '';
    return `${plural(cycle.length, 'thread')} ${isOrAre(cycle.length)} deadlocked: "${thread}"${inFrame(frame)} ${steps.join(', which ')}${rest}${others}`;
  },
  'pool-deadlock'({ pool, workers, waitingForTasks, queued, unlistedDeadlocks }, { thread, frame }) {
    const rest = workers - waitingForTasks;
    const who =
      rest === 0 && workers > 1
        ? 'each'
        : someThreads({ first: `${thread}`, count: waitingForTasks, frame: undefined });
    return clauses(
      `${allWorkers(workers)} of ${pool} ${isOrAre(workers)} deadlocked: ${who} ${who !== 'each' && waitingForTasks > 1 ? 'wait' : 'waits'}${inFrame(frame)} for a future whose task is in that pool's own queue, which has ${plural(queued, 'task')}`,
      rest > 0 &&
        `the ${rest === 1 ? 'other one waits' : `other ${grouped(rest)} wait`} behind that, for a monitor, a lock or a task`,
      unlistedDeadlocks > 0 && `there ${isOrAre(unlistedDeadlocks)} ${plural(unlistedDeadlocks, 'more deadlock')}`,
    );
  },
  'pool-exhausted': exhaustedPool,
  'stuck-threads': (figures, cause) =>
    clauses(
      `${stuckSubject(figures, cause)}, ${chainText(figures.chain)}`,
      figures.lost &&
        `no thread has any of the ${plural(figures.lost.count, `${figures.lost.class} object`)}${figures.lost.holder ? ` in ${figures.lost.holder}` : ''}, so they have probably leaked`,
      figures.backlog && backlogText(figures.backlog),
      progressText(figures.progress),
    ),
  'vm-stall'({ stall, threads, lasted }, { thread = '', frame }) {
    const who = someThreads({ first: thread, count: threads, frame });
    const wait =
      stall === 'safepoint'
        ? `The whole JVM waits for ${who} to reach a safepoint`
        : `A collection waits for ${who} to leave a JNI critical region`;
    return (
      wait + (typeof lasted === 'string' ? PERSISTENCE[lasted] : `, and has for ${Math.floor(lasted.seconds)} seconds`)
    );
  },
  'abandoned-lock': ({ lock, waiters }, { thread }) => `${waitingFor(waiters, lock)} "${thread}", which has ended`,
  'idle-holder': ({ lock, waiters, holderIs, doubt }, { thread, frame }) =>
    `${waitingFor(waiters, lock)} "${thread}", which is ${holderIs}${inFrame(frame)}${doubt ? PERSISTENCE[doubt] : ''}`,
  'crowded-lock': ({ lock, waiters, chain }, { thread, frame }) =>
    `${plural(waiters.count, 'thread')}${inFrame(waiters.frame)} wait for ${WAITS_FOR[lock]} "${thread}"${inFrame(frame)}${chain.length > 0 ? `, which is ${chainText(chain)}` : ''}`,
  'finalizer-backlog': ({ queued, bytes, chain }, { frame }) =>
    `${grouped(queued)} objects wait to be finalized${bytes ? `, and keep ${formatBytes(bytes)}` : ''}${frame ? `, because the Finalizer thread is in ${frame}, ${chainText(chain)}` : ''}`,
  'thread-leak': ({ threads, allThreads, namePattern, inFrame: there }, { frame }) =>
    `${grouped(threads)} of the ${grouped(allThreads)} threads are named "${namePattern}"${frame ? `, and ${grouped(there)} of those are in ${frame}` : ''}`,
  'idle-pools': ({ pools, threads, allThreads, namePattern }, cause) =>
    clauses(
      `${grouped(pools)} idle pools were never shut down, and have ${grouped(threads)} of the ${grouped(allThreads)} threads, named "${namePattern}"`,
      cause.holder ? `they are held by ${cause.owner ?? cause.holder}` : 'only their own threads keep them alive',
      madeBy(cause),
    ),
  'busy-thread': busyThread,
  'busy-collector': ({ threads, cpuPercent, ofProcess }) =>
    `The collector used ${cpuPercent}% of a core in ${plural(threads, 'thread')}, ${percent(ofProcess, 1)} of the JVM's CPU time`,
  'busy-compiler': ({ threads, cpuPercent, compiling }) =>
    `The JIT compilers used ${cpuPercent}% of a core in ${plural(threads, 'thread')}${compiling ? `, and one is compiling ${compiling}` : ''}`,
  'cpu-throttling': ({ throttledPercent, cores }) =>
    `The container's CPU quota${cores ? ` of ${plural(cores, 'core')}` : ''} held the JVM back in ${throttledPercent}% of its periods`,
} satisfies Partial<Sentences>;
