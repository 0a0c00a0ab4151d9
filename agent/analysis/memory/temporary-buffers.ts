// NIO copies a heap buffer through a direct one, which each thread then keeps: see sun.nio.ch.Util.

import type { Task } from '../../base/task.js';
import { threadLocalsIn } from '../../java/concurrent/thread-local-map.js';
import { Instance, staticReference } from '../../java/instance.js';
import { type JavaImage, javaHeapOf } from '../image.js';
import { quickThreadsOf } from '../image-threads.js';

export interface TemporaryBuffers {
  count: number;
  bytes: number;
  /** The bytes that the JDK's own count and its limit leave out, as they do from JDK 24. */
  uncounted: number;
}

function cacheOf(thread: Instance, key: number): Instance | undefined {
  const holder = thread.has('holder') ? thread.optional('holder') : undefined;
  const terminating = holder?.has('terminatingThreadLocals')
    ? threadLocalsIn(holder, 'terminatingThreadLocals')
    : undefined;
  return thread.at(threadLocalsIn(thread).get(key) ?? terminating?.get(key) ?? 0);
}

/** The buffers in the caches of all threads. It needs no walk of the heap. */
export function temporaryBuffers(image: JavaImage, task: Task): TemporaryBuffers {
  const objects = javaHeapOf(image).objects(task);
  const key = staticReference(objects, 'sun/nio/ch/Util', 'bufferCache');
  const total = { count: 0, bytes: 0, uncounted: 0 };
  for (const { object, name, isVirtual } of key === 0 ? [] : quickThreadsOf(image, task))
    task.attempt(`the buffers of "${name}"`, () => {
      const cache = object === 0 || isVirtual ? undefined : cacheOf(new Instance(objects, object), key);
      const { length, at } = cache?.has('buffers') ? cache.array('buffers') : { length: 0, at: () => 0 };
      for (const buffer of Array.from({ length }, (_, index) => cache?.at(at(index)) ?? []).flat()) {
        const bytes = buffer.number('capacity');
        total.count++;
        total.bytes += bytes;
        if (buffer.reference('cleaner') === 0 && buffer.reference('att') === 0) total.uncounted += bytes;
      }
    });
  return total;
}
