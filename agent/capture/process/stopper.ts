// Pauses a process while some work runs. The ptrace calls themselves are made by tracer.ts, in another thread.

import { badInput, type ImageError } from '../../base/errors.js';
import { sleep } from '../../base/waiting.js';
import { WorkerPool } from '../../io/worker-pool.js';
import type { LiveProcess } from './live-process.js';
import { alreadyTraced, ptraceForbidden } from './permissions.js';
import { PHASE, TRACE, type Trace, type TracedThread, type TraceFailure, type TraceOrder } from './tracer.js';

/** We start to resume the JVM a little before --max-pause is up, since detaching takes time too. */
const DEADLINE_MARGIN = { share: 0.1, mostMs: 10 } as const;
/** The other tracer may be another snapshot, which soon lets go. */
const OTHER_TRACER = { patienceMs: 5000, retryMs: 20 } as const;

export interface Stop<T> {
  readonly result: T;
  readonly threads: readonly TracedThread[];
}

const sharedNumber = (): Int32Array => new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));

/** Pauses a process, as often as is needed. If we are killed meanwhile, the kernel resumes it. */
export class Stopper {
  readonly pauses: number[] = [];
  private tracer: WorkerPool<TraceOrder, Trace> | undefined = new WorkerPool(TRACE, 1);

  constructor(
    private readonly target: LiveProcess,
    private readonly maxPauseMs: number = Number.POSITIVE_INFINITY,
  ) {}

  /**
   * Pauses the process, runs `work`, and resumes it. `work` should give up once `isOverdue[0]` is not 0, which means that
   * the time is up.
   */
  whileStopped<T>(work: (isOverdue: Int32Array) => T): Stop<T> {
    // Ctrl-Z would leave both of us stopped.
    const ignore = (): void => {};
    process.on('SIGTSTP', ignore);
    let unexplained = 0;
    try {
      for (const end = performance.now() + OTHER_TRACER.patienceMs; ; sleep(OTHER_TRACER.retryMs)) {
        const { trace, outcome } = this.pause(work);
        const { failure, threads } = trace;
        if (!failure && outcome) return { result: outcome(), threads };
        // Another tracer may have let go between the refusal and our look at /proc. So a refusal with no tracer in sight is
        // tried again too, but only once.
        const mayPass = failure?.kind === 'refused' && (failure.tracer !== 0 || ++unexplained === 1);
        if (!mayPass || performance.now() > end) throw this.errorFor(failure as TraceFailure);
      }
    } finally {
      process.off('SIGTSTP', ignore);
    }
  }

  close(): void {
    this.tracer?.close();
    this.tracer = undefined;
  }

  /**
   * One pause. `outcome` returns what the work returned, or throws what it threw. The caller checks the trace first, since
   * a failed pause can make the work fail in any way.
   */
  private pause<T>(work: (isOverdue: Int32Array) => T): { trace: Trace; outcome?: () => T } {
    const { target, maxPauseMs } = this;
    const allowedMs = maxPauseMs - Math.min(DEADLINE_MARGIN.mostMs, DEADLINE_MARGIN.share * maxPauseMs);
    const [phase, isOverdue] = [sharedNumber(), sharedNumber()];
    const { registerNames, systemCall, vectorRegisterSets } = target.cpu;
    const order: TraceOrder = {
      pid: target.pid,
      cpu: { registerNames, systemCall, vectorRegisterSets },
      allowedMs,
      phase,
      isOverdue,
    };
    this.tracer ??= new WorkerPool(TRACE, 1);
    this.tracer.waitUntilStarted();
    this.tracer.submit(order);
    Atomics.wait(phase, 0, PHASE.stopping);
    let outcome: (() => T) | undefined;
    try {
      if (Atomics.load(phase, 0) === PHASE.stopped) {
        const result = work(isOverdue);
        outcome = () => result;
      }
    } catch (error) {
      outcome = () => {
        throw error;
      };
    }
    Atomics.compareExchange(phase, 0, PHASE.stopped, PHASE.released);
    Atomics.notify(phase, 0);
    const trace = this.tracer.take();
    if (!trace.failure) this.pauses.push(trace.pauseMs);
    if (trace.holdsThreads) this.close();
    return { trace, outcome };
  }

  private errorFor(failure: TraceFailure): ImageError {
    const { pid } = this.target;
    if (failure.kind === 'refused')
      return failure.tracer ? alreadyTraced(pid, failure.tracer) : ptraceForbidden(pid, failure.code);
    return badInput(
      failure.kind === 'overdue'
        ? `the copy needs more than --max-pause ${this.maxPauseMs} ms, so the JVM was resumed and nothing was written; allow more, or use --no-stop`
        : `a thread of process ${pid} did not stop, as when its container is frozen, so the JVM was resumed; try again, or use --no-stop`,
    );
  }
}
