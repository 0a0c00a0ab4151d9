// The threads of an image together with its heap: what the analyses of pools and waits are given, and the searches that they share.

import type { Address } from '../../base/address.js';
import type { Task } from '../../base/task.js';
import type { JavaClass } from '../../java/classes.js';
import { isHub } from '../../java/hubs.js';
import { Instance } from '../../java/instance.js';
import type { ObjectReader } from '../../java/object-reader.js';
import { callsOf, type StackFrame, type ThreadSnapshot } from '../../java/threads.js';

export interface Stacks<T extends ThreadSnapshot> {
  readonly objects: ObjectReader;
  readonly threads: readonly T[];
  readonly task: Task;
  /** The objects in the variables and operands of one of a thread's own frames. */
  referencesIn(thread: T, frame: StackFrame): readonly Address[];
  /** The methods that a frame's method calls, such as `java.util.Queue.poll`. Undefined in a heap dump, which has no code. */
  callsIn(frame: StackFrame): readonly string[] | undefined;
}

/** The objects that some frames of a thread hold, in the order of the frames. */
export const objectsIn = <T extends ThreadSnapshot>(
  stacks: Stacks<T>,
  thread: T,
  frames: readonly StackFrame[],
): Instance[] =>
  [...new Set(frames.flatMap((frame) => stacks.referencesIn(thread, frame)))]
    .filter((address) => stacks.objects.tryClassOf(address))
    .map((address) => new Instance(stacks.objects, address));

/** Makes a test of a stack's methods run once for all the unmounted virtual threads that share that stack. */
export function byStack<T extends ThreadSnapshot, Result>(examine: (thread: T) => Result): (thread: T) => Result {
  const known = new Map<ThreadSnapshot, Result>();
  return (thread) => {
    if (!thread.model) return examine(thread);
    if (!known.has(thread.model)) known.set(thread.model, examine(thread));
    return known.get(thread.model) as Result;
  };
}

export const hasGaps = (thread: ThreadSnapshot): boolean => callsOf(thread).some((entry) => 'gap' in entry);

const MOST_ELEMENTS = 64;

function* fieldsOf(objects: ObjectReader, object: Address, type: JavaClass): Generator<Address> {
  if (isHub(type) || type.kind === 'primitiveArray' || type.kind === 'stackChunk') return;
  if (type.kind !== 'objectArray') {
    for (const offset of type.referenceOffsets) yield objects.referenceIn(object, offset);
    return;
  }
  for (let index = Math.min(MOST_ELEMENTS, objects.lengthOf(object)); index-- > 0; )
    yield objects.element(object, index);
}

/**
 * A breadth-first search from some objects, up to a number of steps and of objects. `visit` returns false for an object that the
 * search is not to go through.
 */
export function searchNear(
  objects: ObjectReader,
  starts: Iterable<Address>,
  limits: { readonly steps: number; readonly objects: number },
  visit: (object: Address, type: JavaClass, steps: number) => boolean,
): void {
  // A Map is iterated in the order of insertion, also into what is added meanwhile, so it is the queue.
  const found = new Map(Array.from(starts, (start) => [start, 0]));
  for (const [object, steps] of found) {
    const type = object === 0 ? undefined : objects.tryClassOf(object);
    if (!type || !visit(object, type, steps) || steps === limits.steps || found.size >= limits.objects) continue;
    for (const target of fieldsOf(objects, object, type)) if (!found.has(target)) found.set(target, steps + 1);
  }
}
