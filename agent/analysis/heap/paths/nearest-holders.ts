import type { Address } from '../../../base/address.js';
import { AddressList } from '../../../base/address-list.js';
import { type AddressBits, AddressSet } from '../../../base/address-set.js';
import type { Task } from '../../../base/task.js';
import { typeName } from '../../../formats/classfile/class-names.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import type { Batch, References } from '../../../hotspot/oops/batch.js';
import { type ObjectReader, objectReader } from '../../../hotspot/oops/object-reader.js';
import type { HeapJob } from '../../../hotspot/oops/parts/heap-job.js';
import { walkInParts } from '../../../hotspot/oops/parts/walk-in-parts.js';
import type { Vm } from '../../../typedb/vm.js';
import { entryName } from './element-names.js';
import { fieldStep } from './step-text.js';

export interface Held {
  readonly object: Address;
  /** Absent if no object refers to it. */
  readonly holder?: Address;
  /** Such as `Shop$Session.token`. */
  readonly via?: string;
}

function slotText(objects: ObjectReader, holder: Address, slot: Address, target: Address): string {
  const type = objects.classOf(holder);
  if (type.isArray) return typeName(type.elementSignature) + objects.slotName(holder, slot);
  const { text, isStart } = fieldStep(objects.slotName(holder, slot));
  const byKey = type.internalName.startsWith('java/util/') ? entryName(objects, holder, target) : undefined;
  return isStart ? text : type.name + (byKey ?? text);
}

/** For each reference to a member of a set, gives that member, the holder and the slot. */
export const FIND_HOLDERS: HeapJob<AddressBits, Float64Array> = {
  label: 'Finding holders',
  prepare(_vm, bits) {
    const wanted = new AddressSet(bits);
    return (walk) => {
      const found = new AddressList();
      for (const batch of walk) walk.referenceLots(batch, (references) => addWanted(found, batch, references, wanted));
      return found.toArray();
    };
  },
};

function addWanted(
  found: AddressList,
  batch: Batch,
  { holders, offsets, targets, count }: References,
  wanted: AddressSet,
): void {
  for (let index = 0; index < count; index++) {
    if (!wanted.has(targets[index])) continue;
    const holder = batch.base + batch.offsets[holders[index]];
    for (const address of [targets[index], holder, holder + offsets[index]]) found.push(address);
  }
}

/** The first object that refers to each of these, which may be garbage. It takes one walk, and no graph. */
export function* nearestHolders(vm: Vm, wanted: AddressSet, task: Task): Generator<Held> {
  const objects = objectReader(vm, task);
  const done = new AddressSet(heapOf(vm).spaces);
  for (const { result } of walkInParts(vm, FIND_HOLDERS, wanted.data, task)) {
    for (let index = 0; index < result.length; index += 3) {
      const [object, holder, slot] = result.subarray(index, index + 3);
      if (done.has(object)) continue;
      done.add(object);
      yield { object, holder, via: task.attempt("a field's name", () => slotText(objects, holder, slot, object)) };
    }
  }
  for (const object of wanted.members()) if (!done.has(object)) yield { object };
}
