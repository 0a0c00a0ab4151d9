// Measures G1's remembered sets, and finds the references that fill one.

import { type Address, contains, sizeOf } from '../../base/address.js';
import type { Task } from '../../base/task.js';
import { cardTableOf } from '../../hotspot/gc/cards/card-table.js';
import { CLEAN_CARD } from '../../hotspot/gc/cards/layout.js';
import type { G1Region } from '../../hotspot/gc/g1/layout.js';
import {
  addToSummary,
  membershipOf,
  type RememberedSet,
  rememberedSets,
  type SetSummary,
  visitSet,
} from '../../hotspot/gc/g1/remsets/remembered-sets.js';
import { CONTAINER_KINDS, type ContainerKind } from '../../hotspot/gc/g1/remsets/visitor.js';
import { heapOf } from '../../hotspot/gc/heap.js';
import type { Batch } from '../../hotspot/heap/walk/batch.js';
import { heapWalker } from '../../hotspot/heap/walk/heap-walker.js';
import type { JavaClass } from '../../java/classes.js';
import type { Vm } from '../../typedb/vm.js';

export type MeasuredSet = RememberedSet & SetSummary;

/** The sets that can be read. The others are reported to the task. */
export function measuredSets(vm: Vm, task: Task): MeasuredSet[] {
  const sets = rememberedSets(vm);
  const { collecting } = heapOf(vm);
  if (collecting)
    task.report({ kind: 'in-collection', message: `${collecting}, and was changing the remembered sets` });
  return sets.flatMap((set, index) => {
    task.progress('Reading remembered sets', index, sets.length);
    return (
      task.attempt(`the remembered set of region ${set.regions[0].index}`, () => ({
        ...set,
        ...addToSummary(vm, set),
      })) ?? []
    );
  });
}

export function totalOf(sets: readonly SetSummary[]): SetSummary {
  const total: SetSummary = { cards: 0, bytes: 0, containers: {} };
  for (const { cards, bytes, containers } of sets) {
    total.cards += cards;
    total.bytes += bytes;
    for (const kind of CONTAINER_KINDS)
      if (containers[kind]) total.containers[kind] = (total.containers[kind] ?? 0) + containers[kind];
  }
  return total;
}

/** The objects of one class in one region that point into another. */
export interface Pointers {
  readonly region: number;
  readonly type: JavaClass;
  readonly example: Address;
  references: number;
  objects: number;
  bytes: number;
  /** The cards that those references are on. */
  cards: number;
  /** How many of the references are on a card that is in the set, and how many of the rest are on a marked card. */
  remembered: number;
  marked: number;
}

/** Most references first. */
export function pointersInto(vm: Vm, target: G1Region, set: RememberedSet | undefined, task: Task): Pointers[] {
  const heap = heapWalker(vm, task);
  const table = cardTableOf(vm);
  const isRemembered = set ? membershipOf(vm, set) : (): boolean => false;
  const found = new Map<number, Pointers & { lastObject: Address; lastCard: number }>();
  let batch: Batch;
  const visit = (index: number, offset: number, object: Address): void => {
    const holder = batch.base + batch.offsets[index];
    if (!contains(target, object) || contains(target, holder)) return;
    const region = Math.floor((holder + offset - table.layout.heap.start) / sizeOf(target));
    const type = heap.classes[batch.classIds[index]];
    const key = region * heap.classes.length + type.id;
    const pointers = found.get(key) ?? {
      region,
      type,
      example: holder,
      references: 0,
      objects: 0,
      bytes: 0,
      cards: 0,
      remembered: 0,
      marked: 0,
      lastObject: 0,
      lastCard: -1,
    };
    found.set(key, pointers);
    const card = table.indexOf(holder + offset);
    pointers.references++;
    if (card !== pointers.lastCard) pointers.cards++;
    if (holder !== pointers.lastObject) {
      pointers.objects++;
      pointers.bytes += batch.sizes[index];
    }
    pointers.lastCard = card;
    pointers.lastObject = holder;
    const isMarked = (): boolean =>
      table.valueOf(card) !== CLEAN_CARD || (!type.isArray && table.valueOf(table.indexOf(holder)) !== CLEAN_CARD);
    if (isRemembered(card)) pointers.remembered++;
    else if (batch.space.generation === 'old' && isMarked()) pointers.marked++;
  };
  const walk = heap.walk();
  for (batch of walk) walk.forEachReference(batch, visit);
  return Array.from(found.values(), ({ lastObject, lastCard, ...pointers }) => pointers).sort(
    (a, b) => b.references - a.references,
  );
}

/** By source region, the container that a set has for it. A region of more than 65,536 cards has several, and this is the first. */
export function containersBySource(vm: Vm, set: RememberedSet): Map<number, ContainerKind> {
  const cardsPerRegion = sizeOf(set.regions[0]) / cardTableOf(vm).cardSize;
  const kinds = new Map<number, ContainerKind>();
  visitSet(vm, set, {
    container(kind, firstCard) {
      const region = Math.floor(firstCard / cardsPerRegion);
      if (!kinds.has(region)) kinds.set(region, kind);
    },
    cards() {},
    overhead() {},
  });
  return kinds;
}
