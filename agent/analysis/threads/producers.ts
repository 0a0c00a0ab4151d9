// Finds who is to complete a future: the thread that runs its task, or the executor in whose queue that task still is.

import type { Address } from '../../base/address.js';
import { UnknownVersion } from '../../java/concurrent/checked.js';
import {
  completionQueueOf,
  isPendingCompletable,
  runnerOf,
  visitDependents,
  workIn,
} from '../../java/concurrent/futures.js';
import { Instance } from '../../java/instance.js';
import { isFrame, type ThreadSnapshot } from '../../java/threads.js';
import { NEAR_OBJECT } from './actors.js';
import { hasFrame, isAt } from './frames.js';
import type { ExecutorUse } from './pool-use.js';
import { byStack, objectsIn, type Stacks, searchNear } from './stacks.js';

export interface Producer<T> {
  readonly runner?: T;
  readonly executor?: ExecutorUse<T>;
  /** A timer completes the future if the task does not. */
  readonly isTimed?: boolean;
}

/** The frames that hold the task which is running, or the future that it is to complete. */
const RUNS_TASK =
  /^java\.util\.concurrent\.(FutureTask\.run|ForkJoinTask\.doExec|CompletableFuture\$Async\w+\.run|CompletableFuture\$\w+\.tryFire)$/;
const MOST_RUNNERS = 10_000;
/** How many tasks of each queue are searched for an object that they merely refer to. */
const MOST_TASKS_SEARCHED = 1000;

export class Producers<T extends ThreadSnapshot> {
  private readonly found = new Map<Address, Producer<T>>();
  private lazyReferrers?: Map<Address, ExecutorUse<T>>;
  private lazyTimers?: Map<Address, ExecutorUse<T>>;

  /** `wanted` are the futures that threads wait for, or the Signallers on which they park. */
  constructor(
    private readonly stacks: Stacks<T>,
    private readonly executors: readonly ExecutorUse<T>[],
    private readonly wanted: ReadonlySet<Address>,
  ) {
    if (wanted.size === 0) return;
    this.addRunners();
    // A backlog can have millions of tasks, so it is read only while a future is not accounted for.
    for (const executor of executors)
      for (const task of this.tasksOf(executor)) {
        if (this.found.size === wanted.size) return;
        this.add(task, { executor });
      }
  }

  of(future: Address): Producer<T> | undefined {
    return this.found.get(future);
  }

  /** The executor that has a queued task which refers to this object, and so may be the one to act on it. */
  queueWith(object: Address): ExecutorUse<T> | undefined {
    this.lazyReferrers ??= this.findReferrers(this.executors.filter(({ isScheduled }) => !isScheduled));
    return this.lazyReferrers.get(object);
  }

  /** Whether a scheduled task refers to this future. That is how a timeout is written by hand. */
  hasTimer(future: Address): boolean {
    this.lazyTimers ??= this.findReferrers(this.executors.filter(({ isScheduled }) => isScheduled));
    return this.lazyTimers.has(future);
  }

  private addRunners(): void {
    const { stacks, wanted } = this;
    const { objects, threads, task } = stacks;
    const futures = new Map(Array.from(wanted, (future) => [runnerOf(new Instance(objects, future)), future]));
    for (const runner of threads) {
      const future = runner.object === 0 ? undefined : futures.get(runner.object);
      if (future) this.found.set(future, { runner });
    }
    if (this.found.size === wanted.size) return;
    for (const runner of threads.filter(byStack((thread: T) => hasFrame(thread, RUNS_TASK))).slice(0, MOST_RUNNERS))
      task.attempt(`the task of "${runner.name}"`, () => {
        const frames = runner.stack.filter(isFrame).filter((frame) => isAt(frame, RUNS_TASK));
        for (const object of objectsIn(stacks, runner, frames))
          if (isPendingCompletable(object) || object.has('status') || runnerOf(object) === runner.object)
            this.add(object, { runner });
      });
  }

  private add(task: Instance, producer: Producer<T>): void {
    visitDependents(task, (object, isTimed) => {
      if (this.wanted.has(object) && !this.found.has(object)) this.found.set(object, { ...producer, isTimed });
    });
  }

  private *tasksOf(executor: ExecutorUse<T>): Generator<Instance> {
    try {
      for (const task of executor.tasks()) yield new Instance(this.stacks.objects, task);
    } catch (error) {
      // The futures of a queue that cannot be listed are waits with no known holder.
      if (!(error instanceof UnknownVersion)) throw error;
    }
  }

  private findReferrers(executors: readonly ExecutorUse<T>[]): Map<Address, ExecutorUse<T>> {
    const referrers = new Map<Address, ExecutorUse<T>>();
    for (const executor of executors) {
      let count = 0;
      for (const task of this.tasksOf(executor)) {
        if (++count > MOST_TASKS_SEARCHED) break;
        // A task has the object in a field, or has captured it. The synchronizer is one step further.
        searchNear(
          this.stacks.objects,
          [workIn(task).address, ...completionQueueOf(task)],
          { ...NEAR_OBJECT, steps: 2 },
          (object) => {
            referrers.set(object, executor);
            return true;
          },
        );
      }
    }
    return referrers;
  }
}
