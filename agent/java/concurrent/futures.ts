// Which futures a task completes, by the fields of the JDK's own tasks.

import type { Address } from '../../base/address.js';
import { chain, type Instance } from '../instance.js';

const CONCURRENT = 'java/util/concurrent/';
const COMPLETABLE = `${CONCURRENT}CompletableFuture`;
/** The fields in which the JDK's wrappers have the task that they run, or the future that they complete. */
const INNER_FIELDS = ['callable', 'task', 'runnable', 'dep', 'base'];
/** These stages are completed by whichever of their sources is first, so no one source holds them up. */
const EITHER = /\$(Or[A-Z]\w+|AnyOf)$/;
/** `orTimeout` and `completeOnTimeout` leave one of these on a future, to cancel their timer. */
const CANCELLER = /Canceller$/;

export const isPendingCompletable = (object: Instance): boolean =>
  object.type.extends(COMPLETABLE) && object.reference('result') === 0;

/** The thread object that is running a FutureTask, or 0. */
export const runnerOf = (future: Instance): Address =>
  future.type.extends(`${CONCURRENT}FutureTask`) && future.has('runner') ? future.reference('runner') : 0;

const isOfJdk = ({ type }: Instance): boolean =>
  type.lineage.some(({ internalName }) => internalName.startsWith(CONCURRENT));

const hasTimeout = (stage: Instance): boolean =>
  CANCELLER.test(stage.type.internalName) ||
  (stage.has('fn') && CANCELLER.test(stage.optional('fn')?.type.internalName ?? ''));

/**
 * Visits all that waits for a task: the task itself, the futures that it completes, the stages that depend on those, and the
 * Signallers on which threads park for them. `isTimed` says that a timer completes it if the task does not.
 */
export function visitDependents(task: Instance, visit: (object: Address, isTimed: boolean) => void): void {
  const seen = new Set<Address>();
  const pending: [Instance, boolean][] = [[task, false]];
  for (const [object, isTimed] of pending) {
    if (seen.has(object.address) || !isOfJdk(object) || EITHER.test(object.type.internalName)) continue;
    seen.add(object.address);
    if (object.type.extends(COMPLETABLE)) {
      const stages = [...chain(object.optional('stack'), 'next')];
      const mayTimeOut = isTimed || stages.some(hasTimeout);
      visit(object.address, mayTimeOut);
      for (const stage of stages) pending.push([stage, mayTimeOut]);
      continue;
    }
    visit(object.address, isTimed);
    for (const name of INNER_FIELDS) {
      const inner = object.type.field(name)?.owner.internalName.startsWith(CONCURRENT) && object.optional(name);
      if (inner) pending.push([inner, isTimed]);
    }
  }
}

/** The application's own object inside the JDK's wrappers of a task. */
export function workIn(task: Instance): Instance {
  let work = task;
  for (const _ of INNER_FIELDS) {
    const name = ['callable', 'task', 'runnable', 'fn'].find((each) =>
      work.type.field(each)?.owner.internalName.startsWith(CONCURRENT),
    );
    work = (name && work.optional(name)) || work;
  }
  return work;
}

/** For a task of an ExecutorCompletionService, the queue that it adds itself to when it ends. */
export function completionQueueOf(task: Instance): Address[] {
  if (task.type.internalName !== `${CONCURRENT}ExecutorCompletionService$QueueingFuture`) return [];
  return [(task.has('completionQueue') ? task : task.follow('this$0')).reference('completionQueue')];
}
