// Shares a list of items between this thread and a pool of helpers. Whichever thread is free claims the next item, so a helper
// that is slow to start holds nothing up.
//
// A helper works on one item for each ticket that it is sent, and gets a new ticket when its result has been used. That bounds
// how many results can be waiting in memory.

import type { PoolJob, PoolJobName } from './pool-job.js';
import { WorkerPool } from './worker-pool.js';

/** The places in a run's shared counters. */
const COUNTER = { nextItem: 0, isStopped: 1 } as const;
const TICKETS_PER_THREAD = 3;
/**
 * A result whose buffers are all smaller than this is copied, not transferred. Once a thread has transferred any
 * buffer, V8 checks at each use of a typed array whether it is detached, which is slower.
 */
const WORTH_TRANSFERRING = 1 << 18;

/** One call of `share`. */
interface Run<Order> {
  /** Tells a helper what to do with each item. */
  readonly order: Order;
  readonly count: number;
  readonly counters: Int32Array;
}

interface Ticket<Order> {
  readonly runId: number;
  /** Only the first ticket of a run has this. */
  readonly run?: Run<Order>;
}

interface Outcome {
  readonly runId: number;
  /** Absent if no item was left. */
  readonly index?: number;
  /** Absent if the work threw. The caller then does that item again, and meets the error itself. */
  readonly result?: unknown;
}

/** The index of an item below `limit` that no other thread will get, or undefined if there is none. */
function claimItem(counters: Int32Array, limit: number): number | undefined {
  for (;;) {
    const next = Atomics.load(counters, COUNTER.nextItem);
    if (next >= limit) return undefined;
    if (Atomics.compareExchange(counters, COUNTER.nextItem, next, next + 1) === next) return next;
  }
}

export class SharedWork {
  /** How many results have come from helpers. */
  resultCount = 0;
  private readonly pool: WorkerPool<Ticket<unknown>, Outcome, unknown>;
  /** The results that wait, by run and by item. A run is a generator, so another can start while it is suspended. */
  private readonly waiting = new Map<number, Map<number, { result: unknown; thread?: number }>>();
  private lastRunId = 0;

  /** The job is one that `helperJob` makes. Each helper is given the `setup` when it starts. */
  constructor(job: PoolJobName, setup: unknown) {
    this.pool = new WorkerPool(job, 0, setup);
  }

  /** Starts helpers until there are this many. */
  start(count: number): void {
    this.pool.growTo(count);
  }

  /**
   * Gives the results of `count` items, first to last. `work` does one item in this thread. `order` is the instruction from
   * which a helper prepares to do the same. `onWait` may throw to cancel.
   */
  *share<Result>(
    order: unknown,
    count: number,
    work: (index: number) => Result,
    onWait: () => void,
  ): Generator<Result> {
    const { pool } = this;
    const runId = ++this.lastRunId;
    const counters = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT * Object.keys(COUNTER).length));
    const results = new Map<number, { result: unknown; thread?: number }>();
    const furthestAhead = TICKETS_PER_THREAD * (pool.size + 1);
    this.waiting.set(runId, results);
    this.sendToAll({ runId, run: { order, count, counters } });
    for (let ticket = 1; ticket < TICKETS_PER_THREAD; ticket++) this.sendToAll({ runId });
    try {
      for (let index = 0; index < count; index++) {
        for (this.receive(); !results.has(index); this.receive()) {
          const own = claimItem(counters, Math.min(count, index + furthestAhead));
          if (own === undefined) pool.waitForReply(onWait);
          else results.set(own, { result: work(own) });
        }
        const { result, thread } = results.get(index) ?? {};
        results.delete(index);
        if (thread !== undefined && thread < pool.size) pool.submitTo(thread, { runId });
        yield (result as Result | undefined) ?? work(index);
      }
    } finally {
      Atomics.store(counters, COUNTER.isStopped, 1);
      this.waiting.delete(runId);
      // This ticket makes each helper drop what it has prepared for the run.
      this.sendToAll({ runId });
    }
  }

  /** Frees the helpers' memory before long work in one thread, unless a run is under way. `start` makes new ones. */
  dismiss(): void {
    if (this.waiting.size === 0) this.pool.close();
  }

  close(): void {
    this.pool.close();
  }

  private sendToAll(ticket: Ticket<unknown>): void {
    for (let thread = 0; thread < this.pool.size; thread++) this.pool.submitTo(thread, ticket);
  }

  private receive(): void {
    for (const { thread, result: outcome } of this.pool.poll()) {
      const { runId, index, result } = outcome;
      if (index !== undefined) this.waiting.get(runId)?.set(index, { result, thread });
      if (result !== undefined) this.resultCount++;
    }
  }
}

/** Like `share`, but without helpers it does all the work in this thread. */
export function* eachResult<Result>(
  helpers: SharedWork | undefined,
  order: unknown,
  count: number,
  work: (index: number) => Result,
  onWait: () => void,
): Generator<Result> {
  if (helpers) yield* helpers.share(order, count, work, onWait);
  else for (let index = 0; index < count; index++) yield work(index);
}

/** The buffers of the typed arrays in a result. */
function buffersIn(value: unknown): ArrayBuffer[] {
  if (ArrayBuffer.isView(value)) return value.buffer instanceof ArrayBuffer ? [value.buffer] : [];
  const isRecord = typeof value === 'object' && value !== null && !Array.isArray(value);
  return isRecord ? Object.values(value).flatMap(buffersIn) : [];
}

/** Turns an order into the function that does one item. That should call `checkStopped` now and then. */
type TakeOrder<Order> = (order: Order, checkStopped: () => void) => (index: number) => unknown;

/** Makes the helpers' side of SharedWork. A result must own its arrays, since they are taken from it. */
export function helperJob<Setup, Order>(
  name: PoolJobName,
  start: (setup: Setup) => TakeOrder<Order>,
): PoolJob<Ticket<Order>, Outcome, Setup> {
  const runs = new Map<number, Run<Order> & { work?: (index: number) => unknown }>();
  let takeOrder: TakeOrder<Order>;
  return {
    ...name,
    prepare(setup) {
      takeOrder = start(setup);
    },
    run({ runId, run: first }) {
      if (first) runs.set(runId, first);
      const run = runs.get(runId);
      const isStopped = (): boolean => !run || Atomics.load(run.counters, COUNTER.isStopped) !== 0;
      let index: number | undefined;
      try {
        if (!run || isStopped()) {
          runs.delete(runId);
          return { runId };
        }
        // A helper prepares before it claims an item, so that the other threads do not have to wait for that item meanwhile.
        run.work ??= takeOrder(run.order, () => {
          if (isStopped()) throw new Error('the run has stopped');
        });
        index = claimItem(run.counters, run.count);
        return { runId, index, result: index === undefined ? undefined : run.work(index) };
      } catch {
        return { runId, index };
      }
    },
    buffersOf({ result }) {
      const buffers = buffersIn(result);
      return buffers.some(({ byteLength }) => byteLength >= WORTH_TRANSFERRING) ? buffers : [];
    },
  };
}
