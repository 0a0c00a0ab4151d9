import type { Task } from '../../../base/task.js';
import { safepointState } from '../../../hotspot/runtime/errors/layout.js';
import type { JavaThread } from '../../../hotspot/threads/java-threads.js';
import { criticalRegions, isGcLockerWaiting } from '../../../hotspot/threads/layout.js';
import type { Vm } from '../../../typedb/vm.js';
import type { ThreadInfo } from './thread-dump.js';

/** A thread for which the whole VM waits. */
export interface Stall {
  readonly kind: 'safepoint' | 'gc-locker';
  readonly thread: ThreadInfo;
}

/** Undefined without libjvm's symbols. An image of a busy JVM can catch one that would have lasted a millisecond. */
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
    ...(safepoint === 'being reached' ? stalling('safepoint', (platform) => platform.isRunning) : []),
    ...(isLockerWaiting ? stalling('gc-locker', (platform) => criticalRegions(vm, platform.fields) > 0) : []),
  ];
}
