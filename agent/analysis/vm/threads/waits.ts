import type { Address } from '../../../base/address.js';
import { probe } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import type { ObjectReader } from '../../../hotspot/oops/object-reader.js';
import { isFrame } from '../../../hotspot/threads/frames/frame-reader.js';
import { firstFrameOf, isMachine, machineRun } from '../../../hotspot/threads/frames/machine-frames.js';
import { hasExited, nativeThreads } from '../../../hotspot/threads/java-threads.js';
import { threadFacts } from '../../../hotspot/threads/thread-objects.js';
import { mutexWaitOf } from '../../../process/libc.js';
import { RegisterState } from '../../../process/registers.js';
import { CLASS_INITIALIZATION } from './blocker.js';
import {
  exclusiveOwner,
  isReadWriteLock,
  queueOf,
  readersOf,
  syncOfCondition,
  terminationOf,
  wantsReadLock,
} from './lock-holders.js';
import { MonitorOwners } from './monitor-owners.js';
import { callsOf, type ThreadInfo } from './thread-info.js';

/** What a thread waits for, where that has a holder. */
export interface Wait {
  readonly kind: 'monitor' | 'lock' | 'write lock' | 'read lock' | 'class initialization' | 'join' | 'mutex';
  /** A Java object, or a pthread mutex. */
  readonly address: Address;
  /** It cannot go on until each of these does. */
  readonly holders: readonly ThreadInfo[];
  /** The name of a holder that ended without releasing it. */
  readonly endedHolder?: string;
  /** It gives up by itself, and so is in no deadlock. */
  readonly isTimed?: boolean;
}

const isIn = (thread: ThreadInfo, className: string, prefix: string): boolean =>
  callsOf(thread).some(
    (entry) => isFrame(entry) && entry.method.className === className && entry.method.name.startsWith(prefix),
  );

/** How near the top of a stack pthread_mutex_lock is. */
const MUTEX_FRAMES = 4;

class WaitFinder {
  private lazyByObject?: Map<Address, ThreadInfo>;
  private readonly byNativeId: Map<number | undefined, ThreadInfo>;
  private readonly monitors: MonitorOwners;
  private readonly readers = new Map<Address, Address[]>();
  /** By synchronizer and thread object: the writers that are queued before that thread. */
  private readonly queues = new Map<Address, Map<Address, readonly ThreadInfo[]>>();
  private byTermination?: Map<Address, ThreadInfo>;

  constructor(
    private readonly objects: ObjectReader,
    private readonly threads: readonly ThreadInfo[],
    task: Task,
  ) {
    // A mounted virtual thread stands for its carrier.
    const running = threads.filter(({ carries, platform, nativeId }) => !carries && (platform ?? nativeId));
    this.byNativeId = new Map(
      running.map((thread) => [task.attempt("a thread's id", () => thread.platform?.tid) ?? thread.nativeId, thread]),
    );
    this.monitors = new MonitorOwners(objects, threads, task);
  }

  private get byObject(): ReadonlyMap<Address, ThreadInfo> {
    this.lazyByObject ??= new Map(this.threads.map((thread) => [thread.object, thread]));
    return this.lazyByObject;
  }

  waitOf(thread: ThreadInfo): Wait | undefined {
    if (!thread.awaited) return thread.carries ? undefined : this.forMutex(thread);
    const { how, object: address } = thread.awaited;
    if (how === 'parking to wait for') return this.forSynchronizer(thread, address);
    if (how === CLASS_INITIALIZATION) return this.forClass(address);
    if (how === 'waiting on') {
      const joined = isIn(thread, 'java.lang.Thread', 'join') ? this.byObject.get(address) : undefined;
      return joined && this.join(thread, joined);
    }
    const owner = this.monitors.ownerOf(address, thread);
    return owner && owner !== thread ? this.heldBy('monitor', address, [owner]) : undefined;
  }

  private heldBy(kind: Wait['kind'], address: Address, holders: readonly ThreadInfo[]): Wait {
    const ended = holders.find(({ platform }) => platform && hasExited(this.objects.vm, platform.tid));
    return { kind, address, holders, endedHolder: ended?.name };
  }

