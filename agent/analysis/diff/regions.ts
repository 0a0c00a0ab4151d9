// Compares the heap's spaces and regions in two images.

import { hex, sizeOf } from '../../base/address.js';
import { type Region, regionsOf } from '../vm/regions.js';
import { type Change, OTHER_PROCESS, type Section } from './changes.js';

/**
 * The ways to match a region with its earlier self, tried in order. A numbered region keeps its number when its role
 * changes, and the two survivor spaces swap their names.
 */
const IDENTITIES: readonly ((region: Region) => string | number | undefined)[] = [
  ({ name }) => /#\d+$/.exec(name)?.[0],
  ({ start, name }) => (name.includes('#') ? undefined : start),
  ({ end, name }) => (name.includes('#') ? undefined : end),
  ({ name }) => name,
];

function describe(before: Region, after: Region): string[] {
  const side = (growth: number, end: string): string[] =>
    growth === 0 ? [] : [`${growth > 0 ? 'grown' : 'shrunk'} at its ${end} end`];
  // ZGC's addresses change colour, so a numbered region is compared by size alone.
  const [low, high] = after.name.includes('#')
    ? [0, sizeOf(after) - sizeOf(before)]
    : [before.start - after.start, after.end - before.end];
  const filling = (after.used ?? 0) - (before.used ?? 0);
  return [
    ...side(low, 'low'),
    ...side(high, 'high'),
    ...(before.role === after.role ? [] : [`was ${before.role}`]),
    ...(filling === 0 ? [] : [filling > 0 ? 'fuller' : 'emptier']),
  ];
}

function change(before: Region | undefined, after: Region | undefined, words: string): Change {
  const { kind, name, start, end } = (after ?? before) as Region;
  const [sizeBefore, sizeAfter] = [before, after].map((region) => (region ? sizeOf(region) : 0));
  const usedDelta = kind === 'space' ? (after?.used ?? 0) - (before?.used ?? 0) : null;
  return {
    name,
    kind,
    before: sizeBefore,
    after: sizeAfter,
    delta: sizeAfter - sizeBefore,
    usedDelta,
    change: words,
    start: hex(start),
    end: hex(end),
  };
}

export function compareRegions(earlier: readonly Region[], later: readonly Region[]): Change[] {
  const unmatched = new Set(earlier);
  const partners = new Map<Region, Region>();
  for (const identity of IDENTITIES) {
    const keyOf = (region: Region): string | undefined =>
      identity(region) === undefined ? undefined : `${region.kind} ${identity(region)}`;
    const candidates = new Map([...unmatched].map((region) => [keyOf(region), region]));
    candidates.delete(undefined);
    for (const region of later) {
      const partner = partners.has(region) ? undefined : candidates.get(keyOf(region));
      if (partner && unmatched.delete(partner)) partners.set(region, partner);
    }
  }
  const changes = later.map((region) => {
    const partner = partners.get(region);
    return change(partner, region, partner ? describe(partner, region).join(', ') : 'added');
  });
  return [
    ...changes.filter((each) => each.change !== ''),
    ...[...unmatched].map((region) => change(region, undefined, 'removed')),
  ];
}

export const regionChanges: Section = ({ before, after, isSameProcess, task }) =>
  isSameProcess ? compareRegions(regionsOf(before, task), regionsOf(after, task)) : OTHER_PROCESS;
