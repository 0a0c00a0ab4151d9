import { probe } from '../../base/errors.js';
import { Task } from '../../base/task.js';
import { safepointState } from '../../hotspot/runtime/errors/layout.js';
import { javaThreads } from '../../hotspot/threads/java-threads.js';
import type { Stopper } from '../../process/live/stopper.js';
import type { Vm } from '../../typedb/vm.js';
import type { Attempt, Copied } from './attempt.js';
import { collectionIn, MOST_ATTEMPTS, TORN } from './attempt.js';
import { Copy } from './copy.js';
import { planPieces } from './pieces.js';

const ATTEMPTS_FOR_QUIET = 3;

/** VM code allocates, and a heap cannot be parsed where it has not yet written a header. */
const hasThreadInVm = (vm: Vm): boolean => javaThreads(vm, new Task()).some((thread) => probe(() => thread.isInVm));

/** A wait for a safepoint that is still there after a few attempts is a stall, and any other would only look like one. */
const isReachingSafepoint = (vm: Vm): boolean => probe(() => safepointState(vm)) === 'being reached';

/** All that is done in the pause. It gives the step that finishes the copy, or nothing if this is a bad moment. */
function copyNow({ jvm, spool, number, isFull }: Attempt, isOverdue: Int32Array): (() => Copied) | undefined {
  const { target } = jvm;
  const isLast = number === MOST_ATTEMPTS;
  if (jvm.isInPause && !isLast) return undefined;
  const takenAt = Date.now();
  const view = jvm.view();
  if (number <= ATTEMPTS_FOR_QUIET && (hasThreadInVm(view.vm) || isReachingSafepoint(view.vm))) return undefined;
  const threads = target.threads();
  const collection = jvm.isInPause ? 'a pause' : collectionIn(view.vm);
  if (collection && !isLast) return undefined;
  // A collection puts objects beyond the tops of their spaces.
  const choice = jvm.choose(view, isFull || collection !== undefined);
  const copy = new Copy(target.memory, spool);
  const record = copy.take(planPieces(target.memory, view.mappings, choice), isOverdue);
  return () => {
    record();
    const message = `each of ${number} attempts met a collection (${collection}), so the heap may not parse`;
    const flaw = collection ? { kind: 'in-collection', message } : undefined;
    return { core: target.asCore(view.mappings, threads, copy.stored()), takenAt, wasRunning: false, flaw };
  };
}

/** Stops the JVM and copies it. Undefined if it gave way to what the JVM was doing. */
export function copyStopped(attempt: Attempt, stopper: Stopper): Copied | undefined {
  const { result: finish, hasRun } = stopper.whileStopped((isOverdue) => {
    try {
      return copyNow(attempt, isOverdue);
    } catch (error) {
      return () => {
        throw error;
      };
    }
  });
  if (!hasRun) return finish?.();
  // A process that runs can make a read fail in any way.
  const copied = attempt.number === MOST_ATTEMPTS ? finish?.() : undefined;
  const cause = `something else resumed the JVM during each of ${attempt.number} attempts, such as another snapshot`;
  const flaw = { kind: TORN, message: `${cause}, so the image is of no single moment; end that, and take another` };
  return copied && { ...copied, wasRunning: true, flaw };
}
