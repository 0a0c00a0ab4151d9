// Threads that share a list of items with synchronous code. Whoever is free takes the next, so none is ever waited for to start.

import type { MessagePort, Worker } from 'node:worker_threads';
import { badInput } from '../base/errors.js';

/** The places in a run's shared counters. Items from `limit` on may not be taken yet, which bounds the results that wait. */
const COUNTER = { next: 0, limit: 1, answered: 2, isStopped: 3 } as const;
const WAITING_RESULTS_PER_THREAD = 3;
const PATIENCE_MS = 50;
/** Once a thread has transferred a buffer, V8 checks its every use of a typed array for that. */
const WORTH_TRANSFERRING = 1 << 16;

interface Run<Order> {
  readonly order: Order;
  readonly count: number;
  readonly counters: Int32Array;
  readonly port: MessagePort;
}

/** Without a result, the work threw. The caller then does it again, and meets the error itself. */
interface Reply<Result> {
  readonly index: number;
  readonly result?: Result;
}

interface Helper {
  readonly worker: Worker;
  /** Its other end is the helper's, and closes when that ends. */
  lifeline: MessagePort;
}

const threads = (): typeof import('node:worker_threads') => process.getBuiltinModule('node:worker_threads');

function takeNext(counters: Int32Array): number | undefined {
  for (;;) {
    const next = Atomics.load(counters, COUNTER.next);
    if (next >= Atomics.load(counters, COUNTER.limit)) return undefined;
    if (Atomics.compareExchange(counters, COUNTER.next, next, next + 1) === next) return next;
  }
}

function allowUpTo(counters: Int32Array, limit: number): void {
  Atomics.store(counters, COUNTER.limit, limit);
  Atomics.notify(counters, COUNTER.limit);
}

/** A thread that waits gets no events, but a port that has closed can no longer be transferred. */
function hasEnded(helper: Helper): boolean {
  threads().receiveMessageOnPort(helper.lifeline);
  try {
    helper.lifeline = structuredClone(helper.lifeline, { transfer: [helper.lifeline] });
    return false;
  } catch {
    return true;
  }
}

export class HelperThreads {
  /** How many results have come from helpers. */
  resultCount = 0;
  private helpers: Helper[] = [];

  /** Each helper is given the `setup`. */
  constructor(private readonly setup: unknown) {}

  /** Brings their number up to `count`. */
  start(count: number): void {
    while (this.helpers.length < count) {
      const { Worker, MessageChannel } = threads();
      const path = process
        .getBuiltinModule('node:module')
        .createRequire(import.meta.url)
        .resolve('#helper');
      const { port1: lifeline, port2 } = new MessageChannel();
      const worker = new Worker(path, {
        workerData: { setup: this.setup, lifeline: port2 },
        transferList: [port2],
        execArgv: [],
      });
      // The lifeline tells of that, when it matters.
      worker.on('error', () => {});
      worker.unref();
      this.helpers.push({ worker, lifeline });
    }
  }

  /** The results in order. `work` does here what the helpers make of the `order`. `onWait` may throw to cancel. */
  *share<Result>(
    order: unknown,
    count: number,
    work: (index: number) => Result,
    onWait: () => void,
  ): Generator<Result> {
    const counters = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT * Object.keys(COUNTER).length));
    const lead = WAITING_RESULTS_PER_THREAD * (this.helpers.length + 1);
    const ports = this.helpers.map(({ worker }) => {
      const { port1, port2: port } = new (threads().MessageChannel)();
      worker.postMessage({ order, count, counters, port } satisfies Run<unknown>, [port]);
      return port1;
    });
    const results = new Map<number, Result | undefined>();
    try {
      for (let index = 0; index < count; index++) {
        allowUpTo(counters, Math.min(count, index + lead));
        for (;;) {
          const answered = Atomics.load(counters, COUNTER.answered);
          for (const port of ports) this.receive(port, results);
          if (results.has(index)) break;
          const own = takeNext(counters);
          if (own !== undefined) results.set(own, work(own));
          else if (Atomics.wait(counters, COUNTER.answered, answered, PATIENCE_MS) === 'timed-out') {
            onWait();
            this.checkHelpers();
          }
        }
        const result = results.get(index) ?? work(index);
        results.delete(index);
        yield result;
      }
    } finally {
      Atomics.store(counters, COUNTER.isStopped, 1);
      allowUpTo(counters, -1);
      for (const port of ports) port.close();
    }
  }

  close(): void {
    for (const { worker, lifeline } of this.helpers.splice(0)) {
      lifeline.close();
      void worker.terminate();
    }
  }

  private receive<Result>(port: MessagePort, results: Map<number, Result | undefined>): void {
    for (;;) {
      const reply: Reply<Result> | undefined = threads().receiveMessageOnPort(port)?.message;
      if (!reply) return;
      results.set(reply.index, reply.result);
      if (reply.result !== undefined) this.resultCount++;
    }
  }

  private checkHelpers(): void {
    if (this.helpers.length > 0 && !this.helpers.some(hasEnded)) return;
    this.close();
    throw badInput('a worker thread died, most likely for want of memory; --jobs 1 does without them');
  }
}

/** The buffers of the arrays in a result, which can be handed over without a copy. */
function buffersIn(value: unknown): ArrayBuffer[] {
  if (ArrayBuffer.isView(value)) return value.buffer instanceof ArrayBuffer ? [value.buffer] : [];
  const isRecord = typeof value === 'object' && value !== null && !Array.isArray(value);
  return isRecord ? Object.values(value).flatMap(buffersIn) : [];
}

type Prepare<Order> = (order: Order, checkStopped: () => void) => (index: number) => unknown;

function takePart<Order>({ order, count, counters, port }: Run<Order>, prepare: Prepare<Order>): void {
  const isStopped = (): boolean => Atomics.load(counters, COUNTER.isStopped) !== 0;
  if (isStopped()) return;
  const work = prepare(order, () => {
    if (isStopped()) throw new Error('the run has stopped');
  });
  while (Atomics.load(counters, COUNTER.next) < count) {
    const limit = Atomics.load(counters, COUNTER.limit);
    if (isStopped()) return;
    const index = takeNext(counters);
    if (index === undefined) {
      Atomics.wait(counters, COUNTER.limit, limit);
      continue;
    }
    try {
      const result = work(index);
      const buffers = buffersIn(result);
      const isLarge = buffers.some(({ byteLength }) => byteLength >= WORTH_TRANSFERRING);
      port.postMessage({ index, result } satisfies Reply<unknown>, isLarge ? buffers : []);
    } catch {
      port.postMessage({ index } satisfies Reply<unknown>);
    }
    Atomics.add(counters, COUNTER.answered, 1);
    Atomics.notify(counters, COUNTER.answered);
  }
}

/** A helper's whole life. A result must own its arrays, since they are taken from it. */
export function serveAsHelper<Setup, Order>(start: (setup: Setup) => Prepare<Order>): void {
  const { parentPort, workerData } = threads();
  const prepare = start(workerData.setup);
  parentPort?.on('message', (run: Run<Order>) => takePart(run, prepare));
}
