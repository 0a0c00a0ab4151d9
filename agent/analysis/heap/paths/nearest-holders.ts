// Finds one object that refers to each of a set of objects, without building the graph.

import type { Address } from '../../../base/address.js';
import { AddressList } from '../../../base/address-list.js';
import { type AddressBits, AddressSet } from '../../../base/address-set.js';
import type { Task } from '../../../base/task.js';
import { typeName } from '../../../formats/classfile/class-names.js';
import type { HeapJob, HeapSource } from '../../../java/heap-source.js';
import type { ObjectBatch, ReferenceBatch } from '../../../java/heap-walk.js';
import type { ObjectReader } from '../../../java/object-reader.js';
import { entryName } from './element-names.js';
import { fieldStep } from './step-text.js';

export interface Held {
  readonly object: Address;
  /** Absent if no object refers to it. */
  readonly holder?: Address;
  /** Such as `Shop$Session.token`. */
  readonly via?: string;
}

function slotText(objects: ObjectReader, holder: Address, offset: number, target: Address): string {
  const type = objects.classOf(holder);
  if (type.isArray) return typeName(type.elementSignature) + objects.nameAtOffset(holder, offset);
  const { text, isStart } = fieldStep(objects.nameAtOffset(holder, offset));
  const byKey = type.internalName.startsWith('java/util/') ? entryName(objects, holder, target) : undefined;
  return isStart ? text : type.name + (byKey ?? text);
}

/** For each reference to a member of a set, gives three numbers: that member, the object that holds it, and the field's offset. */
export const FIND_HOLDERS: HeapJob<AddressBits, Float64Array> = {
  id: 'find-holders',
  label: 'Finding holders',
  prepare(_heap, bits) {
    const wanted = new AddressSet(bits);
    return (walk) => {
      const found = new AddressList();
      for (const batch of walk) walk.readReferences(batch, (references) => addWanted(found, batch, references, wanted));
      return found.toArray();
    };
  },
};

function addWanted(
  found: AddressList,
  batch: ObjectBatch,
  { holders, offsets, targets, count }: ReferenceBatch,
  wanted: AddressSet,
): void {
  let addresses: Float64Array | undefined;
  for (let index = 0; index < count; index++) {
    if (!wanted.has(targets[index])) continue;
    addresses ??= batch.addresses();
    for (const number of [targets[index], addresses[holders[index]], offsets[index]]) found.push(number);
  }
}

/** The first object that refers to each of these, which may be garbage. It takes one walk, and no graph. */
export function* nearestHolders(heap: HeapSource, wanted: AddressSet, task: Task): Generator<Held> {
  const objects = heap.objects(task);
  const done = new AddressSet(heap.usedRanges);
  for (const result of heap.walkInParallel(FIND_HOLDERS, wanted.data, task)) {
    for (let index = 0; index < result.length; index += 3) {
      const [object, holder, offset] = result.subarray(index, index + 3);
      if (done.has(object)) continue;
      done.add(object);
      yield { object, holder, via: task.attempt("a field's name", () => slotText(objects, holder, offset, object)) };
    }
  }
  for (const object of wanted.members()) if (!done.has(object)) yield { object };
}
