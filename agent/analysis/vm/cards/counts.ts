// Counts the cards of the card table, by space and by value.

import { rangeAt } from '../../../base/address.js';
import { reportImageProblems } from '../../../base/resolver.js';
import type { Task } from '../../../base/task.js';
import { cardTableOf } from '../../../hotspot/gc/cards/card-table.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import type { Space } from '../../../hotspot/gc/heap-model.js';
import type { Vm } from '../../../typedb/vm.js';

function hasCards(vm: Vm, { role, start }: Space): boolean {
  const table = cardTableOf(vm);
  return role !== 'free' || !vm.image.isOnlyReserved(table.addressOf(table.indexOf(start)));
}

/** The cards of each space. A free region whose cards are not committed is left out. */
export function* cardsBySpace(vm: Vm, task: Task): Generator<{ space: Space; values: Uint8Array }> {
  reportImageProblems(vm, task);
  const table = cardTableOf(vm);
  for (const space of heapOf(vm).spaces) {
    if (!hasCards(vm, space)) continue;
    const values = task.attempt(`the cards of ${space.name}`, () => table.valuesIn(space));
    if (values) yield { space, values };
  }
}

/**
 * Reads one card. Its value is null where the heap is not committed: a core may have a byte there, but the collector does
 * not maintain it.
 */
export function cardAt(vm: Vm, index: number): { value: number | null; state: string; space: Space | undefined } {
  const table = cardTableOf(vm);
  const space = rangeAt(heapOf(vm).spaces, table.heapRangeOf(index).start);
  const value = space && hasCards(vm, space) ? table.valueOf(index) : null;
  return { value, state: value === null ? 'uncommitted' : table.stateName(value), space };
}

/** For each role of space, the number of cards of each of the 256 values. */
export function countCards(vm: Vm, task: Task): Map<string, Float64Array> {
  const byRole = new Map<string, Float64Array>();
  for (const { space, values } of cardsBySpace(vm, task)) {
    const counts = byRole.get(space.role) ?? new Float64Array(256);
    byRole.set(space.role, counts);
    for (let i = 0; i < values.length; i++) counts[values[i]]++;
  }
  return byRole;
}
