// The threads of an image, with all that is known about each. The `threads` command and the library's `vm.threads` are both views
// of this, so a new fact about threads is added here once.

import { isDump, type JavaImage, vmOf } from '../analysis/image.js';
import {
  type ImageThread,
  isVmThread,
  otherThreadsOf,
  quickThreadsOf,
  threadsAndLocksOf,
  waitsAmong,
} from '../analysis/image-threads.js';
import { waitGraphOf } from '../analysis/threads/deadlocks.js';
import type { ThreadsAndLocks } from '../analysis/threads/in-heap.js';
import { type CpuUse, cpuUseOfThread } from '../analysis/vm/threads/cpu-use.js';
import { type Stall, stallsOf } from '../analysis/vm/threads/stalls.js';
import type { Address } from '../base/address.js';
import type { Task } from '../base/task.js';
import type { Wait } from '../java/threads.js';

export interface ThreadOptions {
  /** Do not walk the heap, and so leave out unmounted virtual threads and the lists of the locks that each thread owns. */
  readonly quick?: boolean;
}

export class ThreadModel {
  /** The platform and virtual threads. */
  readonly java: readonly ImageThread[];
  /** The threads that run no Java code: the collector's, the VM's own, and those of native libraries. */
  readonly others: readonly ImageThread[];
  readonly waits: ReadonlyMap<ImageThread, Wait<ImageThread>>;
  /** The threads that hold up none, and wait for work, or for a signal from no known thread. */
  readonly resting: readonly ImageThread[];
  /** Cycles in which each thread waits for the next. */
  readonly deadlocks: readonly ImageThread[][];
  /** The threads for which the whole VM waits. Undefined without libjvm's symbols, and for a heap dump. */
  readonly stalls: readonly Stall[] | undefined;
  private readonly synchronizers: ThreadsAndLocks<ImageThread>['synchronizers'] | undefined;
  private readonly holders: ReadonlyMap<ImageThread, ImageThread>;
  private readonly holding: ReadonlySet<ImageThread>;
  private readonly deadlocked: ReadonlySet<ImageThread>;

  constructor(
    private readonly image: JavaImage,
    private readonly task: Task,
    { quick }: ThreadOptions = {},
  ) {
    const dump = quick ? undefined : threadsAndLocksOf(image, task);
    this.java = dump?.threads ?? quickThreadsOf(image, task);
    this.synchronizers = dump?.synchronizers;
    this.others = otherThreadsOf(image, task);
    ({ waits: this.waits, resting: this.resting } = waitsAmong(image, this.all, task));
    ({ holders: this.holders, deadlocks: this.deadlocks } = waitGraphOf(this.waits));
    this.holding = new Set([...new Set(Array.from(this.waits.values(), ({ holders }) => holders))].flat());
    this.deadlocked = new Set(this.deadlocks.flat());
    this.stalls = isDump(image) ? undefined : stallsOf(image, this.java.filter(isVmThread), task);
  }

  get all(): ImageThread[] {
    return [...this.java, ...this.others];
  }

  /** The thread that holds what this one waits for. Of several, it is one that is stuck itself, if there is one. It is never a guess. */
  blockedBy(thread: ImageThread): ImageThread | undefined {
    return this.waits.get(thread)?.isInferred ? undefined : this.holders.get(thread);
  }

  /** Whether another thread waits for this one. */
  isHolder(thread: ImageThread): boolean {
    return this.holding.has(thread);
  }

  isDeadlocked(thread: ImageThread): boolean {
    return this.deadlocked.has(thread);
  }

  /** What the whole VM waits for this thread to reach, or to leave. */
  stallOf(thread: ImageThread): Stall['kind'] | undefined {
    return this.stalls?.find((stall) => stall.thread === thread)?.kind;
  }

  /** The java.util.concurrent locks that it owns. Undefined with `quick`. */
  synchronizersOf({ object }: ImageThread): readonly Address[] | undefined {
    return this.synchronizers && (this.synchronizers.get(object) ?? []);
  }

  cpuOf(thread: ImageThread): CpuUse | undefined {
    return isVmThread(thread) ? cpuUseOfThread(vmOf(this.image), thread, this.task) : undefined;
  }
}
