// Measures whether threads that wait are getting anywhere, by a snapshot's two samples and by an earlier image.

import { SCHEDULER } from '../../java/concurrent/fork-join-pool.js';
import { isLockWait } from '../../java/threads.js';
import { isDump, takenAtOf } from '../image.js';
import { type ImageThread, isVmThread } from '../image-threads.js';
import { isComputing } from '../threads/frames.js';
import { byStack } from '../threads/stacks.js';
import { reportedOutOfMemory } from '../vm/crash/reported-out-of-memory.js';
import { cpuUseOfThread, sampledSeconds } from '../vm/threads/cpu-use.js';
import { hasNotMoved } from '../vm/threads/progress.js';
import type { Progress } from './figures.js';
import type { Severity } from './findings.js';
import { frameOf, type Scene } from './scene.js';

/** New requests keep arriving in an outage, and old ones time out, so a few of the threads may have run. */
const STILL_SHARE = 0.9;
/** Comparing a thread with an earlier image decodes its frames, so a large group is judged by this many. */
const MOST_COMPARED = 100;
/** Two images that are closer than this say no more than the samples do. */
const LEAST_APART_MS = 1000;

const holdsForMost = (threads: readonly ImageThread[], test: (thread: ImageThread) => boolean): boolean =>
  threads.filter(test).length >= STILL_SHARE * threads.length;

/** The threads that the waits of these lead to, and that wait for no known thread themselves. */
function endsOfWaits({ waits }: Scene, threads: readonly ImageThread[]): ImageThread[] {
  const reached = new Set(threads);
  const followed = new Set<readonly ImageThread[]>();
  for (const thread of reached) {
    const holders = waits.get(thread)?.holders;
    if (!holders || followed.has(holders)) continue;
    followed.add(holders);
    for (const holder of holders) reached.add(holder.carries ?? holder);
  }
  const ends = [...reached].filter((thread) => !waits.get(thread)?.holders.length);
  // In a cycle the threads themselves tell. But HotSpot wakes one of those at a monitor now and then, to look again.
  return ends.length > 0 ? ends : [...reached].filter((thread) => !isLockWait(waits.get(thread) ?? { kind: 'future' }));
}

/** Whether none of them ran between the samples. Undefined if the image cannot tell. */
export function stoodStill({ image, task, pools }: Scene, threads: readonly ImageThread[]): boolean | undefined {
  if (isDump(image) || sampledSeconds(image, task) === undefined) return undefined;
  // The VM holds every thread while it runs -XX:OnOutOfMemoryError.
  if (reportedOutOfMemory(image, task)) return undefined;
  const didNotRun = (thread: ImageThread): boolean => {
    const use = isVmThread(thread) ? cpuUseOfThread(image, thread, task) : undefined;
    return use?.contextSwitches === 0 && use.cpuPercent === 0;
  };
  if (!threads.some(({ isVirtual }) => isVirtual)) return holdsForMost(threads, didNotRun);
  // The kernel sees only carriers. If one of those ran, it is not known for which virtual thread.
  const carriers = pools.flatMap((use) => (use.kind === 'executor' && use.name === SCHEDULER ? use.threads : []));
  return carriers.every(didNotRun) && holdsForMost(threads, (thread) => thread.isVirtual || didNotRun(thread))
    ? true
    : undefined;
}

const completedBy = ({ executorOf }: Scene, thread: ImageThread): number | undefined =>
  executorOf.get(thread)?.workers.find((worker) => worker.thread === thread.object)?.completed;

/** Pairs threads with what they were in the earlier image. */
export function earlierSelves(
  { earlier }: Scene,
  threads: readonly ImageThread[],
): Map<ImageThread, ImageThread | undefined> {
  const ids = new Set(threads.map(({ facts }) => facts?.id));
  const before = new Map(
    earlier?.threads.filter(({ facts }) => facts && ids.has(facts.id)).map((each) => [each.facts?.id, each]),
  );
  return new Map(threads.map((thread) => [thread, before.get(thread.facts?.id)]));
}

/** Whether a pool's worker is on the task that it was on in the earlier image. Undefined if the pool does not count its tasks. */
export function isOnSameTask(scene: Scene, before: ImageThread, now: ImageThread): boolean | undefined {
  const [was, is] = [scene.earlier && completedBy(scene.earlier, before), completedBy(scene, now)];
  return was === undefined || is === undefined ? undefined : was === is;
}

export const msSinceEarlier = ({ image, earlier }: Scene): number | undefined =>
  (earlier && Number(takenAtOf(image)) - Number(takenAtOf(earlier.image))) || undefined;

/** `same` if most are in the very wait of the earlier image, and `another` if most were at that frame then, and have moved since. */
function sinceEarlier(scene: Scene, threads: readonly ImageThread[]): 'same' | 'another' | undefined {
  const { image, earlier, task } = scene;
  if (!earlier || (msSinceEarlier(scene) ?? LEAST_APART_MS) < LEAST_APART_MS) return undefined;
  const some = threads.slice(0, MOST_COMPARED);
  const selves = earlierSelves(scene, some);
  const isSame = (now: ImageThread): boolean | undefined => {
    const before = selves.get(now);
    if (!before || frameOf(before) !== frameOf(now)) return undefined;
    // The pool's count comes first, since a task that only sleeps allocates nothing, and looks like the one before it.
    const isSameTask = isOnSameTask(scene, before, now);
    if (isSameTask !== undefined) return isSameTask;
    if (isDump(image) || isDump(earlier.image) || !isVmThread(before) || !isVmThread(now)) return undefined;
    return stoodStill(scene, [now]) !== false && hasNotMoved(earlier.image, before, image, now, task);
  };
  const verdicts = some.map(isSame);
  const share = (verdict: boolean): number => verdicts.filter((each) => each === verdict).length / some.length;
  // Threads that have joined the wait since then say nothing either way.
  if (share(true) >= 0.5 && share(true) >= STILL_SHARE * (share(true) + share(false))) return 'same';
  return share(false) >= 0.5 ? 'another' : undefined;
}

/** The progress of some threads that wait. It is that of the threads whom they wait for, where those are known. */
export function progressOf(scene: Scene, waiting: readonly ImageThread[]): Progress {
  const { image, task } = scene;
  const threads = endsOfWaits(scene, waiting);
  const compared = sinceEarlier(scene, threads);
  // A thread that computes is not stuck, however long it takes. The rule about spinning judges it.
  if (threads.some(byStack(isComputing))) return { is: 'moving' };
  if (compared === 'same')
    return { is: 'none in both images', seconds: Number(msSinceEarlier(scene)) / 1000 || undefined };
  const isStill = stoodStill(scene, threads);
  const seconds = isDump(image) ? undefined : sampledSeconds(image, task);
  if (isStill) return { is: compared === 'another' ? 'slow' : 'none in the samples', seconds };
  return { is: isStill === false || compared === 'another' ? 'moving' : 'unmeasured' };
}

/** A second without progress is a likely cause, and the same wait in two images is a sure one. */
export const SEVERITY_BY_PROGRESS: Readonly<Record<Progress['is'], Severity | undefined>> = {
  'none in both images': 'high',
  'none in the samples': 'medium',
  slow: 'low',
  unmeasured: 'low',
  moving: undefined,
};
