// Compares the card tables of two images, card by card.

import { firstEndingAfter } from '../../base/address.js';
import type { Task } from '../../base/task.js';
import { cardTableOf } from '../../hotspot/gc/cards/card-table.js';
import { hasCardTable } from '../../hotspot/gc/cards/layout.js';
import type { Space } from '../../hotspot/gc/heap-model.js';
import type { Vm } from '../../typedb/vm.js';
import { cardsBySpace } from '../vm/cards/counts.js';
import { type Change, OTHER_PROCESS, type Section } from './changes.js';

/** Stands for a card that the earlier image did not have. */
export const NO_CARD = 256;

/** For each space of the later image, its cards beside what they were before. */
export function* cardPairs(
  before: Vm,
  after: Vm,
  task: Task,
): Generator<{ space: Space; earlier: Uint16Array; later: Uint8Array }> {
  const { cardSize } = cardTableOf(after);
  const spans = [...cardsBySpace(before, task)].map(({ space, values }) => ({
    start: space.start,
    end: space.end,
    values,
  }));
  for (const { space, values: later } of cardsBySpace(after, task)) {
    const earlier = new Uint16Array(later.length).fill(NO_CARD);
    for (
      let index = firstEndingAfter(spans, space.start);
      index < spans.length && spans[index].start < space.end;
      index++
    ) {
      const shift = Math.round((spans[index].start - space.start) / cardSize);
      earlier.set(spans[index].values.subarray(Math.max(0, -shift), later.length - shift), Math.max(0, shift));
    }
    yield { space, earlier, later };
  }
}

export const cardChanges: Section = ({ before, after, isSameProcess, task }) => {
  if (!isSameProcess) return OTHER_PROCESS;
  if (!hasCardTable(after)) return 'this collector has no card table';
  const table = cardTableOf(after);
  const byRole = new Map<string, Float64Array>();
  for (const { space, earlier, later } of cardPairs(before, after, task)) {
    const counts = byRole.get(space.role) ?? new Float64Array(256 * (NO_CARD + 1));
    byRole.set(space.role, counts);
    for (let index = 0; index < later.length; index++)
      if (earlier[index] !== later[index]) counts[256 * earlier[index] + later[index]]++;
  }
  const changes: Change[] = [];
  for (const [name, counts] of byRole) {
    counts.forEach((delta, key) => {
      if (delta === 0) return;
      const from = key >> 8 === NO_CARD ? 'uncommitted' : table.stateName(key >> 8);
      const to = table.stateName(key & 0xff);
      changes.push({ name, before: from, after: to, delta, change: `${from} to ${to}` });
    });
  }
  return changes;
};
