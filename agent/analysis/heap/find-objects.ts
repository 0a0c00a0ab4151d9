// Finds the instances of given classes, with one walk of the heap.

import type { Task } from '../../base/task.js';
import type { JavaClass } from '../../java/classes.js';
import type { FoundObject, HeapSource } from '../../java/heap-source.js';

/**
 * Whoever asks for instances goes on to read them. With this many in one batch, it is cheaper to cache the bytes that the walk
 * has read than to read each object again.
 */
const WORTH_CACHING = 4;

/** The instances of exactly these classes, garbage too. */
export function* instancesOf(heap: HeapSource, types: readonly JavaClass[], task: Task): Generator<FoundObject> {
  const { byId } = heap.objects(task).classes;
  const isWanted = new Uint8Array(byId.length);
  for (const { id } of types) isWanted[id] = 1;
  for (const batch of heap.walk(task)) {
    const { count, classIds, sizes } = batch;
    let index = nextWanted(classIds, isWanted, 0, count);
    if (index === count) continue;
    const addresses = batch.addresses();
    for (let found = 1; index < count; index = nextWanted(classIds, isWanted, index + 1, count), found++) {
      if (found === WORTH_CACHING) batch.cacheContents();
      yield { address: addresses[index], type: byId[classIds[index]], size: sizes[index] };
    }
  }
}

/** A function of its own, because V8 optimises a loop less well inside a generator. */
function nextWanted(classIds: Int32Array, isWanted: Uint8Array, from: number, count: number): number {
  let index = from;
  while (index < count && !isWanted[classIds[index]]) index++;
  return index;
}
