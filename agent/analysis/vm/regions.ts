// Lists the heap's spaces and the card table's regions.

import { formatRange, hex, type Range } from '../../base/address.js';
import { reportImageProblems } from '../../base/resolver.js';
import type { Task } from '../../base/task.js';
import { cardTableOf } from '../../hotspot/gc/cards/card-table.js';
import { hasCardTable } from '../../hotspot/gc/cards/layout.js';
import { heapOf } from '../../hotspot/gc/heap.js';
import { usedBytes } from '../../hotspot/gc/heap-model.js';
import type { Vm } from '../../typedb/vm.js';

export interface Region extends Range {
  /** Spaces and covered regions are heap addresses; committed regions and the guard are part of the card table. */
  readonly kind: 'space' | 'covered' | 'committed' | 'guard';
  readonly name: string;
  readonly role?: string;
  readonly used?: number;
  readonly note?: string;
  /** The heap addresses whose cards a committed region holds. */
  readonly covers?: Range;
}

export function regionsOf(vm: Vm, task: Task): Region[] {
  reportImageProblems(vm, task);
  const spaces = heapOf(vm).spaces.map(
    (space): Region => ({
      kind: 'space',
      name: space.name,
      role: space.role,
      start: space.start,
      end: space.end,
      used: usedBytes(space),
    }),
  );
  return [...spaces, ...((hasCardTable(vm) && task.attempt('card table', () => cardTableRegions(vm))) || [])];
}

function cardTableRegions(vm: Vm): Region[] {
  const table = cardTableOf(vm);
  const { covered, committed, guard, byteMap } = table.layout;
  const nameOf = (index: number): string =>
    heapOf(vm).generations?.find(({ start }) => start === covered[index]?.start)?.name ??
    (covered.length === 1 ? 'heap' : `#${index}`);
  const regions = [
    ...covered.map((range, index): Region => ({ kind: 'covered', name: nameOf(index), ...range })),
    ...committed.map((range, index): Region => {
      const [start, end] = [range.start, range.end].map((card) => table.heapRangeOf(card - byteMap).start);
      return {
        kind: 'committed',
        name: nameOf(index),
        ...range,
        covers: { start, end },
        note: `cards for ${formatRange({ start, end })}`,
      };
    }),
  ];
  if (!guard) return regions;
  const note =
    guard.expected === undefined
      ? 'reserved only'
      : `holds ${hex(vm.memory.u8(guard.start))}, expected ${hex(guard.expected)}`;
  return [...regions, { kind: 'guard', name: 'guard', start: guard.start, end: guard.end, note }];
}
