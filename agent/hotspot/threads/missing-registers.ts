// Compiled code can keep the only reference to an object in a register. An image lacks a thread's registers if the process
// was not paused, if the kernel held the thread during the pause, or if an earlier release took the snapshot with SIGSTOP.

import type { Task } from '../../base/task.js';
import type { Vm } from '../../typedb/vm.js';
import { javaThreads } from './java-threads.js';

export const REGISTERS_MISSING = 'registers-missing';

/** How many threads were running Java code, and have no registers in the image. */
export const threadsWithoutRegisters = (vm: Vm, task: Task): number =>
  javaThreads(vm, task).filter((thread) =>
    task.attempt("a thread's state", () => thread.isInJava && !thread.registerState.isWhole),
  ).length;

/** For work that starts from the roots. */
export function reportMissingRegisters(vm: Vm, task: Task): void {
  const count = threadsWithoutRegisters(vm, task);
  if (count === 0) return;
  const lack = `the image lacks the registers of ${count} running thread${count > 1 ? 's' : ''}`;
  const message = `${lack}, so objects that only those hold are missed, or count as garbage; take a new snapshot, with a pause`;
  task.report({ kind: REGISTERS_MISSING, message });
}
