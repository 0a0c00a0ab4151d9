// Gives each address of the process to one category.

import { type Address, alignDown, alignUp, PAGE, type Range, rangeAt, sizeOf, WORD } from '../../base/address.js';
import { probe } from '../../base/errors.js';
import { intersect, mergeRanges, pagesOf, subtract } from '../../base/ranges.js';
import type { Task } from '../../base/task.js';
import { codeHeaps } from '../../hotspot/code/code-cache.js';
import { cardTableOf } from '../../hotspot/gc/cards/card-table.js';
import { hasCardTable } from '../../hotspot/gc/cards/layout.js';
import { reservedHeap } from '../../hotspot/gc/layout.js';
import { zgcAddressSpace } from '../../hotspot/gc/zgc/layout.js';
import { metaspaceReservations } from '../../hotspot/metaspace/chunks.js';
import { archiveBounds } from '../../hotspot/runtime/archive/layout.js';
import { collectorOf } from '../../hotspot/runtime/layout.js';
import { javaThreads } from '../../hotspot/threads/java-threads.js';
import { libcOf } from '../../process/libc.js';
import { type Arena, arenasOf } from '../../process/malloc/arenas.js';
import { mmappedChunks } from '../../process/malloc/chunks.js';
import { isSharedAnonymous, type Mapping, mappingsOf } from '../../process/residence.js';
import { partialResolver, type Vm } from '../../typedb/vm.js';
import { allocatorOf } from './allocator.js';
import { nativeBuffers } from './buffers.js';
import { collectorMemory } from './collector-memory.js';

export const CATEGORIES = [
  'java-heap',
  'gc',
  'metaspace',
  'code-cache',
  'thread-stacks',
  'malloc',
  'files',
  'unknown',
] as const;
export type Category = (typeof CATEGORIES)[number];

export interface Ownership {
  readonly mappings: readonly Mapping[];
  /** Merged, and with no address in two of them. */
  readonly ranges: ReadonlyMap<Category, readonly Range[]>;
  readonly arenas: readonly Arena[];
  readonly mmappedChunks: readonly Range[];
}

/**
 * Whether a mapping is a thread's stack. The C library keeps its thread descriptor at the stack's upper end, and on x86-64
 * that has two pointers to itself.
 */
function isStack({ memory: { scanning: memory } }: Vm, { end }: Range): boolean {
  for (let slot = end - PAGE; slot < end - 2 * WORD; slot += WORD)
    if (memory.word(slot) === slot && memory.word(slot + 2 * WORD) === slot) return true;
  return false;
}

/** The stacks that have a guard page, including those of ended threads, which the C library keeps for reuse. */
function guardedStacks(vm: Vm, mappings: readonly Mapping[], task: Task): Range[] {
  const ofJava = mergeRanges(
    javaThreads(vm, task).flatMap((thread) => task.attempt("a thread's stack", () => thread.stack) ?? []),
  );
  const pointers = new Map(stackPointers(vm).map((sp) => [rangeAt(mappings, sp), sp]));
  const others = mappings.flatMap((mapping, index) => {
    const before = mappings[index - 1];
    const hasGuard = before?.end === mapping.start && !before.isCommitted && sizeOf(before) <= LARGEST_GUARD;
    if (!hasGuard || mapping.path || !mapping.isCommitted || rangeAt(ofJava, mapping.start)) return [];
    const sp = pointers.get(mapping);
    if (sp !== undefined) return [{ start: before.start, end: stackEnd(vm, mapping, sp) }];
    return probe(() => isStack(vm, mapping)) ? [{ start: before.start, end: mapping.end }] : [];
  });
  return [...ofJava, ...others];
}

/**
 * The stacks without a guard page, such as the first thread's. Nothing marks where one starts, so it is assumed to be no
 * larger than usual.
 */
const unguardedStacks = (vm: Vm, mappings: readonly Mapping[], unowned: readonly Range[]): Range[] =>
  stackPointers(vm).flatMap((sp) => {
    const mapping = rangeAt(unowned, sp) && rangeAt(mappings, sp);
    return mapping ? { start: Math.max(mapping.start, sp - USUAL_STACK), end: stackEnd(vm, mapping, sp) } : [];
  });

const stackPointers = ({ image: { core } }: Vm): Address[] =>
  core.threads.map(({ registers }) => Number(registers[core.cpu.sp]));
