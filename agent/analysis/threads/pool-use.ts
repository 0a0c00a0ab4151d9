// Puts a pool's own fields together with the stacks: which workers are busy, and which threads wait for a connection.

import { type Address, hex } from '../../base/address.js';
import { isJdkName } from '../../java/classes.js';
import { Checked, UnknownVersion } from '../../java/concurrent/checked.js';
import type {
  ConnectionPool,
  ConnectionPoolReader,
  Executor,
  ExecutorReader,
  PoolReader,
} from '../../java/concurrent/pool.js';
import { Instance, NoValue } from '../../java/instance.js';
import { POOL_READERS, poolReaderOf } from '../../java/libraries/pool-readers.js';
import { callsOf, isFrame, type ThreadSnapshot } from '../../java/threads.js';
import { hasFrame, isAt, isWaiting } from './frames.js';
import { byStack, objectsIn, type Stacks } from './stacks.js';

interface Use<Reader> {
  readonly address: Address;
  readonly className: string;
  readonly reader: Reader;
}

export interface ExecutorUse<T> extends Use<ExecutorReader>, Executor {
  /** The workers' threads. One that is only being started is not among them. */
  readonly threads: readonly T[];
  /** Those that run a task. */
  readonly busy: readonly T[];
  /** Those of the busy ones that run the server's own endless jobs. */
  readonly serving: readonly T[];
  /** The carriers whose virtual thread blocks without giving its carrier up. */
  readonly pinned: readonly T[];
}

export interface ConnectionUse<T> extends Use<ConnectionPoolReader>, ConnectionPool {
  readonly waiters: readonly T[];
}

/** A pool whose fields are not those that its reader knows. */
export interface UnreadPool extends Use<PoolReader> {
  readonly kind: 'unread';
  readonly reason: string;
}

export const unknownVersion = ({ library }: PoolReader, reason: string): string =>
  `this version of ${library} is not known: ${reason}`;

export type PoolUse<T> = ExecutorUse<T> | ConnectionUse<T> | UnreadPool;

const PARK = /\.(Unsafe|LockSupport)\.park\w*$/;

/** A worker is idle where its library says. On JDK 9 to 16 that of a ForkJoinPool parks right in its outermost frames. */
function isIdle(thread: ThreadSnapshot, { idlesIn, runsIn }: ExecutorReader): boolean {
  if (thread.carries) return false;
  const frames = callsOf(thread).filter(isFrame);
  const own = frames.find((frame) => !isAt(frame, PARK));
  return hasFrame(thread, idlesIn) || (own !== undefined && isAt(own, runsIn));
}

/** Whether a thread waits in a pool's own code, and not in a driver that the pool has called to connect or to validate. */
function isBorrowing(thread: ThreadSnapshot, { borrowsIn }: ConnectionPoolReader): boolean {
  const frames = callsOf(thread).filter(isFrame);
  const borrow = frames.find((frame) => isAt(frame, borrowsIn));
  const caller = frames.find(({ method }) => !isJdkName(method.className));
  const library = borrow?.method.className.replace(/(\.\w+){2}$/, '.');
  return library !== undefined && caller?.method.className.startsWith(library) === true;
}

export class PoolFinder<T extends ThreadSnapshot> {
  private readonly byObject: ReadonlyMap<Address, T>;
  private readonly waiters = new Map<Address, T[]>();

  constructor(private readonly stacks: Stacks<T>) {
    this.byObject = new Map(stacks.threads.flatMap((thread) => (thread.isVirtual ? [] : [[thread.object, thread]])));
    for (const reader of POOL_READERS) if (reader.kind === 'connections') this.findWaiters(reader);
  }

  /** The pools that a thread works for or waits for. It needs no walk of the heap. */
  ofThreads(): PoolUse<T>[] {
    const uses = new Map(this.read(this.waiters.keys()).map((use) => [use.address, use]));
    const placed = new Set<T>();
    for (const thread of this.byObject.values()) {
      if (placed.has(thread)) continue;
      const pool = this.stacks.task.attempt(`the pool of "${thread.name}"`, () => this.executorOf(thread));
      if (pool === undefined || uses.has(pool)) continue;
      for (const use of this.read([pool])) {
        uses.set(pool, use);
        if (use.kind === 'executor') for (const worker of use.threads) placed.add(worker);
      }
    }
    return [...uses.values()];
  }

