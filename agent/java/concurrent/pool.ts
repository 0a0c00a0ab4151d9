// What a pool of threads or of connections is, whichever library made it, and what a reader of one library's pools must give.

import type { Address } from '../../base/address.js';
import type { Checked } from './checked.js';

export interface Worker {
  /** Its java.lang.Thread. */
  readonly thread: Address;
  /** Absent if only its stack tells. */
  readonly isBusy?: boolean;
  /** How many tasks it has finished, if the pool counts that. */
  readonly completed?: number;
}

export interface Executor {
  readonly kind: 'executor';
  readonly name?: string;
  readonly max: number;
  readonly workers: readonly Worker[];
  /** The object that has the tasks which no worker has begun. */
  readonly queue: Address;
  readonly queued: number;
  readonly isBounded: boolean;
  /** The queued tasks wait for their time, and not for a worker. */
  readonly isScheduled?: boolean;
  /** Whether a further task could make it start another worker. */
  readonly canGrow: boolean;
  tasks(): Iterable<Address>;
}

/** A time as a library records it: by System.currentTimeMillis, or by System.nanoTime. */
export interface Timestamp {
  readonly ms: number;
  readonly clock: 'wall' | 'monotonic';
  /** The event was at this time or later. */
  readonly isEarliest?: boolean;
}

/** One connection that is lent out. */
export interface Loan {
  /** The pool's own record of it. */
  readonly entry: Address;
  /** The object that was pooled. */
  readonly connection: Address;
  readonly since?: Timestamp;
}

export interface ConnectionPool {
  readonly kind: 'connections';
  readonly name?: string;
  /** Undefined if it has no limit. */
  readonly max: number | undefined;
  readonly size: number;
  readonly lent: number;
  /** Undefined if the pool only counts them. */
  readonly loans: readonly Loan[] | undefined;
  /** Whether the application gets each connection in one of its reader's `handles`. */
  readonly hasHandles: boolean;
  /** The class of the exception with which it last failed to connect. */
  readonly lastFailure?: string;
}

interface Reader<State> {
  readonly kind: (State & { kind: string })['kind'];
  /** As people know it, such as HikariCP. */
  readonly library: string;
  /** Matches the pool's class or a superclass, written with slashes. It is open at the start, since libraries are often shaded. */
  readonly classes: RegExp;
  /** Throws UnknownVersion if a field is not as the reader expects. */
  read(pool: Checked): State;
}

// The patterns below match a frame's class and method, such as `java.util.concurrent.ThreadPoolExecutor.runWorker`.

export interface ExecutorReader extends Reader<Executor> {
  /** A worker's outermost frames, which hold the pool or one of its inner objects. */
  readonly runsIn: RegExp;
  /** Where a worker waits for a task. */
  readonly idlesIn: RegExp;
  /** Where a worker runs one of the server's own endless jobs, such as accepting connections. */
  readonly servesIn?: RegExp;
}

export interface ConnectionPoolReader extends Reader<ConnectionPool> {
  /** Where a thread asks for a connection. */
  readonly borrowsIn: RegExp;
  /** The classes of the wrappers that the application gets in place of a connection. */
  readonly handles: RegExp;
  /** The pooled connection behind such a wrapper. Undefined if it is closed, or belongs to another pool. */
  behind(handle: Checked, pool: Address): Address | undefined;
}

export type PoolReader = ExecutorReader | ConnectionPoolReader;
