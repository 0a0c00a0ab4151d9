// Copies a JVM while it is paused. If it was caught at a bad moment, it is resumed at once and tried again.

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

/**
 * A thread in the VM's own code may have allocated an object and not yet written its header. The heap cannot be parsed
 * there.
 */
const hasThreadInVm = (vm: Vm): boolean =>
  javaThreads(vm, Task.forGuess()).some((thread) => probe(() => thread.isInVm));

/**
 * A JVM that is caught on its way to a safepoint would look stalled. If it is still on its way after a few attempts, it
 * really is.
 */
const isReachingSafepoint = (vm: Vm): boolean => probe(() => safepointState(vm)) === 'being reached';

const isUnquiet = (vm: Vm): boolean => hasThreadInVm(vm) || isReachingSafepoint(vm);

const NO_REGISTERS: Problem = {
  kind: REGISTERS_MISSING,
  message:
    'a thread that was running Java code was held by the kernel during each attempt, as in a frozen container or on a slow disk, so its registers are missing',
};

/**
 * Does all that must be done in the pause. It gives a function that finishes the copy afterwards, or undefined if this is a
 * bad moment.
 */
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
  // In a collection all of the heap is copied, since the collector puts objects beyond the tops of their spaces.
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

/** Stops the JVM and copies it. Gives undefined if the moment was bad and nothing was copied. */
export function copyStopped(attempt: Attempt, stopper: Stopper): Copied | undefined {
  const { result: finish, threads } = stopper.whileStopped((isOverdue) => copyNow(attempt, isOverdue));
  const copied = finish?.(threads.map((thread) => attempt.jvm.target.nativeThread(thread)));
  const areAllRead = threads.every(({ registerSets }) => registerSets.length > 0);
  if (!copied || copied.flaw || areAllRead || !lacksRegisters(attempt, copied)) return copied;
  return { ...copied, flaw: NO_REGISTERS };
}
