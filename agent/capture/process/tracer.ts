// Holds every thread of a process still with ptrace(2), and reads their registers.
//
// It runs in a thread of its own, for two reasons. It must keep --max-pause whatever the copy is waiting for. And the kernel
// lets go of a tracee that never stopped only when the thread that traces it ends.

import { WORD } from '../../base/address.js';
import { sleep } from '../../base/waiting.js';
import { NT_PRSTATUS } from '../../formats/elf/core-notes.js';
import type { PoolJob } from '../../io/pool-job.js';
import { systemCalls } from '../../io/system-calls.js';
import type { Arch } from '../../process/arch/arch.js';
import { readProc, statusEntry, statusOf, threadIdsOf } from './proc-status.js';

const PTRACE = {
  pokeUser: 6,
  detach: 17,
  getSigInfo: 0x4202,
  getRegSet: 0x4204,
  seize: 0x4206,
  interrupt: 0x4207,
} as const;
const PTRACE_EVENT_STOP = 128;
const EINTR = 4;
/** The kernel's own error code, which restarts the system call unless a signal handler runs first. */
const ERESTARTNOHAND = 514;
/** Of x86-64's XSAVE area, which is 11 KiB with AMX. */
const LARGEST_REGISTER_SET = 1 << 16;

const POLL_MS = 0.05;
/** After this long, we look at why a thread has not stopped. */
const GRACE_MS = 2;
const STOP_TIMEOUT_MS = 10_000;

/** The values of `TraceOrder.phase`. */
export const PHASE = { stopping: 0, stopped: 1, released: 2, failed: 3 } as const;

export interface TraceOrder {
  readonly pid: number;
  /** Only its plain data can cross to the tracing thread. */
  readonly cpu: Pick<Arch, 'registerNames' | 'systemCall' | 'vectorRegisterSets'>;
  /** The threads are resumed after this long, whether or not the caller has released them. */
  readonly allowedMs: number;
  /** We set it to `stopped` or `failed`, and the caller then to `released`. */
  readonly phase: Int32Array;
  /** We set it to 1 when the time is up. */
  readonly isOverdue: Int32Array;
}

export interface TracedThread {
  readonly tid: number;
  /** By their ELF note types. None for a thread that the kernel held all the time. */
  readonly registerSets: readonly { readonly type: number; readonly bytes: Uint8Array }[];
}

export type TraceFailure =
  | { readonly kind: 'refused'; readonly code: string; readonly tracer: number }
  | { readonly kind: 'not-stopped' | 'overdue' };

export interface Trace {
  readonly threads: readonly TracedThread[];
  readonly pauseMs: number;
  /** Some threads could not be detached, so the tracing thread must be ended. */
  readonly holdsThreads: boolean;
  readonly failure?: TraceFailure;
}

const OVERDUE: TraceFailure = { kind: 'overdue' };

class Tracer {
  /** Each thread that we have seized. Once it has stopped, the signal that it was about to take, or 0. */
  private readonly seized = new Map<number, number | undefined>();
  private readonly calls = systemCalls();
  private readonly buffer = Buffer.allocUnsafeSlow(LARGEST_REGISTER_SET);
  private readonly iovec = new BigUint64Array([BigInt(this.calls.addressOf(this.buffer)), 0n]);
  private readonly start = performance.now();
  private seizingMs = 0;

  constructor(private readonly order: TraceOrder) {}

  run(): Trace {
    const { phase } = this.order;
    let outcome: Pick<Trace, 'threads' | 'failure'>;
    let holdsThreads: boolean;
    try {
      const failure = this.stopAll();
      outcome = failure ? { threads: [], failure } : this.hold();
    } finally {
      holdsThreads = !this.detachAll();
      Atomics.compareExchange(phase, 0, PHASE.stopping, PHASE.failed);
      Atomics.notify(phase, 0);
    }
    return { ...outcome, holdsThreads, pauseMs: this.elapsedMs };
  }

  private get elapsedMs(): number {
    return performance.now() - this.start;
  }

  /**
   * The time that is left for the pause. Resuming the threads takes about as long as stopping them did, so that much is set
   * aside.
   */
  private get remainingMs(): number {
    return this.order.allowedMs - this.elapsedMs - this.seizingMs;
  }

  /** A thread can start another until it has stopped, so the list is read again until it has no new one. */
  private stopAll(): TraceFailure | undefined {
    const { pid } = this.order;
    const seen = new Set<number>();
    for (;;) {
      const count = Number(statusEntry(readProc(`${pid}/status`), 'Threads') ?? 0);
      const listed = threadIdsOf(pid);
      const fresh = listed.filter((tid) => !seen.has(tid));
      // A listing can skip a thread while another exits.
      if (fresh.length === 0 && listed.length >= count) return undefined;
      // The main thread is seized first. So if two tracers start at once, one fails at that thread, before it holds any.
      for (const tid of fresh) {
        seen.add(tid);
        const before = this.elapsedMs;
        const failure = this.remainingMs > 0 ? this.seize(tid) : OVERDUE;
        this.seizingMs += this.elapsedMs - before;
        if (failure) return failure;
      }
      const failure = this.waitForStops(fresh.filter((tid) => this.seized.has(tid)));
      if (failure) return failure;
      if (this.elapsedMs > STOP_TIMEOUT_MS) return { kind: 'not-stopped' };
    }
  }

