import { type Address, WORD } from '../../../base/address.js';
import type { ObjectReader } from '../../../hotspot/oops/object-reader.js';
import { type FrameReader, isFrame, type StackEntry } from '../../../hotspot/threads/frames/frame-reader.js';
import type { JavaThread } from '../../../hotspot/threads/java-threads.js';
import { awaitedClass } from '../../../hotspot/threads/layout.js';
import { ownsMonitor, queuedObject } from '../../../hotspot/threads/monitors/monitors.js';
import type { ThreadFacts } from '../../../hotspot/threads/thread-objects.js';

export const CLASS_INITIALIZATION = 'waiting on the Class initialization monitor for';

/** What a thread cannot go on without, in jstack's words. */
export interface Blocker {
  readonly how:
    | 'waiting to lock'
    | 'waiting on'
    | 'waiting to re-lock in wait()'
    | 'parking to wait for'
    | typeof CLASS_INITIALIZATION;
  readonly object: Address;
}

interface Waiter {
  readonly object: Address;
  readonly facts?: ThreadFacts;
  readonly platform?: JavaThread;
  readonly stack: readonly StackEntry[];
}

/** As many as a native method's compiled wrapper has. */
const WRAPPER_WORDS = 16;

/** The receiver of Object.wait in an unmounted virtual thread: the word of that frame that is one of the thread's monitors. */
function frozenReceiver(reader: FrameReader, stack: readonly StackEntry[]): Address {
  const top = stack.find(isFrame);
  if (top?.method.name !== 'wait0' || top.method.className !== 'java.lang.Object') return 0;
  const held = new Set(stack.filter(isFrame).flatMap(({ monitors }) => monitors));
  // A compiled frame starts with the return address and its caller's frame pointer, which can hold any object.
  for (let word = top.kind === 'interpreted' ? 1 : 3; word <= WRAPPER_WORDS; word++) {
    const object = reader.objectIn(top.machine, top.end - WORD * word);
    if (object !== 0 && held.has(object)) return object;
  }
  return 0;
}

/** A class's initialization lock is an empty int array in a field of its mirror. */
function mirrorLockedBy(objects: ObjectReader, lock: Address): Address | undefined {
  if (objects.classOf(lock).name !== '[I' || objects.lengthOf(lock) !== 0) return undefined;
  const { references } = objects;
  const isHeldBy = (mirror: Address): boolean =>
    objects.classOf(mirror).referenceOffsets.some((offset) => references.inHeap(mirror + offset) === lock);
  return objects.classes.loaded.find((type) => !type.isArray && type.mirror !== 0 && isHeldBy(type.mirror))?.mirror;
}

export function blockerOf(reader: FrameReader, { object, facts, platform, stack }: Waiter): Blocker | undefined {
  const { objects } = reader;
  const pending = platform?.monitorObject('pending');
  const waiting = platform ? platform.monitorObject('waiting') : frozenReceiver(reader, stack);
  const isBlocked = facts?.state === 'BLOCKED';
  // From 26 a virtual thread unmounts while it waits for a class, with no frame that shows for which.
  const isWaitingUnseen = !platform && waiting === 0 && facts?.waitsIn === 'on object monitor' && !isBlocked;
  const lock = isWaitingUnseen ? queuedObject(objects, object) : waiting;
  const mayWaitInVm = lock === 0 && platform?.isBlocked && facts?.state === 'RUNNABLE';
  const inVm = mayWaitInVm ? awaitedClass(objects, platform.address)?.mirror : undefined;
  const initializing = lock === 0 ? inVm : mirrorLockedBy(objects, lock);
  if (initializing) return { how: CLASS_INITIALIZATION, object: initializing };
  if (waiting !== 0) return { how: isBlocked ? 'waiting to re-lock in wait()' : 'waiting on', object: waiting };
  const contended = pending || (isBlocked ? stack.find(isFrame)?.monitors[0] : 0);
  // A thread that has just got its monitor still counts as blocked for a moment.
  const hasEntered = contended && !pending && platform && ownsMonitor(reader.vm, platform, facts?.id, contended);
  if (contended && !hasEntered) return { how: 'waiting to lock', object: contended };
  const blocker = facts?.waitsIn === 'parking' ? objects.reference(object, 'parkBlocker') : 0;
  return blocker === 0 ? undefined : { how: 'parking to wait for', object: blocker };
}
