// The triage rule about Java threads that spin.

import { forHint } from '../../../base/errors.js';
import { MIB } from '../../../base/figures.js';
import { groupsOf } from '../../../base/groups.js';
import { isFrame } from '../../../java/threads.js';
import type { Vm } from '../../../typedb/vm.js';
import { isDump } from '../../image.js';
import { type ImageThread, isVmThread } from '../../image-threads.js';
import { applicationFrames, frameName, hasFrame, isComputing } from '../../threads/frames.js';
import { type SpinCause, spinCauseOf } from '../../threads/spin-causes.js';
import { limitsOf } from '../../vm/activity.js';
import { uptimeOf } from '../../vm/process.js';
import { type CpuUse, cpuUseOfThread, sampledSeconds } from '../../vm/threads/cpu-use.js';
import { allocatedBytes } from '../../vm/threads/progress.js';
import type { Figures } from '../figures.js';
import { bySeverity, findingIf, type Severity, type TriageFinding } from '../findings.js';
import { earlierSelves, isOnSameTask, msSinceEarlier } from '../progress.js';
import type { Rule } from '../rule.js';
import { blame, frameOf, type Scene, sceneOf, showThread } from '../scene.js';

/** Of one core. A thread that shares its core gets less, and is known by never waiting instead. */
const FLAT_OUT = 90;
const LEAST_SHARE = 5;
/** A safepoint makes even a spinning thread wait. */
const MOST_WAITS = 5;
/** Java code that does useful work allocates tens of megabytes for each second of CPU. */
const IDLE_ALLOCATION = 5 * MIB;
/** A pool whose tasks take less than this on average is getting through them. */
const SHORT_TASK_MS = 1000;
/** In a core, a thread that has run for this share of the JVM's life, and at least this long, has hardly done anything else. */
const LIFE = { share: 0.5, ms: 2000 } as const;
/** A parallel stream or a recursive task is meant to use every core. */
const PARALLEL_WORK = /^java\.util\.concurrent\.(CountedCompleter|Recursive\w+)\.exec$/;
const MOST_FINDINGS = 2;

interface Spinner {
  /** The platform thread that uses the CPU, and the thread whose code it runs, which is another for a carrier. */
  readonly carrier: ImageThread;
  readonly thread: ImageThread;
  readonly use: CpuUse | undefined;
  readonly cause: SpinCause | undefined;
}

type Seen = Figures['busy-thread']['seen'];

export const neverWaited = ({ voluntarySwitches = Number.POSITIVE_INFINITY, cpuPercent = 0 }: CpuUse): boolean =>
  voluntarySwitches <= MOST_WAITS && cpuPercent >= LEAST_SHARE;
export const isFlatOut = (use: CpuUse | undefined): boolean =>
  use !== undefined && (Number(use.cpuPercent) >= FLAT_OUT || neverWaited(use));

const cpuOf = ({ image, task }: Scene, thread: ImageThread): CpuUse | undefined =>
  !isDump(image) && isVmThread(thread) ? cpuUseOfThread(image, thread, task) : undefined;

const allocatedBy = ({ image }: Scene, { platform }: ImageThread): number =>
  platform && !isDump(image) ? allocatedBytes(image, platform) : Number.NaN;

/** Whether it was running at that frame in the earlier image, and has been at the same work since. */
function hasLasted(scene: Scene, { carrier, thread, use }: Spinner): boolean {
  const { earlier } = scene;
  const before = earlierSelves(scene, [carrier]).get(carrier);
  const was = before?.carries ?? before;
  if (!earlier || !before || was?.facts?.state !== 'RUNNABLE' || frameOf(was) !== frameOf(thread)) return false;
  const cpuMs = Number(use?.cpuMs) - Number(cpuOf(earlier, before)?.cpuMs);
  if (!(cpuMs >= Math.max(SHORT_TASK_MS / 2, (LEAST_SHARE / 100) * Number(msSinceEarlier(scene))))) return false;
  const allocated = allocatedBy(scene, carrier) - allocatedBy(earlier, before);
  return isOnSameTask(scene, before, carrier) ?? allocated < MIB;
}

