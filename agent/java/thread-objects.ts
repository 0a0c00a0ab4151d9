// Reads a java.lang.Thread object.

import type { Address } from '../base/address.js';
import { orRedacted } from '../base/redaction.js';
import type { JavaClass } from './classes.js';
import type { ObjectReader } from './object-reader.js';
import type { ThreadFacts } from './threads.js';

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
        .map(({ name, offset }) => [Number(objects.primitiveIn(type.mirror, offset, 'I')), VIRTUAL_STATES[name]]),
    );
  knownStates.set(type, states);
  return states;
}

function virtualStatus(objects: ObjectReader, thread: Address): Status {
  const state = Number(objects.primitive(thread, 'state')) & ~SUSPENDED;
  const status = virtualStates(objects, objects.classOf(thread)).get(state);
  if (status) return status;
  // A virtual thread that blocks while it is pinned shows that only in its carrier's status.
  const carrier = objects.reference(thread, 'carrierThread');
  return carrier === 0
    ? { state: 'RUNNABLE' }
    : platformStatus(Number(objects.primitive(objects.reference(carrier, 'holder'), 'threadStatus')));
}

export const isVirtualThread = (objects: ObjectReader, thread: Address): boolean =>
  objects.classOf(thread).internalName === 'java/lang/VirtualThread';

export function threadName(objects: ObjectReader, thread: Address): string {
  const name = objects.reference(thread, 'name');
  return name === 0 ? '' : orRedacted(() => objects.string(name, Number.POSITIVE_INFINITY).text);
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

export const isFieldOfThread = (objects: ObjectReader, thread: Address, name: string): boolean =>
  objects.classOf(thread).field(name)?.owner.internalName === 'java/lang/Thread';

/** The object with a platform thread's status, priority and daemon flag. JEP 425 moved them to a Thread.FieldHolder. */
const fieldHolderOf = (objects: ObjectReader, thread: Address): Address =>
  isFieldOfThread(objects, thread, 'holder') ? objects.reference(thread, 'holder') : thread;