  private heldByObjects(kind: Wait['kind'], address: Address, owners: readonly Address[]): Wait | undefined {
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

  private join(thread: ThreadInfo, joined: ThreadInfo): Wait {
    return { ...this.heldBy('join', joined.object, [joined]), isTimed: thread.facts?.state === 'TIMED_WAITING' };
  }

  /** Undefined if the thread is not in the queue. */
  private writersBefore({ object }: ThreadInfo, sync: Address): readonly ThreadInfo[] | undefined {
    if (this.queues.has(sync)) return this.queues.get(sync)?.get(object);
    const queue = new Map<Address, readonly ThreadInfo[]>();
    const hasWriters = isReadWriteLock(this.objects, sync);
    let writers: readonly ThreadInfo[] = [];
    for (const queued of queueOf(this.objects, sync)) {
      queue.set(queued, writers);
      const thread = this.byObject.get(queued);
      if (hasWriters && thread && !wantsReadLock(thread)) writers = [...writers, thread];
    }
    this.queues.set(sync, queue);
    return queue.get(object);
  }

  private forSynchronizer(thread: ThreadInfo, blocker: Address): Wait | undefined {
    const { objects, threads } = this;
    // A thread that has been signalled waits for the lock again, though its blocker is still the condition.
    const ofCondition = syncOfCondition(objects, blocker);
    if (ofCondition !== 0 && !this.writersBefore(thread, ofCondition)) return undefined;
    const sync = ofCondition || blocker;
    const owner = exclusiveOwner(objects, sync);
    if (owner !== 0) return this.heldByObjects('lock', sync, [owner]);
    if (isReadWriteLock(objects, sync)) return this.forReaders(thread, sync);
    if (!isIn(thread, 'java.lang.VirtualThread', 'join')) return undefined;
    this.byTermination ??= new Map(
      threads.filter(({ isVirtual }) => isVirtual).map((each) => [terminationOf(objects, each.object), each]),
    );
    const joined = this.byTermination.get(sync);
    return joined && this.join(thread, joined);
  }

  private forReaders(thread: ThreadInfo, sync: Address): Wait | undefined {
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

  private forClass(mirror: Address): Wait | undefined {
    const { vm } = this.objects;
    const type = this.objects.mirrored(mirror);
    const initializer = type && vm.object('InstanceKlass', type.address).pointer('_init_thread');
    const holder = this.threads.find(
      ({ platform, carries }) => platform && platform.address === initializer && !carries,
    );
    return holder && this.heldBy('class initialization', mirror, [holder]);
  }

  private forMutex(thread: ThreadInfo): Wait | undefined {
    const { vm } = this.objects;
    const tid = thread.platform?.tid ?? thread.nativeId;
    if (tid === undefined) return undefined;
    const registers = new RegisterState(vm.image.core.cpu, nativeThreads(vm).get(tid)?.registers);
    const wait = probe(() => mutexWaitOf(vm.image, registers));
    if (!wait) return undefined;
    const { entries } = machineRun(vm, () => firstFrameOf(registers), true);
    const isLocking = entries
      .slice(0, MUTEX_FRAMES)
      .some((entry) => isMachine(entry) && /pthread_mutex_\w*lock/.test(entry.place.function ?? ''));
    const holder = this.byNativeId.get(wait.owner);
    // In a stripped C library the function need not have a name.
    if (!isLocking && (!holder || wait.mayBeCondition)) return undefined;
    if (holder) return { ...this.heldBy('mutex', wait.mutex, [holder]), isTimed: wait.isTimed };
    return hasExited(vm, wait.owner)
      ? { kind: 'mutex', address: wait.mutex, holders: [], endedHolder: `native thread ${wait.owner}` }
      : undefined;
  }
}

/** Who waits for whom. The task is told of holders that cannot be read. */
export function waitsOf(objects: ObjectReader, threads: readonly ThreadInfo[], task: Task): Map<ThreadInfo, Wait> {
  const finder = new WaitFinder(objects, threads, task);
  const waits = new Map<ThreadInfo, Wait>();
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