function verdictOn(scene: Scene, spinner: Spinner): { severity: Severity; seen: Seen } | undefined {
  const { image, task, executorOf } = scene;
  const { carrier, thread, use, cause } = spinner;
  const isMeasured = use?.cpuPercent !== undefined;
  if (cause?.is === 'cycle') return { severity: 'high', seen: isMeasured ? 'in the samples' : 'one image' };
  const hardlyAllocates = allocatedBy(scene, carrier) < (IDLE_ALLOCATION * Number(use?.cpuMs)) / 1000;
  if (!cause && hasFrame(thread, PARALLEL_WORK))
    return isFlatOut(use) ? { severity: 'low', seen: 'in the samples' } : undefined;
  if ((!isMeasured || isFlatOut(use)) && hasLasted(scene, spinner))
    return { severity: cause ? 'high' : 'medium', seen: 'in both images' };
  if (!isMeasured || !use) {
    const uptimeMs = isDump(image) ? Number.NaN : 1000 * Number(uptimeOf(image, task)?.seconds);
    const isLifelong = Number(use?.cpuMs) >= Math.max(LIFE.ms, LIFE.share * uptimeMs) && hardlyAllocates;
    if (isLifelong) return { severity: 'medium', seen: 'over its life' };
    return cause && { severity: 'low', seen: 'one image' };
  }
  if (!isFlatOut(use)) return undefined;
  const pool = executorOf.get(carrier);
  const completed = pool?.workers.find((worker) => worker.thread === carrier.object)?.completed;
  const hasShortTasks = completed === undefined ? !cause : use.cpuMs / (completed + 1) < SHORT_TASK_MS;
  if (pool && pool.queued > 0 && hasShortTasks) return undefined;
  const isSuspect = cause
    ? neverWaited(use) || hardlyAllocates
    : hardlyAllocates && applicationFrames(thread).length > 0;
  return { severity: isSuspect ? 'medium' : 'low', seen: 'in the samples' };
}

export const throttlingIn = (vm: Vm): number | undefined => forHint(() => limitsOf(vm))?.throttledPercent || undefined;

function spinFinding(scene: Scene, spinners: readonly Spinner[], severity: Severity, seen: Seen): TriageFinding[] {
  const { image } = scene;
  const [{ thread, use, cause }] = spinners;
  const top = thread.stack.find(isFrame);
  const subjects = spinners.map((each) => each.thread.object);
  return findingIf(severity, 'busy-thread', () => ({
    figures: {
      threads: spinners.length,
      method: top && frameName(top),
      cpuPercent:
        use?.cpuPercent === undefined
          ? undefined
          : spinners.reduce((sum, each) => sum + (each.use?.cpuPercent ?? 0), 0),
      cpuMs: use?.cpuMs,
      spinsOn:
        cause &&
        (cause.is === 'cycle' ? { is: 'cycle', class: cause.class } : { is: 'regex', characters: cause.characters }),
      seen,
      throttledPercent: isDump(image) ? undefined : throttlingIn(image),
    },
    cause: { ...blame(thread), ...(cause?.is === 'cycle' && scene.pathOf(cause.object)) },
    quote: cause?.is === 'regex' ? cause.pattern : undefined,
    // A map with a cycle cannot be shown as a value.
    next: showThread(thread).filter((word) => word !== '--locals' || cause?.is !== 'cycle'),
    // Unless the heap shows why it spins, a finding about those who wait for it says all that this one does.
    subjects: cause ? [] : subjects,
    explains: [...subjects, 'throttling'],
  }));
}

export const SPINNING_THREADS: Rule = {
  name: 'spinning threads',
  stage: 'structures',
  examine(input) {
    const scene = sceneOf(input);
    const { image, task, stacks } = scene;
    if (isDump(image) || sampledSeconds(image, task) === undefined)
      input.skip("the threads' shares of CPU", 'only a snapshot of a running JVM measures them');
    const spinners = scene.threads.flatMap((carrier) => {
      const thread = carrier.carries ?? carrier;
      const use = carrier.isVirtual ? undefined : cpuOf(scene, carrier);
      const isRunning =
        use?.cpuPercent === undefined ? isComputing(thread) : isFlatOut(use) && thread.facts?.state === 'RUNNABLE';
      if (carrier.isVirtual || !isRunning || !thread.stack.some(isFrame)) return [];
      // The frames of running code may hold stale words, so what they lead to is only a hint.
      const spinner = { carrier, thread, use, cause: forHint(() => spinCauseOf(stacks, thread)) };
      const verdict = verdictOn(scene, spinner);
      return verdict ? { ...spinner, ...verdict } : [];
    });
    return groupsOf(spinners, ({ thread, severity }) => `${severity} ${frameOf(thread)}`)
      .flatMap(([, group]) => spinFinding(scene, group, group[0].severity, group[0].seen))
      .sort(bySeverity)
      .slice(0, MOST_FINDINGS);
  },
};
