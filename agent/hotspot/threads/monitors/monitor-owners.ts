// Finds which thread owns an object's monitor. See HotSpot's runtime/objectMonitor.hpp and runtime/lockStack.hpp.

import { type Address, contains } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import { isFrame } from '../../../java/threads.js';
import type { OopReader } from '../../oops/oop-reader.js';
import { continuationOf } from '../continuations.js';
import { FrameReader } from '../frames/frame-reader.js';
import { frozenLockStack } from '../frames/stack-chunks.js';
import type { ThreadInfo } from '../thread-info.js';
import { lockStackSlots, monitorOwner } from './layout.js';
import { monitorsByObject } from './monitors.js';

export const lockedInFrames = ({ stack }: ThreadInfo): Address[] =>
  stack.filter(isFrame).flatMap(({ monitors }) => monitors);

/**
 * Finds who owns the monitor that a thread waits for. The monitor itself is asked first. Threads' frames are the last
 * resort, since they do not show a monitor that was entered through JNI.
 */
export class MonitorOwners {
  private readonly platformThreads: readonly ThreadInfo[];
  private readonly known = new Map<Address, ThreadInfo | undefined>();
  private byId?: Map<bigint | undefined, ThreadInfo>;
  private byFrames?: Map<Address, ThreadInfo>;

  constructor(
    private readonly objects: OopReader,
    private readonly threads: readonly ThreadInfo[],
    private readonly task: Task,
  ) {
    this.platformThreads = threads.filter(({ isVirtual }) => !isVirtual);
  }

  ownerOf(object: Address, waiter: ThreadInfo): ThreadInfo | undefined {
    if (!this.known.has(object)) {
      const owner = this.task.attempt(`the monitor that "${waiter.name}" waits for`, () => this.find(object, waiter));
      this.known.set(object, owner);
    }
    return this.known.get(object);
  }

  private find(object: Address, { platform }: ThreadInfo): ThreadInfo | undefined {
    const { vm } = this.objects;
    const kind = (['pending', 'waiting'] as const).find((each) => platform?.monitorObject(each) === object);
    const monitor = kind ? platform?.monitor(kind) : monitorsByObject(vm).get(object);
    const owner = monitor === undefined ? ({ kind: 'anonymous' } as const) : monitorOwner(vm, monitor);
    if (owner.kind === 'none') return undefined;
    if (owner.kind === 'id') {
      this.byId ??= new Map(this.threads.map((thread) => [thread.facts?.id, thread]));
      return this.byId.get(owner.id);
    }
    const carrier = this.platformThreads.find(
      (thread) =>
        thread.platform &&
        (owner.kind === 'address'
          ? thread.platform.address === owner.address || contains(thread.platform.stack, owner.address)
          : lockStackSlots(vm, thread.platform.fields).some((slot) => thread.platform?.rootIn(slot) === object)),
    );
    if (!carrier) return this.ownerByFrames(object);
    // The VM makes no difference here between a virtual thread and its carrier.
    return carrier.carries && !lockedInFrames(carrier).includes(object) ? carrier.carries : carrier;
  }

  private ownerByFrames(object: Address): ThreadInfo | undefined {
    if (this.byFrames) return this.byFrames.get(object);
    this.byFrames = new Map();
    for (const thread of this.threads) for (const held of this.heldBy(thread)) this.byFrames.set(held, thread);
    return this.byFrames.get(object);
  }

  private heldBy(thread: ThreadInfo): Address[] {
    const { objects } = this;
    if (thread.model) return frozenLockStack(FrameReader.of(objects), continuationOf(objects, thread.object));
    const hasReleased = thread.facts?.waitsIn === 'on object monitor' && thread.awaited?.how !== 'waiting to lock';
    // Where it is not known which monitor a waiter has released, none of them is taken to be its own.
    return lockedInFrames(thread).filter(
      (monitor) => !hasReleased || (thread.awaited && monitor !== thread.awaited.object),
    );
  }
}
