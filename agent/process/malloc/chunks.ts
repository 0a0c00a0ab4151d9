// Walks the chunks of glibc's malloc. The layout is described at the top of glibc's malloc/malloc.c.

import type { Address, Range } from '../../base/address.js';
import { alignUp, byStart, hex, PAGE, rangeAt } from '../../base/address.js';
import { AddressSet } from '../../base/address-set.js';
import { ImageError } from '../../base/errors.js';
import type { AddressSpace } from '../address-space.js';
import type { Image } from '../image.js';
import type { Arena, MallocHeap } from './arenas.js';
import { CHUNK, CHUNK_FLAG, chunkSize } from './arenas.js';

/** The size counts the chunk's header. */
export type ChunkVisitor = (chunk: Address, size: number, isFree: boolean) => void;

const WINDOW = 1 << 18;
/** From glibc 2.32, "safe linking" stores each link XORed with its own address shifted right by this. */
const SAFE_LINKING_SHIFT = 12n;

/** The free chunks in the fast bins. They must be listed apart, since their headers still say that they are in use. */
export function fastChunks({ memory }: Image, { fastBins, heaps }: Arena): AddressSet {
  const sorted = heaps.toSorted(byStart);
  const found = new AddressSet(sorted.map(({ start, end }) => ({ start, top: end, end })));
  const isChunk = (address: Address): boolean =>
    address % CHUNK.alignment === 0 && rangeAt(sorted, address) !== undefined;
  for (const bin of fastBins) {
    for (let chunk = memory.word(bin); chunk !== 0; ) {
      if (!isChunk(chunk) || found.has(chunk))
        throw new ImageError('corrupt', `a list of free chunks is damaged at ${hex(chunk)}`, chunk);
      found.add(chunk);
      const slot = chunk + CHUNK.data;
      const plain = memory.word(slot);
      const revealed = Number(memory.u64(slot) ^ (BigInt(slot) >> SAFE_LINKING_SHIFT));
      chunk = revealed === 0 || isChunk(revealed) ? revealed : plain;
    }
  }
  return found;
}

function damagedChunk(chunk: Address, previous: Address | undefined, size: number, { isLocked }: Arena): ImageError {
  const cause =
    previous === undefined ? '' : `, as when the block at ${hex(previous + CHUNK.data)} before it is overrun`;
  const doubt = isLocked ? '; a thread was inside malloc, and may only have been changing it' : '';
  return new ImageError('corrupt', `the malloc chunk at ${hex(chunk)} claims ${size} bytes${cause}${doubt}`, chunk);
}

/** How many chunks in a row must be sound before the first is believed. */
const CONVINCING_RUN = 8;

const isSoundSize = (word: number, room: number): boolean =>
  word >= CHUNK.least && (word - (word & CHUNK_FLAG.previousInUse)) % CHUNK.alignment === 0 && word <= room + 1;

/**
 * Fenceposts are two headers that belong to no chunk. malloc leaves them where other code has called sbrk since it last
 * did.
 */
const areFenceposts = (memory: AddressSpace, chunk: Address): boolean =>
  chunkSize(memory, chunk) === CHUNK.data &&
  memory.word(chunk + CHUNK.data + CHUNK.size) === CHUNK.data + CHUNK_FLAG.previousInUse;

/** Nothing records how much memory that other code took, so this searches for the place where the chunks go on. */
function chunkAfterGap(memory: AddressSpace, { top }: Arena, { end }: MallocHeap, gap: Address): Address {
  const startsRun = (first: Address): boolean => {
    let chunk = first;
    for (let count = 0; count < CONVINCING_RUN && chunk !== top; count++, chunk += chunkSize(memory, chunk)) {
      if (count > 0 && areFenceposts(memory, chunk)) break;
      if (!isSoundSize(memory.word(chunk + CHUNK.size), end - chunk - CHUNK.data)) return false;
    }
    return true;
  };
  let chunk = gap;
  while (chunk < top && !(memory.u8(chunk + CHUNK.size) & CHUNK_FLAG.previousInUse && startsRun(chunk)))
    chunk += CHUNK.alignment;
  return chunk;
}

/** Visits the chunks of one heap in order. It throws at a damaged one, since nothing says where the next starts. */
export function walkMallocHeap({ memory }: Image, arena: Arena, heap: MallocHeap, visit: ChunkVisitor): void {
  const bytes = new Uint8Array(WINDOW);
  const words = new Uint32Array(bytes.buffer);
  let base = 0;
  let limit = 0;
  let previous: Address | undefined;
  let previousSize = 0;
  for (let chunk = heap.start; ; ) {
    if (chunk + CHUNK.data > limit) {
      base = chunk;
      // After a large chunk the next is likely to be large too.
      limit = Math.min(heap.end, base + (previousSize > PAGE ? CHUNK.data : WINDOW));
      memory.scanning.readInto(base, bytes.subarray(0, limit - base));
    }
    const at = (chunk - base + CHUNK.size) >>> 2;
    const size = words[at] - (words[at] & (CHUNK_FLAG.all - 1)) + words[at + 1] * 2 ** 32;
    const isTop = chunk === arena.top;
    // A heap that is full ends in a header or two that belong to no chunk.
    const isLast = !isTop && size <= CHUNK.data && heap.end - chunk <= 2 * CHUNK.least;
    const isGap = !isLast && size === CHUNK.data && heap.growsByBreak && areFenceposts(memory, chunk);
    const end = chunk + size + (isTop ? 0 : CHUNK.data);
    const isSound =
      isLast ||
      isGap ||
      (size >= CHUNK.least && size % CHUNK.alignment === 0 && end <= heap.end && !(words[at] & CHUNK_FLAG.mmapped));
    if (previous !== undefined) visit(previous, previousSize, isSound && !(words[at] & CHUNK_FLAG.previousInUse));
    if (!isSound) throw damagedChunk(chunk, previous, size, arena);
    if (isTop) visit(chunk, size, true);
    if (isTop || isLast) return;
    previous = isGap ? undefined : chunk;
    previousSize = size;
    chunk = isGap ? chunkAfterGap(memory.scanning, arena, heap, chunk + 2 * CHUNK.data) : chunk + size;
  }
}

/** The large chunks that have mappings of their own. Nothing lists them, so the pages of these ranges are searched. */
export function mmappedChunks({ memory: { scanning: memory }, layout }: Image, ranges: readonly Range[]): Range[] {
  const chunks: Range[] = [];
  for (const { start, end } of ranges) {
    for (let page = alignUp(layout.nextPresent(start), PAGE); page < end; ) {
      const claimed = memory.word(page + CHUNK.size) - CHUNK_FLAG.mmapped;
      const size = alignUp(claimed, PAGE);
      // From glibc 2.43 the size leaves room for a header at the end.
      const isChunk =
        size > 0 && [0, CHUNK.data].includes(size - claimed) && page + size <= end && memory.word(page) === 0;
      if (isChunk) chunks.push({ start: page, end: page + size });
      page = alignUp(layout.nextPresent(page + (isChunk ? size : PAGE)), PAGE);
    }
  }
  return chunks;
}
