import type { Task } from '../../formats/task.js';
import { tlabEnd } from '../../layout/tlab.js';
import type { Range } from '../../memory/address.js';
import type { Vm } from '../../typedb/vm.js';
import { javaThreads } from '../threads/java-threads.js';

export interface Gap extends Range {
  /** A running thread was allocating just before it. */
  readonly isInFlight?: boolean;
}

/** The unused part of each thread's allocation buffer. */
export function tlabGaps(vm: Vm, task: Task): Gap[] {
  return javaThreads(vm, task).flatMap(
    (thread) =>
      task.attempt("a thread's allocation buffer", () => {
        const tlab = thread.fields.struct('_tlab');
        const start = tlab.pointer('_top');
        return start === 0 ? [] : [{ start, end: tlabEnd(vm)(tlab), isInFlight: thread.isRunning }];
      }) ?? [],
  );
}
