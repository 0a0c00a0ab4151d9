// A continuation is the object that holds a virtual thread's frames. This goes from a thread to its continuation, and
// back. See HotSpot's runtime/continuationEntry.hpp.

import type { Address } from '../../base/address.js';
import { bounded, ImageError } from '../../base/errors.js';
import { isVirtualThread } from '../../java/thread-objects.js';
import type { OopReader } from '../oops/oop-reader.js';
import { runningContinuation } from './layout.js';

/** A virtual thread's own continuation. The field of that name in Thread is for carriers. */
export function continuationOf(objects: OopReader, thread: Address): Address {
  const field = objects.classOf(thread).fields.find(({ name }) => name === 'cont');
  if (!field) throw new ImageError('unsupported', "this JDK's virtual threads have no known continuation");
  return objects.references.inHeap(thread + field.offset);
}

/**
 * The virtual thread whose continuation a carrier is running, or 0. The carrier may be the current thread all the same:
 * on 21 a virtual thread makes it so while it schedules a task.
 */
export function continuedThread(objects: OopReader, carrier: Address): Address {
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
