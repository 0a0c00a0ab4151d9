import type { Address, Range } from '../../base/address.js';
import type { Task } from '../../base/task.js';
import type { JavaClass } from '../../hotspot/classes/java-class.js';
import { javaHeap } from '../../hotspot/oops/java-heap.js';
import type { Vm } from '../../typedb/vm.js';

export interface FoundObject {
  readonly address: Address;
  readonly type: JavaClass;
  readonly size: number;
}

/** Whoever asked will read the instances, and with this many in a window that is cheaper from what the walk has read. */
const WORTH_CACHING = 4;

export function* instancesOf(vm: Vm, types: readonly JavaClass[], task: Task): Generator<FoundObject> {
  const heap = javaHeap(vm, task);
  const byId = heap.classes;
  const isWanted = new Uint8Array(byId.length);
  for (const { id } of types) isWanted[id] = 1;
  for (const { base, bytes, length, count, offsets, classIds, sizes } of heap.walk()) {
    let found = 0;
    for (
      let index = nextWanted(classIds, isWanted, 0, count);
      index < count;
      index = nextWanted(classIds, isWanted, index + 1, count)
    ) {
      if (++found === WORTH_CACHING) vm.memory.keep(base, bytes.subarray(0, length));
      yield { address: base + offsets[index], type: byId[classIds[index]], size: sizes[index] };
    }
  }
}

function nextWanted(classIds: Int32Array, isWanted: Uint8Array, from: number, count: number): number {
  let index = from;
  while (index < count && !isWanted[classIds[index]]) index++;
  return index;
}

/** The objects that lie in a range, wholly or in part. */
export function objectsIn(vm: Vm, { start, end }: Range, task: Task): FoundObject[] {
  const heap = javaHeap(vm, task);
  const found: FoundObject[] = [];
  for (const { base, count, offsets, classIds, sizes } of heap.walk({ within: { start, end } })) {
    if (base + offsets[count - 1] + sizes[count - 1] <= start) continue;
    for (let index = 0; index < count; index++) {
      const address = base + offsets[index];
      if (address >= end) return found;
      if (address + sizes[index] > start)
        found.push({ address, type: heap.classes[classIds[index]], size: sizes[index] });
    }
  }
  return found;
}
