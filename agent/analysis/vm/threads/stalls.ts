// Finds the threads for which the whole VM waits: one that has not reached a safepoint, or that is in a JNI critical
// region.

import type { Task } from '../../../base/task.js';
import { safepointState } from '../../../hotspot/runtime/safepoints/layout.js';
import { firstFrameOf, isMachine, machineRun } from '../../../hotspot/threads/frames/machine-frames.js';
import type { JavaThread } from '../../../hotspot/threads/java-threads.js';
import { criticalRegions, isGcLockerWaiting } from '../../../hotspot/threads/layout.js';
import type { ThreadInfo } from '../../../hotspot/threads/thread-info.js';
import type { Vm } from '../../../typedb/vm.js';

/** A thread for which the whole VM waits. */
export interface Stall {
  readonly kind: 'safepoint' | 'gc-locker';
  readonly thread: ThreadInfo;
}

/** Through 12, a thread that has reached its poll counts as in the VM for as long as it waits for the Safepoint_lock. */
function hasArrived(vm: Vm, { isInVm, registerState }: JavaThread): boolean {
  if (!isInVm) return false;
  const { entries } = machineRun(vm, () => firstFrameOf(registerState), true);
  return entries.some((entry) => isMachine(entry) && entry.place.function?.startsWith('SafepointSynchronize::block'));
}

/**
 * Undefined without libjvm's symbols. An image of a busy JVM can catch a stall that would have lasted only a millisecond.
 */
export function stallsOf(vm: Vm, threads: readonly ThreadInfo[], task: Task): Stall[] | undefined {
  const safepoint = task.attempt('the safepoint', () => safepointState(vm));
  const isLockerWaiting = task.attempt('the GC locker', () => isGcLockerWaiting(vm));
  if (safepoint === undefined || isLockerWaiting === undefined) return undefined;
  const stalling = (kind: Stall['kind'], holdsUp: (platform: JavaThread) => boolean): Stall[] =>
    threads
      .filter(
        ({ platform, carries }) => platform && !carries && task.attempt("a thread's state", () => holdsUp(platform)),
      )
      .map((thread) => ({ kind, thread }));
  return [
    ...(safepoint === 'being reached'
      ? stalling('safepoint', (platform) => platform.isRunning && !hasArrived(vm, platform))
      : []),
    ...(isLockerWaiting ? stalling('gc-locker', (platform) => criticalRegions(vm, platform.fields) > 0) : []),
  ];
}
