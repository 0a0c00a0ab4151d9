import { attemptCall, badInput } from '../../base/errors.js';
import type { Watchdog } from '../../io/watchdog.js';
import { resumeIfKilled } from '../../io/watchdog.js';
import { WorkerPool } from '../../io/worker-pool.js';
import type { LiveProcess } from './live-process.js';
import type { ProcStatus } from './proc-status.js';
import { readProc, sleep, statusOf } from './proc-status.js';

const STOP_TIMEOUT_MS = 10_000;
/** Someone else's SIGCONT can cancel our SIGSTOP before every thread has seen it. */
const STOP_AGAIN_MS = 20;
/** The timer's thread must first get a processor, and the process's threads too. */
const DEADLINE_MARGIN = { share: 0.1, mostMs: 10 } as const;
const TIMER = { running: 0, fired: 1, dismissed: 2 } as const;

interface TimerJob {
  readonly pid: number;
  /** By process.hrtime, which all threads share. */
  readonly deadline: bigint;
  readonly state: Int32Array;
  readonly states: typeof TIMER;
}

/** Runs in a worker, from its source text, so that the process is resumed in time whatever the copy is waiting for. */
function resumeAtDeadline({ pid, deadline, state, states }: TimerJob): void {
  Atomics.wait(state, 0, states.running, Math.max(0, Number(deadline - process.hrtime.bigint()) / 1e6));
  if (Atomics.compareExchange(state, 0, states.running, states.fired) === states.running) process.kill(pid, 'SIGCONT');
}

export interface Stop<T> {
  readonly result: T;
  /** Someone else resumed the process before the work was done. */
  readonly hasRun: boolean;
}

/** Stops a process for a while, as often as is needed. It is resumed whatever happens to us, unless it was already stopped. */
export class Stopper {
  readonly pauses: number[] = [];
  private readonly watchdog: Watchdog;
  private readonly timer?: WorkerPool<TimerJob, void>;

  constructor(
    private readonly target: LiveProcess,
    private readonly maxPauseMs?: number,
  ) {
    if (target.pid === 1 && !this.isStopped()) {
      throw badInput(
        'process 1 is the first of this container, and so ignores SIGSTOP from inside it; add --no-stop, or take the snapshot from outside the container',
      );
    }
    // Now, since after a fork each of our pages faults when it is next written, which would be in the pause.
    this.watchdog = resumeIfKilled(target.pid);
    if (maxPauseMs !== undefined) this.timer = new WorkerPool(resumeAtDeadline, 1);
  }

  /** `work` should give up once the number that it is given is not zero, which means that the time is up. */
  whileStopped<T>(work: (isOverdue: Int32Array) => T): Stop<T> {
    const state = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
    if (this.isStopped()) return this.watched(() => work(state));
    this.timer?.waitUntilStarted();
    this.watchdog.tell('stopped');
    // Ctrl-Z would leave both of us stopped.
    const ignore = (): void => {};
    process.on('SIGTSTP', ignore);
    const start = performance.now();
    try {
      this.stop(state);
      const stop = this.watched(() => work(state));
      if (Atomics.compareExchange(state, 0, TIMER.running, TIMER.dismissed) === TIMER.running) return stop;
    } catch (error) {
      // Once the process runs again, reading it can fail in any way.
      if (Atomics.compareExchange(state, 0, TIMER.running, TIMER.dismissed) === TIMER.running) throw error;
    } finally {
      this.signal('SIGCONT');
      this.pauses.push(performance.now() - start);
      Atomics.notify(state, 0);
      if (this.timer?.pending) attemptCall(() => this.timer?.take());
      this.watchdog.tell('running');
      process.off('SIGTSTP', ignore);
    }
    throw badInput(
      `the copy needs more than --max-pause ${this.maxPauseMs} ms, so the JVM was resumed and nothing was written; allow more, or use --no-stop`,
    );
  }

  close(): void {
    this.timer?.close();
    this.watchdog.dismiss();
  }

  private signal(name: 'SIGSTOP' | 'SIGCONT'): void {
    // The id of one that has ended may be another's by now.
    if (!this.target.hasEnded) attemptCall(() => process.kill(this.target.pid, name));
  }

  private stop(state: Int32Array): void {
    const { target, maxPauseMs = 0 } = this;
    const allowedMs = maxPauseMs - Math.min(DEADLINE_MARGIN.mostMs, DEADLINE_MARGIN.share * maxPauseMs);
    const deadline = process.hrtime.bigint() + BigInt(Math.round(1e6 * allowedMs));
    const start = performance.now();
    this.signal('SIGSTOP');
    this.timer?.submit({ pid: target.pid, deadline, state, states: TIMER });
    for (let signalled = start; !this.isStopped(); sleep(0.2)) {
      const now = performance.now();
      if (now - start > STOP_TIMEOUT_MS || Atomics.load(state, 0) !== TIMER.running || target.hasEnded)
        throw badInput(`process ${target.pid} did not stop, as when it waits for a disk; try again, or use --no-stop`);
      if (now - signalled < STOP_AGAIN_MS) continue;
      this.signal('SIGSTOP');
      signalled = now;
    }
  }

  private threadStatus(tid: number): ProcStatus {
    return statusOf(`${this.target.pid}/task/${tid}`);
  }

  private isStopped(): boolean {
    return this.target.threadIds().every((tid) => {
      const { isStopped, hasEnded } = this.threadStatus(tid);
      return isStopped || hasEnded;
    });
  }

  /** SIGCONT wakes every thread, and each is switched out once more if it is stopped again. So one is witness enough. */
  private watched<T>(work: () => T): Stop<T> {
    const { pid } = this.target;
    const witness = this.target.threadIds().find((tid) => !this.threadStatus(tid).hasEnded) ?? pid;
    const switches = (): string => {
      // Reading this waits until the thread is off its processor, and its last switch is counted.
      readProc(`${pid}/task/${witness}/syscall`);
      const counts = readProc(`${pid}/task/${witness}/status`).match(/ctxt_switches.*/g);
      return this.threadStatus(witness).isStopped ? `${counts}` : '';
    };
    const before = switches();
    const result = work();
    return { result, hasRun: before === '' || switches() !== before };
  }
}
