// Infers who must act on a latch, a semaphore, a queue or a condition, none of which records that. It is a thread that is near the
// object, and in a method that makes the call which would end the wait.

import type { Address } from '../../base/address.js';
import { isJdkName, type JavaClass } from '../../java/classes.js';
import { callsOf, type HandOff, isFrame, type StackFrame, type ThreadSnapshot } from '../../java/threads.js';
import { isIdleWorker } from './pool-use.js';
import { byStack, type Stacks, searchNear } from './stacks.js';

/** The calls that end each kind of wait. */
const ENDED_BY: Readonly<Record<HandOff, RegExp>> = {
  future: /Future\w*\.complete(Exceptionally)?$/,
  latch: /\.(countDown|arrive\w*)$|Barrier\.await$/,
  semaphore: /Semaphore\.release$/,
  'full queue': /(Queue|Deque)\.(take|poll|drainTo|remove)\w*$/,
  'empty queue': /(Queue|Deque)\.(put|offer|add|transfer)\w*$/,
  condition: /\.(signal|notify)(All)?$/,
};
/** From a frame to its receiver's field, and on to the synchronizer inside that. */
export const NEAR_OBJECT = { steps: 3, objects: 400 } as const;
const MOST_THREADS = 2000;

export class Actors<T extends ThreadSnapshot> {
  /** By kind, and then by object: the threads that may act on it. */
  private readonly indexes = new Map<HandOff, Map<Address, T[]>>();
  private lazyClasses?: ReadonlyMap<string, JavaClass>;

  constructor(private readonly stacks: Stacks<T>) {}

  /** `isWaiter` says which threads wait for that object themselves. */
  of(kind: HandOff, object: Address, isWaiter: (thread: T) => boolean): T[] {
    const index = this.indexes.get(kind) ?? this.indexFor(kind);
    this.indexes.set(kind, index);
    const near = (index.get(object) ?? []).filter((thread) => !isWaiter(thread));
    // Without code, being near the object says something only if one thread is, and that one is not merely asleep.
    const hasCode = (thread: T): boolean =>
      callsOf(thread).some((entry) => isFrame(entry) && this.stacks.callsIn(entry));
    return near.every(hasCode) || (near.length === 1 && near[0].facts?.waitsIn !== 'sleeping') ? near : [];
  }

  private indexFor(kind: HandOff): Map<Address, T[]> {
    const { stacks } = this;
    const mayAct = (frame: StackFrame): boolean =>
      !isJdkName(frame.method.className) && (stacks.callsIn(frame)?.some((call) => ENDED_BY[kind].test(call)) ?? true);
    const isCandidate = byStack((thread: T) => callsOf(thread).filter(isFrame).some(mayAct) && !isIdleWorker(thread));
    const index = new Map<Address, T[]>();
    for (const thread of stacks.threads.filter(isCandidate).slice(0, MOST_THREADS))
      stacks.task.attempt(`the objects of "${thread.name}"`, () => {
        const frames = thread.stack.filter(isFrame).filter(mayAct);
        const starts = frames.flatMap((frame) => [...stacks.referencesIn(thread, frame), ...this.staticsOf(frame)]);
        searchNear(stacks.objects, starts, NEAR_OBJECT, (object) => {
          if (!index.get(object)?.push(thread)) index.set(object, [thread]);
          return true;
        });
      });
    return index;
  }

  /** The objects in the static fields of a frame's class, and of the class that it is nested in. */
  private staticsOf({ method: { className } }: StackFrame): Address[] {
    const { objects } = this.stacks;
    this.lazyClasses ??= new Map(objects.classes.loaded.map((type) => [type.name, type]));
    return [...new Set([className, className.replace(/\$.*/, '')])]
      .flatMap((name) => this.lazyClasses?.get(name) ?? [])
      .flatMap(({ fields, mirror }) =>
        fields.flatMap(({ isStatic, signature, offset }) =>
          isStatic && signature.startsWith('L') ? objects.referenceIn(mirror, offset) : [],
        ),
      );
  }
}
