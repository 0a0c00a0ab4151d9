// Divides all of the process's memory among its owners, with the reserved, committed and resident size of each.

import { byStart, PAGE, type Range, rangeAt, sizeOf } from '../../base/address.js';
import { intersect, pagesOf, splitBy } from '../../base/ranges.js';
import type { Task } from '../../base/task.js';
import { allBlobs, type CodeBlob } from '../../hotspot/code/code-cache.js';
import { hasHeap } from '../../hotspot/gc/layout.js';
import { countsStacksLate } from '../../hotspot/runtime/nmt/layout.js';
import { type NmtCategory, nmtCategories } from '../../hotspot/runtime/nmt/summary.js';
import { withoutDeletedMark } from '../../process/file-search.js';
import type { Image } from '../../process/image.js';
import { isSharedAnonymous, type Mapping, writtenBytes, writtenStackBytes } from '../../process/residence.js';
import { partialResolver, type Vm } from '../../typedb/vm.js';
import { allocatedRanges, withHeapOnce } from './heap-residence.js';
import { CATEGORIES, type Category, ownershipOf } from './owners.js';

export interface Sizes {
  readonly reserved: number;
  readonly committed: number;
  readonly resident: number;
}

/** A mapping, or the part of it that one category has. */
export interface OwnedMapping extends Range, Sizes {
  readonly category: Category;
  readonly path?: string;
}

export interface Footprint {
  readonly mappings: readonly OwnedMapping[];
  /** The most resident first. */
  readonly categories: readonly (Sizes & { readonly category: Category })[];
  /** The resident sizes come from the pages that the image holds, and not from the kernel. */
  readonly isEstimated: boolean;
}

type Part = Range & { readonly category: Category };

/**
 * A core can hold all of a mapped file, whether the process had read it or not. These are the files that a JVM reads most
 * of, so only they count as resident.
 */
const MOSTLY_READ = /\.so[.\d]*$|\.(jsa|aot)$|hsperfdata/;

function estimate(image: Image, { path }: Mapping, part: Part, allocated: readonly Range[]): number {
  if (path !== undefined && !isSharedAnonymous(path) && !MOSTLY_READ.test(withoutDeletedMark(path).replace(/ .*/, '')))
    return 0;
  if (path === undefined && part.category === 'files' && !image.libraryAt(part.start)) return 0;
  if (part.category === 'java-heap')
    return splitBy(part, allocated).reduce(
      (sum, each) => sum + (each.isInside ? sizeOf(each) : writtenBytes(image, each)),
      0,
    );
  return part.category === 'thread-stacks' ? writtenStackBytes(image, part) : writtenBytes(image, part);
}

/**
 * The kernel gives one resident size for a whole mapping. If the mapping has several owners, each gets its written pages,
 * and a share of the rest.
 */
function shareOut(image: Image, resident: number, parts: readonly Part[]): number[] {
  if (parts.length === 1) return [resident];
  const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
  const written = parts.map((part) => writtenBytes(image, part));
  const rest = resident - sum(written);
  // Pages of zeros, and unused heap, can be resident without being stored.
  const weights = rest < 0 ? written : parts.map((part, index) => sizeOf(part) - written[index]);
  const shares = written.map((bytes, index) => bytes + Math.trunc((rest * weights[index]) / Math.max(1, sum(weights))));
  return shares.with(0, shares[0] + resident - sum(shares));
}

export const footprintOf = partialResolver((vm, task): Footprint => {
  const { image } = vm;
  const { mappings: listed, ranges } = ownershipOf(vm, task);
  const ofHeap = <T>(read: () => T): T | undefined => (hasHeap(vm) ? task.attempt('the heap', read) : undefined);
  const all = ofHeap(() => withHeapOnce(vm, listed)) ?? listed;
  const isEstimated = all.some(({ resident }) => resident === undefined);
  const allocated = isEstimated ? pagesOf(ofHeap(() => allocatedRanges(vm, task)) ?? [], PAGE) : [];
  const owned = [...ranges].flatMap(([category, some]) => some.map((range) => ({ ...range, category }))).sort(byStart);
  const mappings = all.flatMap((mapping, index) => {
    task.progress('Measuring the mappings', index, all.length);
    const parts = intersect([mapping], owned).map(
      ({ start, end }): Part => ({ start, end, category: rangeAt(owned, start)?.category ?? 'unknown' }),
    );
    const { isCommitted, path, resident } = mapping;
    const shares =
      resident === undefined
        ? parts.map((part) => (isCommitted ? estimate(image, mapping, part, allocated) : 0))
        : shareOut(image, resident, parts);
    return parts.map((part, at) => ({
      ...part,
      path,
      reserved: sizeOf(part),
      committed: isCommitted ? sizeOf(part) : 0,
      resident: shares[at],
    }));
  });
  const categories = CATEGORIES.map((category) => {
    const own = mappings.filter((mapping) => mapping.category === category);
    const total = (size: keyof Sizes): number => own.reduce((sum, mapping) => sum + mapping[size], 0);
    return { category, reserved: total('reserved'), committed: total('committed'), resident: total('resident') };
  });
  return {
    mappings,
    categories: categories.sort((a, b) => b.resident - a.resident),
    isEstimated,
  };
});

export const sizesOf = (vm: Vm, wanted: Category, task: Task): Sizes =>
  footprintOf(vm, task).categories.find(({ category }) => category === wanted) as Sizes;

/** The VM's own accounts, as jcmd prints them, the most committed first. */
export function nmtSummary(vm: Vm, task: Task): NmtCategory[] {
  const all = nmtCategories(vm);
  const stacks = all.find(({ category }) => category === 'Thread Stack');
  const ofStacks = (): number => sizesOf(vm, 'thread-stacks', task).resident;
  const withStacks = (own: NmtCategory): NmtCategory => ({
    ...own,
    reserved: own.reserved + (stacks?.reserved ?? 0),
    committed: own.committed + (countsStacksLate(vm) ? ofStacks() : (stacks?.committed ?? 0)),
  });
  return all
    .filter((each) => each !== stacks && each.reserved > 0)
    .map((each) => (each.category === 'Thread' ? withStacks(each) : each))
    .sort((a, b) => b.committed - a.committed);
}

export interface CodeUse {
  readonly kind: string;
  count: number;
  bytes: number;
}

function kindOfBlob(vm: Vm, { name, address, isMethod, isNativeWrapper }: CodeBlob): string {
  if (isNativeWrapper) return 'native method wrappers';
  if (isMethod) return `methods at tier ${vm.object('nmethod', address).number('_comp_level')}`;
  if (/adapters/i.test(name)) return 'adapters';
  return name === 'Interpreter' ? 'interpreter' : 'stubs and buffers';
}

export function codeUse(vm: Vm, task: Task): CodeUse[] {
  const kinds = new Map<string, CodeUse>();
  task.attempt('the code cache', () => {
    for (const { blob, bytes } of allBlobs(vm)) {
      const kind = kindOfBlob(vm, blob);
      const use = kinds.get(kind) ?? { kind, count: 0, bytes: 0 };
      kinds.set(kind, use);
      use.count++;
      use.bytes += bytes;
    }
  });
  return [...kinds.values()].sort((a, b) => b.bytes - a.bytes);
}
