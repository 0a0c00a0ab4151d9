// Recognises a pool that coldspot has no reader for, by the names of its methods, and looks for the threads that have its objects.

import type { Address } from '../../base/address.js';
import { isJdkName } from '../../java/classes.js';
import { Instance } from '../../java/instance.js';
import { callsOf, isFrame, type StackFrame, type ThreadSnapshot } from '../../java/threads.js';
import { collectionOf } from '../../java/values/renderers.js';
import { isIdleWorker } from './pool-use.js';
import { objectsIn, type Stacks, searchNear } from './stacks.js';

const BORROWS = /^(borrow|acquire|lease|check[oO]ut)|^get\w*(Connection|Resource|Entry)/;
/** The pool's method is among this many frames under the JDK's. */
const DEEPEST = 4;
const MOST_POOLED = 10_000;
const MOST_THREADS = 5000;
const NEAR = { steps: 5, objects: 1500 } as const;

function borrowingFrame(stack: ThreadSnapshot['stack']): StackFrame | undefined {
  const frames = stack.filter(isFrame).filter(({ method }) => !isJdkName(method.className));
  return frames.slice(0, DEEPEST).findLast(({ method }) => BORROWS.test(method.name));
}

export const seemsToBorrow = (thread: ThreadSnapshot): boolean => borrowingFrame(callsOf(thread)) !== undefined;

export interface Pooled {
  /** The collection in which the pool has them. */
  readonly collection: Address;
  readonly className: string;
  readonly objects: ReadonlySet<Address>;
}

/** The largest collection of a pool whose elements are all of one class, which is not the JDK's. */
function pooledIn(pool: Instance): Pooled | undefined {
  const { objects } = pool;
  const candidates = Array.from(pool.type.referenceOffsets, (offset) =>
    objects.referenceIn(pool.address, offset),
  ).flatMap((collection) => {
    const elements: Instance[] = [];
    for (const { value } of (collection !== 0 && collectionOf(objects, collection)?.entries) || [])
      if (value !== 0 && elements.push(new Instance(objects, value)) > MOST_POOLED) return [];
    const type = elements.at(0)?.type;
    if (!type || type.isArray || isJdkName(type.name) || elements.some((each) => each.type !== type)) return [];
    return { collection, className: type.name, objects: new Set(elements.map(({ address }) => address)) };
  });
  return candidates.sort((a, b) => b.objects.size - a.objects.size).at(0);
}

/** The objects of the pool that a thread waits in, if no thread has any of them. */
export function lostObjects<T extends ThreadSnapshot>(stacks: Stacks<T>, waiter: T): Pooled | undefined {
  const frame = borrowingFrame(waiter.stack);
  const pool =
    frame &&
    objectsIn(stacks, waiter, [frame]).find(({ type }) =>
      type.lineage.some(({ name }) => name === frame.method.className),
    );
  const pooled = pool && pooledIn(pool);
  if (!pool || !pooled || stacks.threads.length > MOST_THREADS) return undefined;
  let isHeld = false;
  for (const thread of stacks.threads.filter((each) => !isIdleWorker(each))) {
    const { stack } = thread;
    // The pool's own frames may still hold the objects that they have looked at.
    const frames = stack.slice(stack.indexOf(borrowingFrame(stack) as StackFrame) + 1).filter(isFrame);
    const starts = frames.flatMap((each) => stacks.referencesIn(thread, each));
    searchNear(stacks.objects, starts, NEAR, (object) => {
      isHeld ||= pooled.objects.has(object);
      return object !== pool.address && object !== pooled.collection;
    });
  }
  return isHeld ? undefined : pooled;
}
