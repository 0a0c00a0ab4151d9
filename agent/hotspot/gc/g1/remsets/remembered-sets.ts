// Lists G1's remembered sets, and measures them, whichever form this release keeps them in.

import { type Address, hex, type Range, rangeAt } from '../../../../base/address.js';
import { ImageError } from '../../../../base/errors.js';
import { resolver, type Vm } from '../../../../typedb/vm.js';
import { cardTableOf } from '../../cards/card-table.js';
import { type G1Region, g1Regions, g1RegionTypes } from '../layout.js';
import { type RemsetState, remsetLayout } from './layout.js';
import type { ContainerKind, SetVisitor } from './visitor.js';

/** The cards from which references lead into one region, or into a group that is collected together. */
export interface RememberedSet {
  /** 0 for a region that has none. */
  readonly address: Address;
  readonly regions: readonly G1Region[];
  /** Those of its first region. */
  readonly role: string;
  readonly state: RemsetState;
}

/** One for each group, and for each other region that is in use. */
export const rememberedSets = resolver((vm): RememberedSet[] => {
  const { setOf, stateOf } = remsetLayout(vm);
  const { kindAt } = g1RegionTypes(vm);
  const sets = new Map<Address, RememberedSet & { regions: G1Region[] }>();
  for (const region of g1Regions(vm)) {
    const { role, generation } = kindAt(region.address);
    if (generation === 'none') continue;
    const address = setOf(region.address);
    const known = sets.get(address);
    if (!known)
      sets.set(address || region.address, {
        address,
        regions: [region],
        role,
        state: stateOf(region.address) ?? 'untracked',
      });
    else {
      known.regions.push(region);
      if (known.role !== role) sets.set(address, { ...known, role: generation });
    }
  }
  return [...sets.values()];
});

/** Refuses a card that is outside the heap, as one from a misread container would be. */
export function visitSet(vm: Vm, { address }: RememberedSet, visitor: SetVisitor): void {
  if (address === 0) return;
  const table = cardTableOf(vm);
  const limit = table.indexOf(table.layout.heap.end);
  remsetLayout(vm).read(address, {
    ...visitor,
    cards(first, count) {
      if (first < 0 || first + count > limit)
        throw new ImageError('corrupt', `the remembered set at ${hex(address)} has a card outside the heap`, address);
      visitor.cards(first, count);
    },
  });
}

export interface SetSummary {
  cards: number;
  /** What its containers and its table take, without what its allocator keeps in reserve. */
  bytes: number;
  readonly containers: Partial<Record<ContainerKind, number>>;
}

export function addToSummary(
  vm: Vm,
  set: RememberedSet,
  summary: SetSummary = { cards: 0, bytes: 0, containers: {} },
): SetSummary {
  visitSet(vm, set, {
    container(kind, _, bytes) {
      summary.containers[kind] = (summary.containers[kind] ?? 0) + 1;
      summary.bytes += bytes;
    },
    cards(_, count) {
      summary.cards += count;
    },
    overhead(bytes) {
      summary.bytes += bytes;
    },
  });
  return summary;
}

/** Tells whether a set has a card. */
export function membershipOf(vm: Vm, set: RememberedSet): (card: number) => boolean {
  const singles: number[] = [];
  const ranges: Range[] = [];
  const ignore = (): void => {};
  visitSet(vm, set, {
    container: ignore,
    overhead: ignore,
    cards: (first, count) =>
      void (count === 1 ? singles.push(first) : ranges.push({ start: first, end: first + count })),
  });
  const cards = Uint32Array.from(singles).sort();
  const whole = ranges.sort((a, b) => a.start - b.start);
  let lastFound = -1;
  return (card) => {
    if (card === lastFound) return true;
    let first = 0;
    for (let end = cards.length; first < end; ) {
      const middle = (first + end) >>> 1;
      if (cards[middle] < card) first = middle + 1;
      else end = middle;
    }
    const isMember = (first < cards.length && cards[first] === card) || rangeAt(whole, card) !== undefined;
    if (isMember) lastFound = card;
    return isMember;
  };
}
