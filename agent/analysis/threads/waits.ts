// Works out which thread each thread waits for, from the fields of the locks and from what the VM knows.

import type { Address } from '../../base/address.js';
import type { Task } from '../../base/task.js';
import {
  exclusiveOwner,
  isReadWriteLock,
  queueOf,
  readersOf,
  syncOfCondition,
  terminationOf,
  wantsReadLock,
} from '../../java/concurrent/locks.js';
import type { ObjectReader } from '../../java/object-reader.js';
import { threadFacts } from '../../java/thread-objects.js';
import { CLASS_INITIALIZATION, type ThreadSnapshot, type VmLocks, type Wait } from '../../java/threads.js';
import { hasFrame } from './frames.js';

class WaitFinder<T extends ThreadSnapshot> {
  private lazyByObject?: Map<Address, T>;
  private readonly readers = new Map<Address, Address[]>();
  /** By synchronizer and thread object: the writers that are queued before that thread. */
  private readonly queues = new Map<Address, Map<Address, readonly T[]>>();
  private byTermination?: Map<Address, T>;

  constructor(
    private readonly objects: ObjectReader,
    private readonly threads: readonly T[],
    private readonly vmLocks: VmLocks<T>,
  ) {}

  private get byObject(): ReadonlyMap<Address, T> {
    this.lazyByObject ??= new Map(this.threads.map((thread) => [thread.object, thread]));
    return this.lazyByObject;
  }

  waitOf(thread: T): Wait<T> | undefined {
    if (!thread.awaited) return thread.carries ? undefined : this.vmLocks.nativeWaitOf(thread);
    const { how, object: address } = thread.awaited;
    if (how === 'parking to wait for') return this.forSynchronizer(thread, address);
    if (how === CLASS_INITIALIZATION) {
      const initializer = this.vmLocks.initializerOf(address);
      return initializer && this.heldBy('class initialization', address, [initializer]);
    }
    if (how === 'waiting on') {
      const joined = hasFrame(thread, /^java\.lang\.Thread\.join/) ? this.byObject.get(address) : undefined;
      return joined && this.join(thread, joined);
    }
    const owner = this.vmLocks.monitorOwner(address, thread);
    return owner && owner !== thread ? this.heldBy('monitor', address, [owner]) : undefined;
  }

  private heldBy(kind: Wait['kind'], address: Address, holders: readonly T[]): Wait<T> {
    const ended = holders.find((holder) => this.vmLocks.hasExited(holder));
    return { kind, address, holders, endedHolder: ended?.name };
  }

  private heldByObjects(kind: Wait['kind'], address: Address, owners: readonly Address[]): Wait<T> | undefined {
    if (owners.length === 0) return undefined;
    const { objects, byObject } = this;
    const wait = this.heldBy(
      kind,
      address,
      owners.flatMap((owner) => byObject.get(owner) ?? []),
    );
    const ended = owners.map((owner) => threadFacts(objects, owner)).find(({ state }) => state === 'TERMINATED');
    return ended ? { ...wait, endedHolder: ended.name } : wait;
  }

  private join(thread: T, joined: T): Wait<T> {
    return { ...this.heldBy('join', joined.object, [joined]), isTimed: thread.facts?.state === 'TIMED_WAITING' };
  }

  /** Undefined if the thread is not in the queue. */
  private writersBefore({ object }: T, sync: Address): readonly T[] | undefined {
    if (this.queues.has(sync)) return this.queues.get(sync)?.get(object);
    const queue = new Map<Address, readonly T[]>();
    const hasWriters = isReadWriteLock(this.objects, sync);
    let writers: readonly T[] = [];
    for (const queued of queueOf(this.objects, sync)) {
      queue.set(queued, writers);
      const thread = this.byObject.get(queued);
      if (hasWriters && thread && !wantsReadLock(thread)) writers = [...writers, thread];
    }
    this.queues.set(sync, queue);
    return queue.get(object);
  }

  private forSynchronizer(thread: T, blocker: Address): Wait<T> | undefined {
    const { objects, threads } = this;
    // A thread that has been signalled waits for the lock again, though its blocker is still the condition.
    const ofCondition = syncOfCondition(objects, blocker);
    if (ofCondition !== 0 && !this.writersBefore(thread, ofCondition)) return undefined;
    const sync = ofCondition || blocker;
    const owner = exclusiveOwner(objects, sync);
    if (owner !== 0) return this.heldByObjects('lock', sync, [owner]);
    if (isReadWriteLock(objects, sync)) return this.forReaders(thread, sync);
    if (!hasFrame(thread, /^java\.lang\.VirtualThread\.join/)) return undefined;
    this.byTermination ??= new Map(
      threads.filter(({ isVirtual }) => isVirtual).map((each) => [terminationOf(objects, each.object), each]),
    );
    const joined = this.byTermination.get(sync);
    return joined && this.join(thread, joined);
  }

  private forReaders(thread: T, sync: Address): Wait<T> | undefined {
    const { objects, threads, readers } = this;
    const holding = readers.get(sync) ?? readersOf(objects, sync, threads);
    readers.set(sync, holding);
    const isTimed = thread.facts?.state === 'TIMED_WAITING';
    if (!wantsReadLock(thread)) {
      const wait = this.heldByObjects('write lock', sync, holding);
      return wait && { ...wait, isTimed };
    }
    const holders = this.writersBefore(thread, sync) ?? [];
    return holders.length > 0 && holding.length > 0
      ? { kind: 'read lock', address: sync, holders, isTimed }
      : undefined;
  }
}

/** Who waits for whom. The task is told of holders that cannot be read. */
export function findWaits<T extends ThreadSnapshot>(
  objects: ObjectReader,
  threads: readonly T[],
  vmLocks: VmLocks<T>,
  task: Task,
): Map<T, Wait<T>> {
  const finder = new WaitFinder(objects, threads, vmLocks);
  const waits = new Map<T, Wait<T>>();
  for (const thread of threads) {
    try {
      const wait = finder.waitOf(thread);
      if (wait) waits.set(thread, wait);
    } catch (error) {
      task.recover(`the lock that "${thread.name}" waits for`, error);
    }
  }
  return waits;
}
