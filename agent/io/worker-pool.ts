// Worker threads for synchronous code. The library never returns to the event loop while it works, so it gets no events from
// its threads. It polls their ports instead, and sleeps on shared counters.

import type { MessagePort, Worker } from 'node:worker_threads';
import { badInput } from '../base/errors.js';
import { type PoolJob, type PoolJobName, type PoolReply, SIGNAL, type ThreadData } from './pool-job.js';
import { startThread } from './program-files.js';

const SMALL_YOUNG_GENERATION_MB = 3;
const START_TIMEOUT_MS = 30_000;
/** How long a wait lasts before it reports progress and checks that the threads are alive. */
const CHECK_EVERY_MS = 50;

const threads = (): typeof import('node:worker_threads') => process.getBuiltinModule('node:worker_threads');
const sharedCounters = (count: number): Int32Array =>
  new Int32Array(new SharedArrayBuffer(count * Int32Array.BYTES_PER_ELEMENT));

/** One thread of a pool, as the thread that owns the pool sees it. */
class PoolThread<Input, Result> {
  /** How many inputs it has been sent whose replies have not been received. */
  pending = 0;
  private readonly worker: Worker;
  private readonly port: MessagePort;
  private readonly signals = sharedCounters(Object.keys(SIGNAL).length);
  private lifeline: MessagePort;

  constructor({ id, program, makesGarbage }: PoolJobName, setup: unknown, replyCount: Int32Array) {
    const { MessageChannel } = threads();
    const [messages, life] = [new MessageChannel(), new MessageChannel()];
    this.port = messages.port1;
    this.lifeline = life.port1;
    const { signals } = this;
    this.worker = startThread(program ?? 'pool-thread.cjs', {
      workerData: { id, setup, port: messages.port2, signals, replyCount, lifeline: life.port2 } satisfies ThreadData,
      transferList: [messages.port2, life.port2],
      execArgv: [],
      resourceLimits: makesGarbage ? { maxYoungGenerationSizeMb: SMALL_YOUNG_GENERATION_MB } : undefined,
    });
    // Without a listener this event would end the program. `hasEnded` finds a dead thread when it matters.
    this.worker.on('error', () => {});
    this.worker.unref();
  }

  /** A thread that is blocked in Atomics.wait gets no 'exit' event. But to transfer a port whose other end has closed throws. */
  get hasEnded(): boolean {
    threads().receiveMessageOnPort(this.lifeline);
    try {
      this.lifeline = structuredClone(this.lifeline, { transfer: [this.lifeline] });
      return false;
    } catch {
      return true;
    }
  }

  /** Gives false if the thread has not started in time. */
  waitUntilStarted(): boolean {
    return Atomics.wait(this.signals, SIGNAL.started, 0, START_TIMEOUT_MS) !== 'timed-out';
  }

  send(input: Input): void {
    this.pending++;
    this.port.postMessage(input);
    Atomics.add(this.signals, SIGNAL.asked, 1);
    Atomics.notify(this.signals, SIGNAL.asked);
  }

  /** Its next reply, if that has arrived. */
  receive(): PoolReply<Result> | undefined {
    const reply: PoolReply<Result> | undefined = threads().receiveMessageOnPort(this.port)?.message;
    if (reply) this.pending--;
    return reply;
  }

  terminate(): void {
    this.port.close();
    this.lifeline.close();
    void this.worker.terminate();
  }
}

function resultOf<Result>(reply: PoolReply<Result>): Result {
  if ('failure' in reply) throw Object.assign(new Error(reply.failure.message), reply.failure);
  return reply.result;
}

/**
 * Threads that all do one job. There are two ways to use a pool, which must not be mixed: `submit` and `take` give results in
 * the order of their inputs, and `submitTo` and `poll` give each as soon as it is there.
 */
export class WorkerPool<Input, Result, Setup = void> {
  private readonly threads: PoolThread<Input, Result>[] = [];
  private readonly replyCount = sharedCounters(1);
  private repliesSeen = 0;
  private submitted = 0;
  private taken = 0;

  constructor(
    private readonly job: PoolJobName | PoolJob<Input, Result, Setup>,
    size: number,
    private readonly setup?: Setup,
  ) {
    this.growTo(size);
  }

  get size(): number {
    return this.threads.length;
  }

  /** How many results are yet to be taken. */
  get pending(): number {
    return this.threads.reduce((sum, { pending }) => sum + pending, 0);
  }

  growTo(size: number): void {
    while (this.size < size) this.threads.push(new PoolThread(this.job, this.setup, this.replyCount));
  }

  waitUntilStarted(): void {
    if (!this.threads.every((thread) => thread.waitUntilStarted()))
      throw badInput('a thread did not start; raise the limit on processes or memory');
  }

  /** Gives an input to the thread whose turn it is. */
  submit(input: Input): void {
    this.submitTo(this.submitted++ % this.size, input);
  }

  /** Waits for the result of the oldest input. What the job threw is thrown here. `onWait` may throw to cancel. */
  take(onWait: () => void = () => {}): Result {
    this.waitUntilStarted();
    const thread = this.threads[this.taken++ % this.size];
    for (; ; this.waitForReply(onWait)) {
      const reply = thread.receive();
      if (reply) return resultOf(reply);
    }
  }

  submitTo(thread: number, input: Input): void {
    this.threads[thread].send(input);
  }

  /** The results that have arrived, each with the number of its thread. */
  *poll(): Generator<{ thread: number; result: Result }> {
    for (const [index, thread] of this.threads.entries())
      for (let reply = thread.receive(); reply; reply = thread.receive())
        yield { thread: index, result: resultOf(reply) };
  }

  /** Sleeps briefly, unless a reply has come since the last call. Throws if a thread has died. */
  waitForReply(onWait: () => void): void {
    if (this.sleepUntilReply()) return;
    onWait();
    if (this.size > 0 && !this.threads.some(({ hasEnded }) => hasEnded)) return;
    this.close();
    const { remedy = 'run it where more is free' } = this.job;
    throw badInput(`a worker thread died, most likely for want of memory; ${remedy}`);
  }

  close(): void {
    for (const thread of this.threads.splice(0)) {
      // Node aborts the whole process if a thread is terminated inside a call of koffi, even while it loads. And a job that is
      // under way may be using descriptors which our caller is about to close.
      if (this.job.mustFinish && thread.waitUntilStarted())
        while (thread.pending > 0 && (thread.receive() || this.sleepUntilReply() || !thread.hasEnded));
      thread.terminate();
    }
  }

  /** Gives false if the time ran out first. */
  private sleepUntilReply(): boolean {
    const outcome = Atomics.wait(this.replyCount, 0, this.repliesSeen, CHECK_EVERY_MS);
    this.repliesSeen = Atomics.load(this.replyCount, 0);
    return outcome !== 'timed-out';
  }
}
