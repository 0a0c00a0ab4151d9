// The waits that only the VM knows of, such as for a monitor or for a class's initialization.

import type { Address } from '../../base/address.js';
import { probe } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import type { VmLocks, Wait } from '../../java/threads.js';
import { mutexWaitOf } from '../../process/libc.js';
import { RegisterState } from '../../process/registers.js';
import type { OopReader } from '../oops/oop-reader.js';
import { firstFrameOf, isMachine, machineRun } from './frames/machine-frames.js';
import { hasExited, nativeThreads } from './java-threads.js';
import { MonitorOwners } from './monitors/monitor-owners.js';
import type { ThreadInfo } from './thread-info.js';

/** How near the top of a stack pthread_mutex_lock is, while it waits. */
const MUTEX_FRAMES = 4;

/** Finds the holders of monitors, of classes that are being initialized, and of pthread mutexes. */
export class HotSpotLocks implements VmLocks<ThreadInfo> {
  private readonly byNativeId: Map<number | undefined, ThreadInfo>;
  private readonly monitors: MonitorOwners;

  constructor(
    private readonly objects: OopReader,
    private readonly threads: readonly ThreadInfo[],
    task: Task,
  ) {
    // What a carrier's native thread holds is shown as held by the virtual thread that is mounted on it.
    const running = threads.filter(({ carries, platform, nativeId }) => !carries && (platform ?? nativeId));
    this.byNativeId = new Map(
      running.map((thread) => [task.attempt("a thread's id", () => thread.platform?.tid) ?? thread.nativeId, thread]),
    );
    this.monitors = new MonitorOwners(objects, threads, task);
  }

  monitorOwner(object: Address, waiter: ThreadInfo): ThreadInfo | undefined {
    return this.monitors.ownerOf(object, waiter);
  }

  initializerOf(mirror: Address): ThreadInfo | undefined {
    const type = this.objects.mirrored(mirror);
    const initializer = type && this.objects.vm.object('InstanceKlass', type.address).pointer('_init_thread');
    return this.threads.find(({ platform, carries }) => platform && platform.address === initializer && !carries);
  }

  hasExited({ platform }: ThreadInfo): boolean {
    return platform !== undefined && hasExited(this.objects.vm, platform.tid);
  }

  nativeWaitOf(thread: ThreadInfo): Wait<ThreadInfo> | undefined {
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
    if (holder) {
      const endedHolder = this.hasExited(holder) ? holder.name : undefined;
      return { kind: 'mutex', address: wait.mutex, holders: [holder], endedHolder, isTimed: wait.isTimed };
    }
    return hasExited(vm, wait.owner)
      ? { kind: 'mutex', address: wait.mutex, holders: [], endedHolder: `native thread ${wait.owner}` }
      : undefined;
  }
}
