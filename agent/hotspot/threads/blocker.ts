// Finds the object that a thread is waiting for: a monitor, a class that is being initialized, or what it is parked on.
// See HotSpot's services/threadService.cpp.

import type { Address } from '../../base/address.js';
import { type Blocker, CLASS_INITIALIZATION, callsOf, isFrame } from '../../java/threads.js';
import { resolver } from '../../typedb/vm.js';
import type { OopReader } from '../oops/oop-reader.js';
import type { FrameReader } from './frames/frame-reader.js';
import type { JavaThread } from './java-threads.js';
import { awaitedClass } from './layout.js';
import { ownsMonitor, queuedObject } from './monitors/monitors.js';
import type { ThreadInfo } from './thread-info.js';

/** Caches `mirrorLockedBy`, since thousands of threads can wait for one class. */
const knownLocks = resolver(() => new Map<Address, Address | undefined>());

/** A class's initialization lock is an empty int array in a field of its mirror. */
function mirrorLockedBy(objects: OopReader, lock: Address): Address | undefined {
  if (objects.classOf(lock).name !== '[I' || objects.lengthOf(lock) !== 0) return undefined;
  const { references, classes, vm } = objects;
  const isHeldBy = (mirror: Address): boolean =>
    objects.classOf(mirror).referenceOffsets.some((offset) => references.inHeap(mirror + offset) === lock);
  const known = knownLocks(vm);
  if (!known.has(lock))
    known.set(lock, classes.loaded.find((type) => !type.isArray && type.mirror !== 0 && isHeldBy(type.mirror))?.mirror);
  return known.get(lock);
}

function onMonitor(objects: OopReader, object: Address, isInWait: boolean, isBlocked: boolean): Blocker {
  const mirror = isInWait ? mirrorLockedBy(objects, object) : undefined;
  if (mirror) return { how: CLASS_INITIALIZATION, object: mirror };
  if (!isInWait) return { how: 'waiting to lock', object };
  return { how: isBlocked ? 'waiting to re-lock in wait()' : 'waiting on', object };
}

function monitorOfUnmounted(objects: OopReader, thread: ThreadInfo): Blocker | undefined {
  const object = thread.facts?.waitsIn === 'on object monitor' ? queuedObject(objects, thread.object) : 0;
  if (object === 0) return undefined;
  const isBlocked = thread.facts?.state === 'BLOCKED';
  const isInWait = !isBlocked || callsOf(thread).find(isFrame)?.method.name === 'wait0';
  return onMonitor(objects, object, isInWait, isBlocked);
}

function monitorOfMounted(objects: OopReader, { facts, stack }: ThreadInfo, platform: JavaThread): Blocker | undefined {
  const isBlocked = facts?.state === 'BLOCKED';
  const waiting = platform.monitorObject('waiting');
  if (waiting !== 0) return onMonitor(objects, waiting, true, isBlocked);
  const pending = platform.monitorObject('pending');
  const contended = pending || (isBlocked ? stack.find(isFrame)?.monitors[0] : 0);
  // A thread that has just got its monitor still counts as blocked for a moment.
  if (contended && (pending || !ownsMonitor(objects.vm, platform, facts?.id, contended)))
    return onMonitor(objects, contended, false, isBlocked);
  const type = platform.isBlocked && facts?.state === 'RUNNABLE' ? awaitedClass(objects, platform.address) : undefined;
  return type && { how: CLASS_INITIALIZATION, object: type.mirror };
}

export function blockerOf({ objects }: FrameReader, thread: ThreadInfo): Blocker | undefined {
  const { object, facts, platform } = thread;
  const monitor = platform ? monitorOfMounted(objects, thread, platform) : monitorOfUnmounted(objects, thread);
  if (monitor) return monitor;
  const blocker = facts?.waitsIn === 'parking' ? objects.reference(object, 'parkBlocker') : 0;
  return blocker === 0 ? undefined : { how: 'parking to wait for', object: blocker };
}
