// What a WorkerPool and its threads agree on, and the loop that each thread runs.

import type { MessagePort } from 'node:worker_threads';
import type { ThreadProgram } from './program-files.js';

/** How to start a thread for one kind of work. */
export interface PoolJobName {
  /** The thread finds the job by this, in the list that its program gives to `serveInPool`. */
  readonly id: string;
  /** The bundle that has the job. The default one is small, and starts quickly. */
  readonly program?: ThreadProgram;
  /** Set if the thread must not be ended in the middle of the job, as when it is calling native code. */
  readonly mustFinish?: boolean;
  /** Set if it makes many short-lived buffers. V8 frees those only once they outweigh its young generation, so that is kept small. */
  readonly makesGarbage?: boolean;
  /** What the user can do if a thread dies. */
  readonly remedy?: string;
}

/** Work that the threads of a WorkerPool do. Its input, setup and result cross threads, so they are plain data. */
export interface PoolJob<Input, Result, Setup = void> extends PoolJobName {
  /** Runs once in each thread, before the thread counts as started. */
  prepare?(setup: Setup): void;
  run(input: Input): Result | Promise<Result>;
  /** The buffers of a result that can be handed over without a copy, since the thread will not use them again. */
  buffersOf?(result: Result): ArrayBuffer[];
}

/** The places in one thread's shared counters. */
export const SIGNAL = { asked: 0, started: 1 } as const;

/** What each thread is started with. */
export interface ThreadData {
  readonly id: string;
  readonly setup: unknown;
  /** Inputs arrive here, and replies leave. */
  readonly port: MessagePort;
  readonly signals: Int32Array;
  /** Counts the replies of all the pool's threads, so that the pool can sleep until there is one more. */
  readonly replyCount: Int32Array;
  /** Never used, and closed when the thread ends. That is how the pool sees a thread die. */
  readonly lifeline: MessagePort;
}

export type PoolReply<Result> = { result: Result } | { failure: { message: string; code?: string } };

/** The main function of a pool's thread. It does its job for each input that it is sent, until it is terminated. */
export async function serveInPool(jobs: readonly PoolJob<never, unknown, never>[]): Promise<void> {
  const { receiveMessageOnPort, workerData } = process.getBuiltinModule('node:worker_threads');
  const { id, setup, port, signals, replyCount }: ThreadData = workerData;
  const job = jobs.find((each) => each.id === id) as PoolJob<unknown, unknown, unknown>;
  job.prepare?.(setup);
  Atomics.store(signals, SIGNAL.started, 1);
  Atomics.notify(signals, SIGNAL.started);
  for (let done = 0; ; done++) {
    while (Atomics.load(signals, SIGNAL.asked) === done) Atomics.wait(signals, SIGNAL.asked, done);
    try {
      const result = await job.run(receiveMessageOnPort(port)?.message);
      port.postMessage({ result } satisfies PoolReply<unknown>, job.buffersOf?.(result));
    } catch (error) {
      const { message, code } = error as NodeJS.ErrnoException;
      port.postMessage({ failure: { message, code } } satisfies PoolReply<unknown>);
    }
    Atomics.add(replyCount, 0, 1);
    Atomics.notify(replyCount, 0);
  }
}
