// Interleaves a thread's Java frames with its machine frames.

import type { Task } from '../../../base/task.js';
import { objectReader } from '../../../hotspot/oops/readers.js';
import type { StackEntry } from '../../../hotspot/threads/frames/frame-reader.js';
import {
  firstFrameOf,
  type MachineRun,
  type MixedEntry,
  machineRun,
  runFromEntry,
} from '../../../hotspot/threads/frames/machine-frames.js';
import { stackOf } from '../../../hotspot/threads/frames/stack-walk.js';
import { hasExited, nativeThreads } from '../../../hotspot/threads/java-threads.js';
import type { ThreadInfo } from '../../../hotspot/threads/thread-info.js';
import { isFrame } from '../../../java/threads.js';
import { RegisterState } from '../../../process/registers.js';
import type { Vm } from '../../../typedb/vm.js';

/**
 * An object that identifies a physical frame. It survives when an entry is copied, and the methods that were inlined into
 * one frame share it.
 */
const identityOf = (entry: StackEntry | undefined): object | undefined =>
  entry && isFrame(entry) ? entry.machine : entry;

/**
 * The machine frames of a platform thread, grouped by the Java frame that called them. Those under the key undefined are
 * the outermost.
 */
function runsOf(
  vm: Vm,
  thread: ThreadInfo,
  registers: RegisterState,
  task: Task,
): Map<object | undefined, MachineRun[]> {
  const { entries = [], entryFrames = [] } =
    (thread.platform && stackOf(objectReader(vm, task), thread.platform)) ?? {};
  const runs = new Map([[identityOf(entries[0]), [machineRun(vm, () => firstFrameOf(registers), entries.length > 0)]]]);
  for (const frame of entryFrames) {
    const caller = identityOf(entries[frame.depth]);
    runs.set(caller, [...(runs.get(caller) ?? []), runFromEntry(vm, frame, caller !== undefined)]);
  }
  return runs;
}

/**
 * A thread's Java and machine frames, innermost first. If `from` is given, the walk starts at those registers and not at
 * the thread's last.
 */
export function mixedStackOf(vm: Vm, thread: ThreadInfo, task: Task, from?: RegisterState): readonly MixedEntry[] {
  const tid = thread.platform?.tid ?? thread.nativeId;
  if (tid === undefined || hasExited(vm, tid)) return thread.stack;
  const registers = from ?? new RegisterState(vm.image.core.cpu, nativeThreads(vm).get(tid)?.registers);
  const runs = runsOf(vm, thread, registers, task);
  const mixed: MixedEntry[] = [];
  const addRunsAbove = (identity: object | undefined): void => {
    for (const { entries, failure } of runs.get(identity) ?? []) {
      for (const entry of entries) mixed.push(entry);
      if (failure) task.recover(`the machine frames of "${thread.name}"`, failure);
    }
    runs.delete(identity);
  };
  for (const entry of thread.stack) {
    addRunsAbove(identityOf(entry));
    mixed.push(entry);
  }
  if (!thread.isVirtual) addRunsAbove(undefined);
  return mixed;
}
