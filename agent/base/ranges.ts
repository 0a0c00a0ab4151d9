// Set operations on lists of address ranges.

import type { Address, Range } from './address.js';
import { alignDown, alignUp, byStart, firstEndingAfter, sizeOf } from './address.js';

/**
 * Sorts ranges, joins those that touch or overlap, and drops the empty ones. The other functions here call such a list
 * merged.
 */
export function mergeRanges(ranges: readonly Range[]): Range[] {
  const merged: { start: Address; end: Address }[] = [];
  for (const { start, end } of ranges.filter((range) => range.end > range.start).sort(byStart)) {
    const last = merged.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else merged.push({ start, end });
  }
  return merged;
}

/**
 * Cuts `range` wherever one of the `merged` ranges starts or ends, and says of each piece whether it is inside one of them.
 */
export function splitBy(range: Range, merged: readonly Range[]): (Range & { readonly isInside: boolean })[] {
  const parts: (Range & { isInside: boolean })[] = [];
  for (let start = range.start, index = firstEndingAfter(merged, start); start < range.end; ) {
    const next: Range | undefined = merged[index];
    const isInside = next !== undefined && next.start <= start;
    const end = Math.min(range.end, isInside ? next.end : (next?.start ?? range.end));
    parts.push({ start, end, isInside });
    if (isInside) index++;
    start = end;
  }
  return parts;
}

export const overlaps = (a: Range, b: Range): boolean => a.start < b.end && b.start < a.end;

const partsOf = (ranges: readonly Range[], merged: readonly Range[], inside: boolean): Range[] =>
  ranges.flatMap((range) => splitBy(range, merged).filter(({ isInside }) => isInside === inside));

export const intersect = (ranges: readonly Range[], merged: readonly Range[]): Range[] => partsOf(ranges, merged, true);
export const subtract = (ranges: readonly Range[], merged: readonly Range[]): Range[] => partsOf(ranges, merged, false);

/** The pages that these ranges touch, merged. */
export const pagesOf = (ranges: readonly Range[], pageSize: number): Range[] =>
  mergeRanges(ranges.map(({ start, end }) => ({ start: alignDown(start, pageSize), end: alignUp(end, pageSize) })));

export const EVERYWHERE: Range = { start: 0, end: Number.MAX_SAFE_INTEGER };

export const totalSize = (ranges: readonly Range[]): number => ranges.reduce((sum, range) => sum + sizeOf(range), 0);

/**
 * For a list of mappings from /proc. The kernel writes that in pieces, and lists a mapping again if it has grown or merged between
 * two of them. Where entries overlap, this keeps the later one.
 */
export function withoutRepeats<T extends Range>(listed: readonly T[]): T[] {
  const kept: T[] = [];
  for (const entry of listed) {
    let last = kept.pop();
    while (last && last.start >= entry.start) last = kept.pop();
    if (last) kept.push(last.end > entry.start ? { ...last, end: entry.start } : last);
    kept.push(entry);
  }
  return kept;
}
