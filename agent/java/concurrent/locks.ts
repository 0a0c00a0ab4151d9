// Who holds the locks of java.util.concurrent, by their own fields.

import type { Address } from '../../base/address.js';
import { bounded } from '../../base/errors.js';
import { Instance } from '../instance.js';
import type { ObjectReader } from '../object-reader.js';
import { callsOf, isFrame, type ThreadSnapshot } from '../threads.js';
import { threadLocalsIn } from './thread-local-map.js';

const LOCKS = 'java/util/concurrent/locks/';

export const isReadWriteLock = (objects: ObjectReader, sync: Address): boolean =>
  objects.classOf(sync).extends(`${LOCKS}ReentrantReadWriteLock$Sync`);

/** A java.lang.Thread, or 0. */
export const exclusiveOwner = (objects: ObjectReader, sync: Address): Address =>
  objects.classOf(sync).extends(OWNABLE) ? objects.reference(sync, 'exclusiveOwnerThread') : 0;

export const wantsReadLock = (thread: ThreadSnapshot): boolean =>
  callsOf(thread).some(
    (entry) =>
      isFrame(entry) && entry.method.className === 'java.util.concurrent.locks.ReentrantReadWriteLock$ReadLock',
  );

const threadLocalValue = (objects: ObjectReader, thread: Address, key: Address): Address =>
  threadLocalsIn(new Instance(objects, thread)).get(key) ?? 0;

/**
 * The threads that hold a read lock. The lock itself names only its first reader. Each other reader keeps its count in a
 * ThreadLocal, which is lost if the thread ends.
 */
export function readersOf(objects: ObjectReader, sync: Address, threads: readonly ThreadSnapshot[]): Address[] {
  const holds = objects.reference(sync, 'readHolds');
  const others = threads.filter(({ object }) => {
    const counter = object && threadLocalValue(objects, object, holds);
    return counter !== 0 && Number(objects.primitive(counter, 'count')) > 0;
  });
  return [objects.reference(sync, 'firstReader'), ...others.map(({ object }) => object)].filter(
    (reader) => reader !== 0,
  );
}

/** The synchronizer on which threads that join a virtual thread park, or 0. */
export function terminationOf(objects: ObjectReader, virtualThread: Address): Address {
  const latch = objects.has(virtualThread, 'termination') ? objects.reference(virtualThread, 'termination') : 0;
  return latch && objects.reference(latch, 'sync');
}

const NODE_THREAD = ['waiter', 'thread'];

/** The thread objects that wait in a synchronizer's queue, first to last. Only the backward links are always set. */
export function queueOf(objects: ObjectReader, sync: Address): Address[] {
  const threads: Address[] = [];
  for (let node = objects.reference(sync, 'tail'), count = 0; node !== 0; node = objects.reference(node, 'prev')) {
    bounded(++count, 'entries in one chain');
    const thread = objects.reference(node, NODE_THREAD.find((name) => objects.has(node, name)) ?? NODE_THREAD[0]);
    if (thread !== 0) threads.push(thread);
  }
  return threads.reverse();
}

/** The synchronizer that a Condition belongs to, or 0 for any other object. */
export const syncOfCondition = (objects: ObjectReader, blocker: Address): Address =>
  /^java\/util\/concurrent\/locks\/Abstract\w+\$ConditionObject$/.test(objects.classOf(blocker).internalName)
    ? objects.reference(blocker, 'this$0')
    : 0;

export const OWNABLE = 'java/util/concurrent/locks/AbstractOwnableSynchronizer';