  /** A pool whose constructor has not finished is left out. */
  read(pools: Iterable<Address>): PoolUse<T>[] {
    return [...pools].flatMap(
      (pool) => this.stacks.task.attempt(`the pool at ${hex(pool)}`, () => this.useOf(pool)) ?? [],
    );
  }

  private useOf(address: Address): PoolUse<T> | undefined {
    const pool = new Checked(new Instance(this.stacks.objects, address));
    const reader = poolReaderOf(pool.self.type) as PoolReader;
    const use = { address, className: pool.self.type.name };
    try {
      return reader.kind === 'executor'
        ? { ...use, reader, ...this.withThreads(reader.read(pool), reader) }
        : { ...use, reader, ...reader.read(pool), waiters: this.waiters.get(address) ?? [] };
    } catch (error) {
      if (error instanceof UnknownVersion)
        return { ...use, reader, kind: 'unread', reason: unknownVersion(reader, error.message) };
      if (error instanceof NoValue) return undefined;
      throw error;
    }
  }

  private withThreads(executor: Executor, reader: ExecutorReader): Omit<ExecutorUse<T>, keyof Use<unknown>> {
    const threads: T[] = [];
    const busy: T[] = [];
    for (const worker of executor.workers) {
      const thread = this.byObject.get(worker.thread);
      if (thread) threads.push(thread);
      if (thread && (worker.isBusy ?? !isIdle(thread, reader))) busy.push(thread);
    }
    const { servesIn } = reader;
    return {
      ...executor,
      canGrow: executor.canGrow || threads.length < executor.workers.length,
      threads,
      busy,
      serving: servesIn ? busy.filter((thread) => hasFrame(thread, servesIn)) : [],
      pinned: busy.filter(({ carries }) => carries?.facts && carries.facts.state !== 'RUNNABLE'),
    };
  }

  private executorOf(thread: T): Address | undefined {
    const reader = POOL_READERS.find((each) => each.kind === 'executor' && hasFrame(thread, each.runsIn));
    return reader?.kind === 'executor' ? this.poolIn(thread, reader.runsIn, reader) : undefined;
  }

  private findWaiters(reader: ConnectionPoolReader): void {
    const { objects, threads, task } = this.stacks;
    if (!objects.classes.loaded.some(({ internalName }) => reader.classes.test(internalName))) return;
    const borrows = byStack((thread: T) => isBorrowing(thread, reader));
    // Threads that park on one object wait for one pool, so only the frames of the first are read.
    const byBlocker = new Map<Address | undefined, Address | undefined>();
    for (const thread of threads) {
      if (!isWaiting(thread) || !borrows(thread)) continue;
      const blocker = thread.awaited?.object;
      const pool =
        (blocker && byBlocker.get(blocker)) ||
        task.attempt(`the pool that "${thread.name}" waits for`, () => this.poolIn(thread, reader.borrowsIn, reader));
      byBlocker.set(blocker, pool);
      if (pool && !this.waiters.get(pool)?.push(thread)) this.waiters.set(pool, [thread]);
    }
  }

  /** The pool that a thread's frames of this name hold, directly or through one of its inner objects. */
  private poolIn(thread: T, methods: RegExp, reader: PoolReader): Address | undefined {
    const frames = thread.stack.filter(isFrame).filter((frame) => isAt(frame, methods));
    const held = objectsIn(this.stacks, thread, frames.reverse());
    const outer = held.flatMap((object) => object.objectsAmong('this$0', 'pool'));
    return [...held, ...outer].find(({ type }) => poolReaderOf(type) === reader)?.address;
  }
}

/** Whether a thread is a pool's worker that waits for a task. It reads only the stack. */
export const isIdleWorker = (thread: ThreadSnapshot): boolean =>
  POOL_READERS.some(
    (reader) => reader.kind === 'executor' && hasFrame(thread, reader.runsIn) && isIdle(thread, reader),
  );
