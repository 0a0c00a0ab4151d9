// Finds which thread has each of a pool's lent connections. No pool records that, so it is the thread whose frames or ThreadLocals
// lead to the connection in the fewest steps.

import type { Address } from '../../base/address.js';
import type { JavaClass } from '../../java/classes.js';
import { Checked, UnknownVersion } from '../../java/concurrent/checked.js';
import type { Loan } from '../../java/concurrent/pool.js';
import { threadLocalsIn } from '../../java/concurrent/thread-local-map.js';
import { Instance } from '../../java/instance.js';
import { poolReaderOf } from '../../java/libraries/pool-readers.js';
import { isFrame, type StackFrame, type ThreadSnapshot } from '../../java/threads.js';
import { isAt } from './frames.js';
import { type ConnectionUse, isIdleWorker } from './pool-use.js';
import { type Stacks, searchNear } from './stacks.js';

/** Hibernate has its connection 4 steps from a session, and Spring 4 from the value of a ThreadLocal. */
const NEAR = { steps: 7, objects: 1500 } as const;
/** A driver's own frames hold its connection, or an object that has it. */
const STEPS_IN_DRIVER = 2;
/** Of the threads that share one stack, only this many are searched. */
const MOST_ALIKE = 1000;

export interface Borrowers<T> {
  /** By the address of the connection. */
  readonly threads: ReadonlyMap<Address, T>;
  /** False if some threads were not searched, so that a connection which none is known to have may still be with one. */
  readonly isComplete: boolean;
  /** Why a handle that the search met could not be read. */
  readonly unknownHandles?: string;
}

/** The connection behind an object, if that is an open handle of this pool. Throws UnknownVersion. */
export const connectionBehind = ({ reader, address }: ConnectionUse<unknown>, handle: Instance): Address | undefined =>
  reader.behind(new Checked(handle), address);

class Search<T extends ThreadSnapshot> {
  /** For each connection, the nearest thread. That is undefined if two are equally near, since they then only share its owner. */
  readonly nearest = new Map<Address, { thread: T | undefined; steps: number }>();
  unknownHandles: string | undefined;
  private readonly byEntry: ReadonlyMap<Address, Loan>;
  private readonly lent: ReadonlySet<Address> | undefined;
  private readonly isHandle = new Map<JavaClass, boolean>();

  constructor(
    private readonly stacks: Stacks<T>,
    private readonly use: ConnectionUse<T>,
  ) {
    this.byEntry = new Map(use.loans?.map((loan) => [loan.entry, loan]));
    this.lent = use.loans && new Set(use.loans.map(({ connection }) => connection));
  }

  from(thread: T, frames: readonly StackFrame[]): void {
    const { objects } = this.stacks;
    const inFrames = new Set(frames.flatMap((frame) => this.stacks.referencesIn(thread, frame)));
    const locals = thread.object === 0 ? [] : threadLocalsIn(new Instance(objects, thread.object)).values();
    searchNear(objects, [...inFrames, ...locals], NEAR, (object, type, steps) => {
      const loan = this.byEntry.get(object);
      // HikariCP keeps the entries that a thread once had in a ThreadLocal, so an entry counts only in a frame.
      if (loan && inFrames.has(object)) this.note(loan.connection, thread, steps);
      if (loan || poolReaderOf(type)) return false;
      if (this.lent?.has(object)) {
        if (!this.use.hasHandles || steps <= STEPS_IN_DRIVER) this.note(object, thread, steps);
        return false;
      }
      if (!this.isHandle.has(type)) this.isHandle.set(type, type.isKindOf(this.use.reader.handles));
      if (!this.isHandle.get(type)) return true;
      const connection = this.behind(new Instance(objects, object));
      if (connection && (this.lent?.has(connection) ?? true)) this.note(connection, thread, steps);
      return false;
    });
  }

  private behind(handle: Instance): Address | undefined {
    try {
      return connectionBehind(this.use, handle);
    } catch (error) {
      if (!(error instanceof UnknownVersion)) throw error;
      // The search then still finds the connections that are in a driver's frames.
      this.unknownHandles = error.message;
      return undefined;
    }
  }

  private note(connection: Address, thread: T, steps: number): void {
    const best = this.nearest.get(connection);
    if (!best || steps < best.steps) this.nearest.set(connection, { thread, steps });
    else if (steps === best.steps && best.thread !== thread) best.thread = undefined;
  }
}

export function borrowersOf<T extends ThreadSnapshot>(stacks: Stacks<T>, use: ConnectionUse<T>): Borrowers<T> {
  const search = new Search(stacks, use);
  const waiters = new Set(use.waiters);
  const alike = new Map<ThreadSnapshot, number>();
  let isComplete = true;
  for (const thread of use.lent === 0 ? [] : stacks.threads) {
    const count = (alike.get(thread.model ?? thread) ?? 0) + 1;
    alike.set(thread.model ?? thread, count);
    // So many waiters with one stack cannot each have a connection as well.
    if (count > MOST_ALIKE && !waiters.has(thread)) isComplete = false;
    // A connection that an idle worker still has in a ThreadLocal is leaked.
    if (count > MOST_ALIKE || isIdleWorker(thread)) continue;
    const frames = thread.stack.filter(isFrame);
    // The pool's own frames of a waiter may still hold the entries that it has looked at.
    const first = waiters.has(thread) ? frames.findLastIndex((frame) => isAt(frame, use.reader.borrowsIn)) + 1 : 0;
    stacks.task.attempt(`the connections of "${thread.name}"`, () => search.from(thread, frames.slice(first)));
  }
  const threads = [...search.nearest].flatMap(([connection, { thread }]) =>
    thread ? [[connection, thread] as const] : [],
  );
  return { threads: new Map(threads), isComplete, unknownHandles: search.unknownHandles };
}
