import type { MessagePort, Worker } from 'node:worker_threads';
import { badInput } from '../base/errors.js';

/** The places in a lane's shared counters. */
const SIGNAL = { asked: 0, answered: 1, started: 2 } as const;
const START_TIMEOUT_MS = 30_000;

interface Lane {
  readonly port: MessagePort;
  readonly signals: Int32Array;
}

type Reply<Result> = { result: Result } | { failure: { message: string; code?: string } };

/** Work that a pool can do. Its threads find it by its id in the list in api/pool-thread.ts. */
export interface PoolJob<Input, Result> {
  readonly id: string;
  /** Runs in each thread before it counts as started, so that its first job is as quick as the others. */
  prepare?(): void;
  run(input: Input): Result;
}

/** The whole life of a pool's thread. */
export function serveInPool(jobs: readonly PoolJob<never, unknown>[]): void {
  const { receiveMessageOnPort, workerData } = process.getBuiltinModule('node:worker_threads');
  const { port, signals, id }: Lane & { id: string } = workerData;
  const job = jobs.find((each) => each.id === id) as PoolJob<unknown, unknown>;
  job.prepare?.();
  Atomics.store(signals, SIGNAL.started, 1);
  Atomics.notify(signals, SIGNAL.started);
  for (let done = 0; ; done++) {
    while (Atomics.load(signals, SIGNAL.asked) === done) Atomics.wait(signals, SIGNAL.asked, done);
    try {
      port.postMessage({ result: job.run(receiveMessageOnPort(port)?.message) });
    } catch (error) {
      const { message, code } = error as NodeJS.ErrnoException;
      port.postMessage({ failure: { message, code } });
    }
    Atomics.add(signals, SIGNAL.answered, 1);
    Atomics.notify(signals, SIGNAL.answered);
  }
}

/** Threads for synchronous code. Jobs are dealt to them in turn, and results are taken in the same order. */
export class WorkerPool<Job, Result> {
  private readonly lanes: (Lane & { readonly worker: Worker })[];
  private submitted = 0;
  private taken = 0;

  constructor(
    private readonly job: PoolJob<Job, Result>,
    readonly size: number,
  ) {
    const threads = process.getBuiltinModule('node:worker_threads');
    const { resolve } = process.getBuiltinModule('node:module').createRequire(import.meta.url);
    this.lanes = Array.from({ length: size }, () => {
      const { port1, port2 } = new threads.MessageChannel();
      const signals = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT * Object.keys(SIGNAL).length));
      const worker = new threads.Worker(resolve('#pool-thread'), {
        workerData: { port: port2, signals, id: job.id },
        transferList: [port2],
        trackUnmanagedFds: false,
        execArgv: [],
      });
      worker.unref();
      return { port: port1, signals, worker };
    });
  }

  /** How many results are yet to be taken. */
  get pending(): number {
    return this.submitted - this.taken;
  }

  waitUntilStarted(): void {
    for (const { signals } of this.lanes) {
      if (Atomics.wait(signals, SIGNAL.started, 0, START_TIMEOUT_MS) === 'timed-out')
        throw badInput('a thread did not start; raise the limit on processes or memory');
    }
  }

  submit(job: Job): void {
    const { port, signals } = this.lanes[this.submitted++ % this.size];
    port.postMessage(job);
    Atomics.add(signals, SIGNAL.asked, 1);
    Atomics.notify(signals, SIGNAL.asked);
  }

  /** Waits for the oldest job. What it threw is thrown here. */
  take(): Result {
    this.waitUntilStarted();
    const { port, signals } = this.lanes[this.taken % this.size];
    const earlier = Math.floor(this.taken++ / this.size);
    // A worker counts before it notifies, so the notice of an earlier answer can come late.
    while (Atomics.load(signals, SIGNAL.answered) === earlier) Atomics.wait(signals, SIGNAL.answered, earlier);
    const reply: Reply<Result> = process.getBuiltinModule('node:worker_threads').receiveMessageOnPort(port)?.message;
    if ('failure' in reply) throw Object.assign(new Error(reply.failure.message), reply.failure);
    return reply.result;
  }

  /** Waits for the jobs under way, which may be using descriptors that the caller is about to close. */
  close(): void {
    for (const [index, { port, signals, worker }] of this.lanes.entries()) {
      // Node aborts the whole process if a thread is terminated inside a call of koffi, which `prepare` loads.
      if (this.job.prepare) Atomics.wait(signals, SIGNAL.started, 0, START_TIMEOUT_MS);
      const asked = Math.ceil((this.submitted - index) / this.size);
      while (Atomics.load(signals, SIGNAL.started) && Atomics.load(signals, SIGNAL.answered) < asked)
        Atomics.wait(signals, SIGNAL.answered, Atomics.load(signals, SIGNAL.answered), 1);
      port.close();
      void worker.terminate();
    }
  }
}
