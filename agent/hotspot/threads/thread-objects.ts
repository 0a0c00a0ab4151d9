import type { Address } from '../../base/address.js';
import { bounded, ImageError } from '../../base/errors.js';
import type { JavaClass } from '../classes/java-class.js';
import type { ObjectReader } from '../oops/object-reader.js';
import { fieldHolderOf, runningContinuation } from './layout.js';

export type ThreadState = 'NEW' | 'RUNNABLE' | 'BLOCKED' | 'WAITING' | 'TIMED_WAITING' | 'TERMINATED';

/** What a java.lang.Thread says about itself. */
export interface ThreadFacts {
  readonly name: string;
  readonly id: bigint;
  readonly isDaemon: boolean;
  readonly priority: number;
  readonly state: ThreadState;
  /** What it waits in, in jstack's words. */
  readonly waitsIn?: 'sleeping' | 'parking' | 'on object monitor';
}

type Status = Pick<ThreadFacts, 'state' | 'waitsIn'>;

/** JVMTI's thread state bits. */
const STATUS = {
  alive: 0x1,
  terminated: 0x2,
  timed: 0x20,
  sleeping: 0x40,
  waiting: 0x80,
  inWait: 0x100,
  parked: 0x200,
  blocked: 0x400,
} as const;
const VIRTUAL_PRIORITY = 5;

function platformStatus(bits: number): Status {
  if (!(bits & STATUS.alive)) return { state: bits & STATUS.terminated ? 'TERMINATED' : 'NEW' };
  if (bits & STATUS.blocked) return { state: 'BLOCKED', waitsIn: 'on object monitor' };
  if (!(bits & STATUS.waiting)) return { state: 'RUNNABLE' };
  const unlessSleeping = bits & STATUS.parked ? 'parking' : 'on object monitor';
  const waitsIn = bits & STATUS.sleeping ? 'sleeping' : unlessSleeping;
  return { state: bits & STATUS.timed ? 'TIMED_WAITING' : 'WAITING', waitsIn };
}

/** By the names of VirtualThread's constants, whose numbers change between releases. Any other is runnable. */
const VIRTUAL_STATES: Record<string, Status> = {
  NEW: { state: 'NEW' },
  TERMINATED: { state: 'TERMINATED' },
  PARKED: { state: 'WAITING', waitsIn: 'parking' },
  PINNED: { state: 'WAITING', waitsIn: 'parking' },
  TIMED_PARKED: { state: 'TIMED_WAITING', waitsIn: 'parking' },
  TIMED_PINNED: { state: 'TIMED_WAITING', waitsIn: 'parking' },
  BLOCKED: { state: 'BLOCKED', waitsIn: 'on object monitor' },
  WAIT: { state: 'WAITING', waitsIn: 'on object monitor' },
  TIMED_WAIT: { state: 'TIMED_WAITING', waitsIn: 'on object monitor' },
};
const SUSPENDED = 0x100;

const knownStates = new WeakMap<JavaClass, Map<number, Status>>();

function virtualStates(objects: ObjectReader, type: JavaClass): Map<number, Status> {
  const states =
    knownStates.get(type) ??
    new Map(
      type.fields
        .filter(({ name, isStatic }) => isStatic && Object.hasOwn(VIRTUAL_STATES, name))
        .map(({ name, offset }) => [objects.memory.i32(type.mirror + offset), VIRTUAL_STATES[name]]),
    );
  knownStates.set(type, states);
  return states;
}

function virtualStatus(objects: ObjectReader, thread: Address): Status {
  const state = Number(objects.primitive(thread, 'state')) & ~SUSPENDED;
  const status = virtualStates(objects, objects.classOf(thread)).get(state);
  if (status) return status;
  // One that blocks while it is pinned shows that only on its carrier.
  const carrier = objects.reference(thread, 'carrierThread');
  return carrier === 0
    ? { state: 'RUNNABLE' }
    : platformStatus(Number(objects.primitive(objects.reference(carrier, 'holder'), 'threadStatus')));
}

export const isVirtualThread = (objects: ObjectReader, thread: Address): boolean =>
  objects.classOf(thread).internalName === 'java/lang/VirtualThread';

export function threadName(objects: ObjectReader, thread: Address): string {
  const name = objects.reference(thread, 'name');
  return name === 0 ? '' : objects.string(name, Number.POSITIVE_INFINITY).text;
}

export function threadFacts(objects: ObjectReader, thread: Address): ThreadFacts {
  const name = threadName(objects, thread);
  const id = BigInt(objects.primitive(thread, 'tid'));
  if (isVirtualThread(objects, thread)) {
    const { state, waitsIn } = virtualStatus(objects, thread);
    return { name, id, isDaemon: true, priority: VIRTUAL_PRIORITY, state, waitsIn };
  }
  const holder = fieldHolderOf(objects, thread);
  const [daemon, priority, status] = ['daemon', 'priority', 'threadStatus'].map((field) =>
    Number(objects.primitive(holder, field)),
  );
  return { name, id, isDaemon: daemon !== 0, priority, ...platformStatus(status) };
}

/** A virtual thread's own continuation. The field of that name in Thread is for carriers. */
export function continuationOf(objects: ObjectReader, thread: Address): Address {
  const field = objects.classOf(thread).fields.find(({ name }) => name === 'cont');
  if (!field) throw new ImageError('unsupported', "this JDK's virtual threads have no known continuation");
  return objects.references.inHeap(thread + field.offset);
}

/**
 * The virtual thread whose continuation a carrier is running, or 0. The carrier may be the current thread all the same:
 * on 21 a virtual thread makes it so while it schedules a task.
 */
export function continuedThread(objects: ObjectReader, carrier: Address): Address {
  let continuation = runningContinuation(objects, carrier);
  for (let depth = 0; continuation !== 0; continuation = objects.reference(continuation, 'parent')) {
    bounded(++depth, 'entries in one chain');
    // Only the task of a virtual thread's continuation refers back to that thread.
    const task = objects.reference(continuation, 'target');
    for (const offset of objects.classOf(task).referenceOffsets) {
      const thread = objects.references.inHeap(task + offset);
      if (thread !== 0 && isVirtualThread(objects, thread) && continuationOf(objects, thread) === continuation)
        return thread;
    }
  }
  return 0;
}