const USUAL_STACK = 1 << 23;

const LARGEST_GUARD = 1 << 16;
const LARGEST_THREAD_RECORD = 1 << 20;

/** The kernel joins a stack with what is mapped just above it. */
function stackEnd(vm: Vm, mapping: Range, sp: Address): Address {
  const limit = Math.min(mapping.end, sp + LARGEST_THREAD_RECORD);
  for (let end = alignUp(sp + 1, PAGE); end < limit; end += PAGE)
    if (probe(() => isStack(vm, { start: sp, end }))) return end;
  return alignDown(limit, PAGE);
}

export function javaHeapRanges(vm: Vm): Range[] {
  return [collectorOf(vm).name === 'ZGC' ? zgcAddressSpace(vm) : reservedHeap(vm)];
}

/** The ranges of mapped files. A library's .bss is in no file, but counts with the library. */
function fileRanges({ image }: Vm): Range[] {
  const paths = new Set(image.layout.mappings.map(({ path }) => path));
  const variables = [...paths].flatMap((path) => probe(() => image.library(path)?.writableRanges) ?? []);
  return [...image.layout.mappings.filter(({ path }) => !isSharedAnonymous(path)), ...pagesOf(variables, PAGE)];
}

const JIMAGE_MAGIC = 0xcafedada;

/** For a core that has no list of mapped files: the files that the JVM itself has a record of. */
function unlistedFiles(vm: Vm, mappings: readonly Mapping[], task: Task): Range[] {
  const modules = mappings.filter(({ start }) => probe(() => vm.memory.u32(start)) === JIMAGE_MAGIC);
  const buffers = nativeBuffers(vm, task).filter(({ kind }) => kind === 'mapped');
  return [...modules, ...buffers, ...[archiveBounds(vm) ?? []].flat()];
}

function glibcArenas(vm: Vm, task: Task): Arena[] {
  const { image } = vm;
  const libc = allocatorOf(vm) === 'glibc' ? libcOf(image) : undefined;
  return libc ? arenasOf(image, libc, task) : [];
}

export const ownershipOf = partialResolver((vm, task): Ownership => {
  const mappings = mappingsOf(vm.image);
  const ranges = new Map<Category, Range[]>();
  let unowned = mergeRanges(mappings);
  const claim = (category: Category, find: () => readonly Range[]): void => {
    const found = pagesOf(task.attempt(`the memory of ${category}`, find) ?? [], PAGE);
    ranges.set(category, mergeRanges([...(ranges.get(category) ?? []), ...intersect(unowned, found)]));
    unowned = subtract(unowned, found);
  };
  claim('java-heap', () => javaHeapRanges(vm));
  claim('code-cache', () => codeHeaps(vm).flatMap(({ reserved }) => reserved));
  claim('metaspace', () => metaspaceReservations(vm));
  claim('files', () => fileRanges(vm));
  if (!vm.image.listsFiles) claim('files', () => unlistedFiles(vm, mappings, task));
  claim('gc', () => (hasCardTable(vm) ? [cardTableOf(vm).storage] : []));
  const arenas = task.attempt("malloc's arenas", () => glibcArenas(vm, task)) ?? [];
  claim('malloc', () => arenas.flatMap(({ heaps }) => heaps.map(({ reserved }) => reserved)));
  claim('thread-stacks', () => guardedStacks(vm, mappings, task));
  const committed = mergeRanges(mappings.filter(({ isCommitted }) => isCommitted));
  const chunks =
    arenas.length > 0
      ? (task.attempt("malloc's own mappings", () => mmappedChunks(vm.image, intersect(unowned, committed))) ?? [])
      : [];
  claim('malloc', () => chunks);
  claim('thread-stacks', () => unguardedStacks(vm, mappings, unowned));
  // If the process used another malloc, that one's blocks have no owner either, and would be mistaken for the collector's
  // memory.
  const malloced = ranges.get('malloc') ?? [];
  if (arenas.length > 0)
    claim('gc', () =>
      vm.image.estimated('collector', () =>
        collectorMemory(vm, unowned, (address) => rangeAt(malloced, address) !== undefined),
      ),
    );
  claim('unknown', () => unowned);
  return { mappings, ranges, arenas, mmappedChunks: chunks };
});
