// Finds the references from old objects to young ones, and who holds them.

import { type Address, contains, type Range } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import { heapWalker } from '../../../hotspot/heap/walk/heap-walker.js';
import { objectReader } from '../../../hotspot/oops/readers.js';
import type { JavaClass } from '../../../java/classes.js';
import type { FoundObject } from '../../../java/heap-source.js';
import { resolver, type Vm } from '../../../typedb/vm.js';

/** Every generation and region starts at a multiple of this. */
const GRAIN = 2 ** 16;

/** Tells whether an address is in the young generation, without a search. */
export const youngTest = resolver((vm): ((address: Address) => boolean) => {
  const young = heapOf(vm).spaces.filter(({ generation }) => generation === 'young');
  const start = young[0]?.start ?? 0;
  const grains = new Uint8Array(Math.ceil(((young.at(-1)?.end ?? 0) - start) / GRAIN));
  for (const space of young) grains.fill(1, (space.start - start) / GRAIN, Math.ceil((space.end - start) / GRAIN));
  const end = start + GRAIN * grains.length;
  return (address) => address >= start && address < end && grains[((address - start) / GRAIN) | 0] === 1;
});

export interface YoungHolder {
  readonly type: JavaClass;
  /** A field, a static field, or `[]` for an array's elements. */
  readonly field: string;
  references: number;
  objects: number;
  /** One of the objects that hold such a reference. */
  readonly example: Address;
}

/** The classes and fields that hold old-to-young references, most references first. */
export function youngHolders(vm: Vm, task: Task): YoungHolder[] {
  const heap = heapWalker(vm, task);
  const walk = heap.walk({ generation: 'old' });
  const { objects } = heap;
  const isYoung = youngTest(vm);
  const holders = new Map<JavaClass | Address, Map<number, YoungHolder & { last: Address }>>();
  for (const batch of walk) {
    walk.forEachReference(batch, (index, offset, target) => {
      if (!isYoung(target)) return;
      const object = batch.base + batch.offsets[index];
      const type = heap.classes[batch.classIds[index]];
      // Each mirror has static fields of its own.
      const owner = type.kind === 'mirror' && offset >= type.baseSize ? object : type;
      const fields = holders.get(owner) ?? new Map();
      const key = type.isArray ? 0 : offset;
      if (!fields.has(key)) {
        const field = type.isArray ? '[]' : objects.nameAtOffset(object, offset);
        holders.set(owner, fields.set(key, { type, field, references: 0, objects: 0, example: object, last: 0 }));
      }
      const holder = fields.get(key);
      holder.references++;
      if (holder.last !== object) holder.objects++;
      holder.last = object;
    });
  }
  return [...holders.values()].flatMap((fields) => [...fields.values()]).sort((a, b) => b.references - a.references);
}

/** An object's references into the young generation. Of an array, only those whose slots lie on the card. */
export function youngReferences(
  vm: Vm,
  { address, type }: FoundObject,
  card: Range,
  task: Task,
): { slot: Address; target: Address }[] {
  const objects = objectReader(vm, task);
  const slots = [...type.referenceOffsets].map((offset) => address + offset);
  const trailing = objects.trailingSlots(address, type) ?? { start: 0, end: 0 };
  const start = type.isArray ? Math.max(trailing.start, card.start) : trailing.start;
  const end = type.isArray ? Math.min(trailing.end, card.end) : trailing.end;
  for (let slot = start; slot < end; slot += objects.references.size) slots.push(slot);
  // A store into an instance may mark the card of the object's header, not of the field. So that card stands for all its
  // fields.
  return slots
    .filter((slot) => contains(card, slot) || (!type.isArray && contains(card, address)))
    .map((slot) => ({ slot, target: objects.references.inHeap(slot) }))
    .filter(({ target }) => youngTest(vm)(target));
}