  private seize(tid: number): TraceFailure | undefined {
    const { ptrace, errorCode } = this.calls;
    if (ptrace(PTRACE.seize, tid, 0, 0) === 0) {
      this.seized.set(tid, undefined);
      ptrace(PTRACE.interrupt, tid, 0, 0);
      return undefined;
    }
    const code = errorCode();
    const path = `${this.order.pid}/task/${tid}`;
    const tracer = Number(statusEntry(readProc(`${path}/status`), 'TracerPid') ?? 0);
    return statusOf(path).hasEnded ? undefined : { kind: 'refused', code, tracer };
  }

  /**
   * A thread in state D, as on a dead NFS mount, is not waited for. It will stop before it runs another instruction of its
   * own.
   */
  private waitForStops(tids: readonly number[]): TraceFailure | undefined {
    const { pid } = this.order;
    const graceEnd = this.elapsedMs + GRACE_MS;
    for (let waiting = tids; ; sleep(POLL_MS)) {
      waiting = waiting.filter((tid) => !this.hasStopped(tid));
      if (this.elapsedMs > graceEnd)
        waiting = waiting.filter((tid) => !/[DZX]/.test(statusOf(`${pid}/task/${tid}`).state));
      if (waiting.length === 0) return undefined;
      if (this.remainingMs <= 0) return OVERDUE;
      if (this.elapsedMs > STOP_TIMEOUT_MS) return { kind: 'not-stopped' };
    }
  }

  /**
   * waitpid is the usual way to ask, but it makes the kernel forget the signal that the thread was about to take. Left as it
   * is, that signal is delivered even if we are killed. HotSpot takes SIGSEGV for null checks and safepoints.
   */
  private hasStopped(tid: number): boolean {
    if (this.seized.get(tid) !== undefined) return true;
    if (this.calls.ptrace(PTRACE.getSigInfo, tid, 0, this.buffer) < 0) return false;
    const [signal, code] = [this.buffer.readInt32LE(0), this.buffer.readInt32LE(8)];
    this.seized.set(tid, code >> 8 === PTRACE_EVENT_STOP ? 0 : signal);
    return true;
  }

  /** The registers are read while the caller copies. */
  private hold(): Pick<Trace, 'threads' | 'failure'> {
    const { phase, isOverdue } = this.order;
    Atomics.store(phase, 0, PHASE.stopped);
    Atomics.notify(phase, 0);
    const early = [...this.seized.keys()].flatMap((tid) => (this.remainingMs > 0 ? this.read(tid) : []));
    Atomics.wait(phase, 0, PHASE.stopped, Math.max(0, this.remainingMs));
    const isStillCopying = Atomics.compareExchange(phase, 0, PHASE.stopped, PHASE.failed) === PHASE.stopped;
    if (isStillCopying || early.length < this.seized.size) {
      Atomics.store(isOverdue, 0, 1);
      return { threads: [], failure: OVERDUE };
    }
    // Most waits in state D are for a page of a file, and are over by now.
    return { threads: early.map((thread) => (thread.registerSets.length > 0 ? thread : this.read(thread.tid))) };
  }

  private read(tid: number): TracedThread {
    const { calls, buffer, iovec } = this;
    const types = this.hasStopped(tid) ? [NT_PRSTATUS, ...this.order.cpu.vectorRegisterSets] : [];
    const registerSets = types.flatMap((type) => {
      iovec[1] = BigInt(buffer.length);
      // A set that this CPU lacks is refused.
      if (calls.ptrace(PTRACE.getRegSet, tid, type, iovec) < 0) return [];
      if (type === NT_PRSTATUS) this.restartInterruptedCall(tid);
      return { type, bytes: new Uint8Array(buffer.subarray(0, Number(iovec[1]))) };
    });
    return { tid, registerSets };
  }

  /**
   * Any stop makes a call on a socket that has a timeout fail with EINTR, as signal(7) says, and native code seldom expects
   * that. So the call is made to start again. The thread's general registers are in the buffer.
   */
  private restartInterruptedCall(tid: number): void {
    const { registerNames, systemCall } = this.order.cpu;
    if (!systemCall.socketCalls) return;
    const [number, result] = [systemCall.number, systemCall.socketCalls.result].map(
      (name) => WORD * registerNames.indexOf(name),
    );
    const valueAt = (offset: number): number => Number(this.buffer.readBigInt64LE(offset));
    if (valueAt(result) === -EINTR && systemCall.socketCalls.numbers.includes(valueAt(number)))
      this.calls.ptrace(PTRACE.pokeUser, tid, result, -ERESTARTNOHAND);
  }

  /** Resumes every thread. Gives false if one could not be detached. */
  private detachAll(): boolean {
    const { ptrace } = this.calls;
    const detach = (tid: number): boolean =>
      this.hasStopped(tid) && ptrace(PTRACE.detach, tid, 0, this.seized.get(tid) ?? 0) === 0;
    return [...this.seized.keys()].filter((tid) => !detach(tid)).length === 0;
  }
}

export const TRACE: PoolJob<TraceOrder, Trace> = {
  mustFinish: true,
  id: 'trace',
  prepare: systemCalls,
  run: (order) => new Tracer(order).run(),
};
