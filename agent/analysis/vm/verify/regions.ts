// Verifies that the heap's spaces and the card table's regions agree.

import { byStart, formatRange, hex, type Range } from '../../../base/address.js';
import { cardTableOf } from '../../../hotspot/gc/cards/card-table.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import type { Vm } from '../../../typedb/vm.js';
import type { Findings } from './findings.js';

const encloses = (outer: Range, inner: Range): boolean => inner.start >= outer.start && inner.end <= outer.end;

export function verifyRegions(vm: Vm, findings: Findings): void {
  const table = cardTableOf(vm);
  const { heap, covered, committed, guard } = table.layout;
  const { generations = [{ name: 'whole', ...heap }], spaces, collecting } = heapOf(vm);
  // A collection resizes a generation and its cards one after the other.
  const report = (kind: string, message: string): void =>
    collecting ? findings.unlessInFlight(kind, () => ({ message })) : findings.violation(kind, () => ({ message }));
  const cardsOf = ({ start, end }: Range): Range => ({
    start: table.addressOf(table.indexOf(start)),
    end: table.addressOf(table.indexOf(end - 1)) + 1,
  });

  [...covered].sort(byStart).forEach((region, index, sorted) => {
    const name = `the covered region ${formatRange(region)}`;
    if (!encloses(heap, region)) report('covered-outside-heap', `${name} is not inside the heap, ${formatRange(heap)}`);
    if (index > 0 && sorted[index - 1].end > region.start)
      report('covered-overlap', `${name} overlaps ${formatRange(sorted[index - 1])}`);
    const own = committed[covered.indexOf(region)];
    // Generations can share the page of cards at their border, which only one of them then lists.
    const joined = committed.reduce(
      (all, each) =>
        each.start <= all.end && each.end >= all.start
          ? { start: Math.min(all.start, each.start), end: Math.max(all.end, each.end) }
          : all,
      own,
    );
    if (own && region.end > region.start && !encloses(joined, cardsOf(region))) {
      report('cards-not-committed', `the cards of ${name} are not all in its committed region, ${formatRange(own)}`);
    }
  });
  for (const generation of generations) {
    if (covered.some(({ start, end }) => start === generation.start && end === generation.end)) continue;
    report(
      'covered-mismatch',
      `no covered region equals the ${generation.name} generation, ${formatRange(generation)}`,
    );
  }
  for (const space of spaces.filter(({ start, top }) => top > start)) {
    const { start, end } = cardsOf(space);
    if (vm.image.isOnlyReserved(start) || vm.image.isOnlyReserved(end - 1))
      report('cards-not-committed', `the cards of ${space.name} are reserved but not committed`);
  }
  if (guard?.expected === undefined) return;
  const value = vm.memory.u8(guard.start);
  const { expected } = guard;
  if (value !== expected)
    findings.violation('guard-overwritten', () => ({
      card: guard.start,
      message: `the guard card holds ${hex(value)}, not ${hex(expected)}`,
    }));
}
