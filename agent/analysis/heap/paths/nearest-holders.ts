import type { Address } from '../../../base/address.js';
import { AddressSet } from '../../../base/address-set.js';
import type { Task } from '../../../base/task.js';
import { typeName } from '../../../formats/classfile/class-names.js';
import type { Batch } from '../../../hotspot/oops/batch.js';
import { javaHeap } from '../../../hotspot/oops/java-heap.js';
import type { ObjectReader } from '../../../hotspot/oops/object-reader.js';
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

/** The first object that refers to each of these, which may be garbage. It takes one walk, and no graph. */
export function* nearestHolders(vm: Vm, wanted: AddressSet, task: Task): Generator<Held> {
  const heap = javaHeap(vm, task);
  const walk = heap.walk({ label: 'Finding holders' });
  const done = new AddressSet(heap.spaces);
  const found: Held[] = [];
  let batch: Batch;
  const visit = (index: number, offset: number, object: Address): void => {
    if (!wanted.has(object) || done.has(object)) return;
    done.add(object);
    const holder = batch.base + batch.offsets[index];
    found.push({
      object,
      holder,
      via: task.attempt("a field's name", () => slotText(heap.objects, holder, holder + offset, object)),
    });
  };
  for (batch of walk) {
    walk.references(batch, visit);
    yield* found.splice(0);
  }
  for (const object of wanted.members()) if (!done.has(object)) yield { object };
}
