// Follows one thread's wait to its end: to the thread that it waits for, and on to what that one is doing.

import { forHint } from '../../base/errors.js';
import { isFrame, isLockWait, type Wait } from '../../java/threads.js';
import { listeningPorts } from '../descriptors.js';
import { isDump } from '../image.js';
import { type ImageThread, isVmThread, waitsForUnknownMonitor } from '../image-threads.js';
import { frameName, isComputing, isWaiting } from '../threads/frames.js';
import { endpointIn, type IoCall, ioCallOf } from '../threads/input-output.js';
import { isIdleWorker } from '../threads/pool-use.js';
import { type OpenFile, openFilesOf } from '../vm/activity.js';
import { cpuUseOfThread } from '../vm/threads/cpu-use.js';
import type { Activity, Step } from './figures.js';
import type { Subject } from './findings.js';
import { frameOf, nameOf, type Scene } from './scene.js';

const MOST_STEPS = 6;
const STANDARD_STREAMS = ['standard input', 'standard output', 'standard error'];

/** Only a snapshot has them. They add detail to what the heap says of a socket or a stream. */
const filesIn = ({ image }: Scene): OpenFile[] => (isDump(image) ? [] : (forHint(() => openFilesOf(image)) ?? []));

function ioActivity(scene: Scene, thread: ImageThread, call: IoCall): Activity {
  const endpoint = scene.task.attempt(`the stream of "${thread.name}"`, () => endpointIn(scene.stacks, thread));
  if (!endpoint) return { on: 'io', ...call };
  const { fd, target, timeoutMs, localPort = -1, isPipe } = endpoint;
  const files = filesIn(scene);
  const file = files.find((each) => each.fd === fd);
  const isInbound = listeningPorts(files).has(localPort);
  if (endpoint.kind === 'socket')
    return {
      on: 'io',
      ...call,
      kind: 'socket',
      target,
      isInbound,
      timeoutMs: call.action === 'read' ? timeoutMs : undefined,
    };
  const kind = file?.kind ?? (isPipe ? 'pipe' : 'file');
  return { on: 'io', ...call, kind, target: target ?? STANDARD_STREAMS[fd] ?? file?.target ?? `descriptor ${fd}` };
}

function waitActivity(scene: Scene, thread: ImageThread, wait: Wait<ImageThread>): Activity {
  const { kind, address, holders, endedHolder, isInferred, queuedIn } = wait;
  const pool = scene.pools.find((use) => use.address === (kind === 'connection' ? address : queuedIn));
  const path = isLockWait(wait) || kind === 'future' || pool || address === 0 ? undefined : scene.pathOf(address);
  return {
    on: kind,
    // A path that starts in a thread only says that the thread has the object.
    object: path && !path.holder.startsWith('thread "') ? (path.owner ?? path.holder) : undefined,
    pool: pool && scene.poolName(pool),
    isOwnQueue: (pool && scene.executorOf.get(thread) === pool) || undefined,
    holders: holders.length,
    isInferred,
    endedHolder,
  };
}

export function activityOf(scene: Scene, thread: ImageThread): Activity {
  const { image, task } = scene;
  const wait = scene.waits.get(thread);
  if (wait) return waitActivity(scene, thread, wait);
  const call = ioCallOf(thread);
  if (call) return ioActivity(scene, thread, call);
  if (waitsForUnknownMonitor(thread) || thread.facts?.state === 'BLOCKED') return { on: 'unknown monitor' };
  if (isWaiting(thread) && isIdleWorker(thread)) return { on: 'work' };
  const frames = thread.stack.filter(isFrame);
  if (isWaiting(thread))
    return { on: frames.some((frame) => frameName(frame) === 'java.lang.Thread.sleep') ? 'sleep' : 'signal' };
  const cpuPercent = !isDump(image) && isVmThread(thread) ? cpuUseOfThread(image, thread, task)?.cpuPercent : undefined;
  return { on: isComputing(thread) ? 'cpu' : 'native', method: frames[0] && frameName(frames[0]), cpuPercent };
}

export interface Chain {
  /** The first is the thread's own. */
  readonly steps: readonly Step[];
  /** All that is waited for along it, and the thread and the peer at its end. */
  readonly subjects: readonly Subject[];
}

export function chainFrom(scene: Scene, first: ImageThread): Chain {
  const threads = new Set([first]);
  const steps: Step[] = [];
  const subjects: Subject[] = scene.doomed.has(first) ? ['deadlock'] : [];
  for (const thread of threads) {
    const activity = activityOf(scene, thread);
    steps.push({ thread: nameOf(thread), frame: frameOf(thread), activity });
    const holder = scene.holders.get(thread);
    subjects.push(scene.waits.get(thread)?.address || thread.object);
    if (activity.on === 'io' && activity.target) subjects.push(activity.target);
    const isClosed = 'isOwnQueue' in activity && activity.isOwnQueue;
    if (holder && !isClosed && steps.length < MOST_STEPS) threads.add(holder.carries ?? holder);
  }
  return { steps, subjects };
}
