// The threads of the image under triage, with their waits and pools: what all the rules about hangs start from.

import type { Address } from '../../base/address.js';
import { reportedElsewhere } from '../../base/errors.js';
import { resolveOnceWithProblems } from '../../base/resolver.js';
import { Task } from '../../base/task.js';
import type { Wait } from '../../java/threads.js';
import type { Vm } from '../../typedb/vm.js';
import { objectGraph } from '../heap/graph/build-graph.js';
import type { ObjectGraph } from '../heap/graph/object-graph.js';
import { HolderPaths, type PathName } from '../heap/paths/holder-paths.js';
import { areOfOneProcess, isDump, type JavaImage, javaHeapOf } from '../image.js';
import {
  everyThreadOf,
  type ImageThread,
  otherThreadsOf,
  quickThreadsOf,
  stacksOf,
  waitsAmong,
} from '../image-threads.js';
import { poolOwners } from '../pools.js';
import { type WaitGraph, waitGraphOf } from '../threads/deadlocks.js';
import { applicationFrame, frameName } from '../threads/frames.js';
import type { ExecutorUse, PoolUse } from '../threads/pool-use.js';
import type { Stacks } from '../threads/stacks.js';
import { crashOf } from '../vm/crash/crash.js';
import type { Waiters } from './figures.js';
import type { Cause } from './findings.js';
import type { TriageInput } from './rule.js';

export type Waits = ReadonlyMap<ImageThread, Wait<ImageThread>>;

/** `Executors.newSingleThreadExecutor` gives a wrapper, which has the pool in this field. */
const WRAPPERS_FIELD = /\.e$/;

export const nameOf = ({ name, facts }: ImageThread): string => name || `#${facts?.id}`;

/** A thread's name, with `*` for its numbers. */
export const namePattern = ({ name }: ImageThread): string => name.replace(/[\da-f]{8}-[\da-f-]{27}|\d+/g, '*');

export function frameOf(thread: ImageThread): string | undefined {
  const frame = applicationFrame(thread);
  return frame && frameName(frame);
}

export const blame = (thread: ImageThread): Cause => ({ thread: nameOf(thread), frame: frameOf(thread) });

export const waitersOf = (queue: readonly ImageThread[]): Waiters => ({
  count: queue.length,
  first: nameOf(queue[0]),
  frame: frameOf(queue[0]),
});

/** The command that shows one thread's stack, and what its frames hold. */
export const showThread = ({ name }: ImageThread): string[] =>
  /^[^-]/.test(name) ? ['threads', name, '--group', '--locals'] : ['threads', '--group'];

/** The thread that is writing the report of a fatal error. Whatever waits for it is an effect of the crash. */
export function isCrashing(vm: Vm, { platform, nativeId }: ImageThread, task: Task): boolean {
  // A crash that cannot be read is the crash rule's to report.
  const tid = reportedElsewhere(() => crashOf(vm, Task.reportedElsewhere(task.progress)).thread?.tid);
  return tid !== undefined && tid === (platform?.tid ?? nativeId);
}

interface Known extends WaitGraph<ImageThread> {
  /** Those that run Java code. */
  readonly threads: readonly ImageThread[];
  readonly waits: Waits;
  readonly pools: readonly PoolUse<ImageThread>[];
  readonly executorOf: ReadonlyMap<ImageThread, ExecutorUse<ImageThread>>;
}

const finder = (find: typeof everyThreadOf): ((image: JavaImage, task: Task) => Known) =>
  resolveOnceWithProblems((image: JavaImage, task): Known => {
    const threads = find(image, task);
    const { waits: all, pools } = waitsAmong(image, [...threads, ...otherThreadsOf(image, task)], task);
    const crashing = [...new Set(Array.from(all.values(), ({ holders }) => holders))]
      .flat()
      .find((holder) => !isDump(image) && isCrashing(image, holder, task));
    const waits = crashing ? new Map([...all].filter(([, { holders }]) => !holders.includes(crashing))) : all;
    const executorOf = new Map(
      pools.flatMap((use) => (use.kind === 'executor' ? use.threads.map((thread) => [thread, use] as const) : [])),
    );
    return { threads, waits, ...waitGraphOf(waits), pools, executorOf };
  });
const ofRunningThreads = finder(quickThreadsOf);
const ofEveryThread = finder(everyThreadOf);

export interface Scene extends Known {
  readonly image: JavaImage;
  readonly task: Task;
  readonly stacks: Stacks<ImageThread>;
  /** The same for the earlier image, if that is of the same process. Another process's waits say nothing of this one's. */
  readonly earlier: Scene | undefined;
  /** Undefined in the stage that does not walk the heap. */
  readonly graph: ObjectGraph | undefined;
  /** Undefined without the graph. */
  pathOf(object: Address): PathName | undefined;
  /** A pool's path or, without one, its name or class. */
  poolName(pool: PoolUse<ImageThread>): string;
}

export function sceneOf(input: Pick<TriageInput, 'image' | 'earlier' | 'task' | 'stage'>): Scene {
  const { image, task, stage } = input;
  // Parked virtual threads are found only in the heap.
  const known = (stage === 'structures' ? ofRunningThreads : ofEveryThread)(image, task);
  const stacks = stacksOf(image, known.threads, task);
  let earlier: { scene: Scene | undefined } | undefined;
  let names: HolderPaths | undefined;
  return {
    ...known,
    image,
    task,
    stacks,
    get earlier() {
      const other = input.earlier;
      earlier ??= {
        scene: other && areOfOneProcess(other, image) ? sceneOf({ image: other, task, stage }) : undefined,
      };
      return earlier.scene;
    },
    get graph() {
      return stage === 'structures' ? undefined : objectGraph(javaHeapOf(image), task);
    },
    pathOf(object) {
      const { graph } = this;
      names ??= graph && new HolderPaths(graph, task);
      return graph && names?.describe(graph.nodeAt(object));
    },
    poolName(pool) {
      const { address, className } = pool;
      const name = 'name' in pool ? pool.name : undefined;
      const path =
        name?.startsWith('the ') || !this.graph ? undefined : poolOwners(image, stacks, [address]).get(address);
      const simple = className.replace(/.*\./, '');
      if (path && !path.holder.startsWith('thread "')) return (path.owner ?? path.holder).replace(WRAPPERS_FIELD, '');
      if (name) return name.startsWith('the ') ? name : `the ${simple} "${name}"`;
      return pool.kind === 'executor' && pool.threads.length > 0
        ? `the pool "${namePattern(pool.threads[0])}"`
        : `a ${simple}`;
    },
  };
}
