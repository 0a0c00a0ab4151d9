// glibc's arenas. Its libc has no symbol for them, and their layout has changed, so they are found by their shape.

import type { Address, Range } from '../../base/address.js';
import { alignDown, alignUp, hex, PAGE, WORD } from '../../base/address.js';
import { bounded, ImageError, probe } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import type { AddressSpace } from '../address-space.js';
import type { Image } from '../image.js';
import type { Library } from '../library.js';

/** A stretch in which chunks lie end to end. */
export interface MallocHeap extends Range {
  /** With its header, and what is reserved for it to grow into. */
  readonly reserved: Range;
  /**
   * It belongs to the main arena, which grows with sbrk. Other code can call sbrk too, so it may have foreign memory inside
   * it.
   */
  readonly growsByBreak?: boolean;
}

/** A malloc_state. */
export interface Arena {
  readonly address: Address;
  /** A thread was changing it. */
  readonly isLocked: boolean;
  /** The free chunk at the end of its newest heap. */
  readonly top: Address;
  /** What it has taken from the kernel. */
  readonly systemBytes: number;
  readonly heaps: readonly MallocHeap[];
  /** The slots that head its lists of small free chunks. None from glibc 2.43. */
  readonly fastBins: readonly Address[];
}

export const CHUNK = { size: 8, data: 16, alignment: 16, least: 32 } as const;
export const CHUNK_FLAG = { previousInUse: 1, mmapped: 2, all: 8 } as const;
const BINS = 127;
const BIN_SIZE = 16;
const FAST_BINS = 10;
/** The fields of a malloc_state, from its bins. What lies before `top` has varied. */
const FROM_BINS = { top: -16, next: 2048, systemBytes: 2072, end: 2088 } as const;
const LONGEST_HEAD = 128;
const FLAGS = { offset: 4, nonContiguous: 2 } as const;
/**
 * Each heap of an arena other than the main one starts with a heap_info, at a multiple of the heap's largest size. That is
 * 64 MB, or four huge pages.
 */
const HEAP_SIZES = [2 ** 26, 2 ** 23, 2 ** 32];
const HEAP_INFO = { arena: 0, previous: 8, size: 16 } as const;
const MOST_ARENAS = 1 << 16;

export function chunkSize(memory: AddressSpace, chunk: Address): number {
  const word = memory.word(chunk + CHUNK.size);
  return word - (word % CHUNK_FLAG.all);
}

/**
 * An empty bin links to itself. Its links are treated as those of a chunk that starts just before it, so that is where they
 * point.
 */
const isEmptyBin = (memory: AddressSpace, bin: Address): boolean =>
  memory.word(bin) === bin - CHUNK.data && memory.word(bin + WORD) === bin - CHUNK.data;

/** Tries one layout of malloc_state, given by `binsOffset`. It gives the arenas if their `next` fields then form a ring. */
function ringFrom(memory: AddressSpace, main: Address, binsOffset: number): Address[] | undefined {
  const ring: Address[] = [];
  for (let arena = main; ring.length < MOST_ARENAS; ) {
    // The last bin is never used.
    if (!isEmptyBin(memory, arena + binsOffset + BIN_SIZE * (BINS - 1))) return undefined;
    ring.push(arena);
    const next = memory.word(arena + binsOffset + FROM_BINS.next);
    if (next === main) return ring;
    if (next === arena) return undefined;
    arena = next;
  }
  return undefined;
}

function findRing(memory: AddressSpace, libc: Library): { ring: Address[]; binsOffset: number } {
  for (const { start, end } of libc.writableRanges) {
    for (let last = alignUp(start, WORD); last + BIN_SIZE <= end; last += WORD) {
      if (!isEmptyBin(memory, last) || isEmptyBin(memory, last + BIN_SIZE)) continue;
      const bins = last - BIN_SIZE * (BINS - 1);
      for (let binsOffset = 2 * WORD; binsOffset <= LONGEST_HEAD; binsOffset += WORD) {
        const ring = probe(() => ringFrom(memory, bins - binsOffset, binsOffset));
        if (ring) return { ring, binsOffset };
      }
    }
  }
  throw new ImageError('unsupported', `nothing in ${libc.name} checks out as malloc's main arena`);
}

function mainHeap(memory: AddressSpace, arena: Address, top: Address, systemBytes: number): MallocHeap[] {
  if (systemBytes === 0) return [];
  if (memory.u32(arena + FLAGS.offset) & FLAGS.nonContiguous)
    throw new ImageError('unsupported', 'it could not grow by brk, and does not record where its pieces are', arena);
  const end = top + chunkSize(memory, top);
  const reserved = { start: end - systemBytes, end };
  return [{ start: alignUp(reserved.start, CHUNK.alignment), end, reserved, growsByBreak: true }];
}

function otherHeaps(memory: AddressSpace, arena: Address, top: Address, arenaEnd: Address): MallocHeap[] {
  const isOwn = (heap: Address): boolean => probe(() => memory.word(heap + HEAP_INFO.arena)) === arena;
  const heapSize = HEAP_SIZES.find((size) => arena % size < PAGE && isOwn(alignDown(top, size))) ?? HEAP_SIZES[0];
  const headerSize = arena % heapSize;
  const heaps: MallocHeap[] = [];
  for (let heap = alignDown(top, heapSize); heap !== 0; heap = memory.word(heap + HEAP_INFO.previous)) {
    const size = memory.word(heap + HEAP_INFO.size);
    if (memory.word(heap + HEAP_INFO.arena) !== arena || size > heapSize)
      throw new ImageError('corrupt', `the heap at ${hex(heap)} does not belong to it`, heap);
    const start = alignUp(heap + headerSize === arena ? arenaEnd : heap + headerSize, CHUNK.alignment);
    bounded(
      heaps.push({ start, end: heap + size, reserved: { start: heap, end: heap + heapSize } }),
      'entries in one chain',
    );
  }
  return heaps;
}

/** The main one first. */
export function arenasOf({ memory }: Image, libc: Library, task: Task): Arena[] {
  const { ring, binsOffset } = findRing(memory, libc);
  return ring.map((address, index) => {
    const bins = address + binsOffset;
    const top = memory.word(bins + FROM_BINS.top);
    const systemBytes = memory.word(bins + FROM_BINS.systemBytes);
    const firstFast = bins + FROM_BINS.top - WORD * FAST_BINS;
    const heaps = task.attempt(`malloc's arena at ${hex(address)}`, () =>
      index === 0
        ? mainHeap(memory, address, top, systemBytes)
        : otherHeaps(memory, address, top, bins + FROM_BINS.end),
    );
    const fastBins = Array.from({ length: firstFast > address ? FAST_BINS : 0 }, (_, bin) => firstFast + WORD * bin);
    return { address, top, systemBytes, isLocked: memory.u32(address) !== 0, heaps: heaps ?? [], fastBins };
  });
}
