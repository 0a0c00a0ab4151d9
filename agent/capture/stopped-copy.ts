import { probe } from '../base/errors.js';
import { type Problem, Task } from '../base/task.js';
import type { NativeThread } from '../formats/elf/core-notes.js';
import { safepointState } from '../hotspot/runtime/safepoints/layout.js';
import { javaThreads } from '../hotspot/threads/java-threads.js';
import { REGISTERS_MISSING, threadsWithoutRegisters } from '../hotspot/threads/missing-registers.js';
import type { Vm } from '../typedb/vm.js';
import { type Attempt, type Copied, collectionIn, MOST_ATTEMPTS } from './attempt.js';
import { Copy } from './copy.js';
import type { LiveJvm } from './live-jvm.js';
import type { Stopper } from './process/stopper.js';

const ATTEMPTS_FOR_QUIET = 3;
const REHEARSALS = 5;

/** VM code allocates, and a heap cannot be parsed where it has not yet written a header. */
const hasThreadInVm = (vm: Vm): boolean =>
  javaThreads(vm, Task.forGuess()).some((thread) => probe(() => thread.isInVm));

/** A wait for a safepoint that is still there after a few attempts is a stall, and any other would only look like one. */
const isReachingSafepoint = (vm: Vm): boolean => probe(() => safepointState(vm)) === 'being reached';

const isUnquiet = (vm: Vm): boolean => hasThreadInVm(vm) || isReachingSafepoint(vm);

const NO_REGISTERS: Problem = {
  kind: REGISTERS_MISSING,
  message:
    'a thread that was running Java code was held by the kernel during each attempt, as in a frozen container or on a slow disk, so its registers are missing',
};

/** All that is done in the pause. It gives the step that finishes the copy, or nothing if this is a bad moment. */
function copyNow(
  { jvm, spool, number, isFull }: Attempt,
  isOverdue: Int32Array,
): ((threads: readonly NativeThread[]) => Copied) | undefined {
  const { target } = jvm;
  const isLast = number === MOST_ATTEMPTS;
  if (jvm.isInPause && !isLast) return undefined;
  const takenAt = Date.now();
  const view = jvm.view();
  if (number <= ATTEMPTS_FOR_QUIET && isUnquiet(view.vm)) return undefined;
  const collection = jvm.isInPause ? 'a pause' : collectionIn(view.vm);
  if (collection && !isLast) return undefined;
  target.learnNewThreads();
  // A collection puts objects beyond the tops of their spaces.
  const pieces = jvm.plan(view, isFull || collection !== undefined);
  const copy = new Copy(target.memory, spool);
  const record = copy.take(pieces, isOverdue);
  return (threads) => {
    record();
    const message = `each of ${number} attempts met a collection (${collection}), so the heap may not parse`;
    const flaw = collection ? { kind: 'in-collection', message } : undefined;
    return { core: target.asCore(view.mappings, threads, copy.stored()), takenAt, wasRunning: false, flaw };
  };
}

/** Plans a copy a few times while the JVM runs, so that V8 has compiled that code by the time of the pause. */
export function rehearse(jvm: LiveJvm, isFull: boolean): void {
  for (let round = 0; round < REHEARSALS; round++) {
    const view = jvm.view();
    probe(() => isUnquiet(view.vm));
    jvm.plan(view, isFull);
  }
}

function lacksRegisters({ jvm }: Attempt, { core }: Copied): boolean {
  const vm = jvm.open(core);
  try {
    return threadsWithoutRegisters(vm, Task.forGuess()) > 0;
  } finally {
    vm.close();
  }
}

/** Stops the JVM and copies it. Undefined if it gave way to what the JVM was doing. */
export function copyStopped(attempt: Attempt, stopper: Stopper): Copied | undefined {
  const { result: finish, threads } = stopper.whileStopped((isOverdue) => copyNow(attempt, isOverdue));
  const copied = finish?.(threads.map((thread) => attempt.jvm.target.nativeThread(thread)));
  const areAllRead = threads.every(({ registerSets }) => registerSets.length > 0);
  if (!copied || copied.flaw || areAllRead || !lacksRegisters(attempt, copied)) return copied;
  return { ...copied, flaw: NO_REGISTERS };
}
