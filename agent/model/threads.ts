// The threads of an image, with all that is known about each. The `threads` command and the library's `vm.threads` are both views
// of this, so a new fact about threads is added here once.

import { deadlocksAmong, mainHolders } from '../analysis/threads/deadlocks.js';
import { type CpuUse, cpuUseOfThread } from '../analysis/vm/threads/cpu-use.js';
import { otherThreads } from '../analysis/vm/threads/other-threads.js';
import { type Stall, stallsOf } from '../analysis/vm/threads/stalls.js';
import { type ThreadDump, type ThreadWait, threadDump, waitsOf } from '../analysis/vm/threads/thread-dump.js';
import type { Address } from '../base/address.js';
import type { Task } from '../base/task.js';
import { runningThreads } from '../hotspot/threads/running-threads.js';
import type { ThreadInfo } from '../hotspot/threads/thread-info.js';
import type { Vm } from '../typedb/vm.js';

export interface ThreadOptions {
  /** Do not walk the heap, and so leave out unmounted virtual threads and the lists of the locks that each thread owns. */
  readonly quick?: boolean;
}

export class ThreadModel {
  /** The platform and virtual threads. */
  readonly java: readonly ThreadInfo[];
  /** The threads that run no Java code: the collector's, the VM's own, and those of native libraries. */
  readonly others: readonly ThreadInfo[];
  readonly waits: ReadonlyMap<ThreadInfo, ThreadWait>;
  /** Cycles in which each thread waits for the next. */
  readonly deadlocks: readonly ThreadInfo[][];
  /** The threads for which the whole VM waits. Undefined without libjvm's symbols. */
  readonly stalls: readonly Stall[] | undefined;
  private readonly synchronizers: ThreadDump['synchronizers'] | undefined;
  private readonly holders: ReadonlyMap<ThreadInfo, ThreadInfo>;
  private readonly holding: ReadonlySet<ThreadInfo>;
  private readonly deadlocked: ReadonlySet<ThreadInfo>;

  constructor(
    private readonly vm: Vm,
    private readonly task: Task,
    { quick }: ThreadOptions = {},
  ) {
    const dump = quick ? undefined : threadDump(vm, task);
    this.java = dump?.threads ?? runningThreads(vm, task);
    this.synchronizers = dump?.synchronizers;
    this.others = otherThreads(vm, task);
    this.waits = waitsOf(vm, this.all, task);
    this.holders = mainHolders(this.waits);
    this.holding = new Set([...this.waits.values()].flatMap(({ holders }) => holders));
    this.deadlocks = deadlocksAmong(this.waits);
    this.deadlocked = new Set(this.deadlocks.flat());
    this.stalls = stallsOf(vm, this.java, task);
  }

  get all(): ThreadInfo[] {
    return [...this.java, ...this.others];
  }

  /** The thread that holds what this one waits for. Of several, it is one that is stuck itself, if there is one. */
  blockedBy(thread: ThreadInfo): ThreadInfo | undefined {
    return this.holders.get(thread);
  }

  /** Whether another thread waits for this one. */
  isHolder(thread: ThreadInfo): boolean {
    return this.holding.has(thread);
  }

  isDeadlocked(thread: ThreadInfo): boolean {
    return this.deadlocked.has(thread);
  }

  /** What the whole VM waits for this thread to reach, or to leave. */
  stallOf(thread: ThreadInfo): Stall['kind'] | undefined {
    return this.stalls?.find((stall) => stall.thread === thread)?.kind;
  }

  /** The java.util.concurrent locks that it owns. Undefined with `quick`. */
  synchronizersOf({ object }: ThreadInfo): readonly Address[] | undefined {
    return this.synchronizers && (this.synchronizers.get(object) ?? []);
  }

  cpuOf(thread: ThreadInfo): CpuUse | undefined {
    return cpuUseOfThread(this.vm, thread, this.task);
  }
}
