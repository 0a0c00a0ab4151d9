// Sums up glibc malloc's heap, by arena and by chunk size.

import { type Address, contains, hex, type Range, rangeAt, sizeOf, WORD } from '../../base/address.js';
import { totalSize } from '../../base/ranges.js';
import type { Task } from '../../base/task.js';
import { type Arena, CHUNK } from '../../process/malloc/arenas.js';
import { type ChunkVisitor, fastChunks, walkMallocHeap } from '../../process/malloc/chunks.js';
import { partialResolver, type Vm } from '../../typedb/vm.js';
import { ownershipOf } from './owners.js';

/** The used chunks of one size. */
export interface SizeClass {
  readonly size: number;
  count: number;
  /** The 1st, 2nd, 4th, 8th and so on, as the addresses that malloc returned. The last is the most typical. */
  readonly samples: Address[];
}

export interface ArenaUse {
  readonly address: Address;
  inUse: number;
  free: number;
  /** The bytes after a damaged chunk, which cannot be walked. */
  unparsed: number;
}

export interface MallocUse {
  /** The most bytes first. */
  readonly sizes: readonly SizeClass[];
  readonly arenas: readonly ArenaUse[];
  readonly mmapped: { readonly count: number; readonly bytes: number };
}

/** Sizes below this are looked up in an array. */
const SMALL = 1 << 16;

class SizeClasses {
  private readonly small = new Array<SizeClass | undefined>(SMALL / CHUNK.alignment).fill(undefined);
  readonly all = new Map<number, SizeClass>();

  add(chunk: Address, size: number): void {
    const own = (size < SMALL ? this.small[size / CHUNK.alignment] : this.all.get(size)) ?? this.create(size);
    own.count++;
    const isPowerOfTwo = (own.count & (own.count - 1)) === 0;
    if (isPowerOfTwo) own.samples.push(chunk + CHUNK.data);
  }

  private create(size: number): SizeClass {
    const created = { size, count: 0, samples: [] };
    this.all.set(size, created);
    if (size < SMALL) this.small[size / CHUNK.alignment] = created;
    return created;
  }
}

function measureArena({ image }: Vm, arena: Arena, classes: SizeClasses, task: Task): ArenaUse {
  const use = { address: arena.address, inUse: 0, free: 0, unparsed: 0 };
  const fast = task.attempt(`malloc's arena at ${hex(arena.address)}`, () => fastChunks(image, arena));
  for (const [index, heap] of arena.heaps.entries()) {
    task.progress("Walking malloc's arenas", index, arena.heaps.length);
    const before = use.inUse + use.free;
    const visit: ChunkVisitor = (chunk, size, isFree) => {
      if (isFree || (size <= LARGEST_FAST && fast?.has(chunk))) use.free += size;
      else {
        use.inUse += size;
        classes.add(chunk, size);
      }
    };
    const isWhole = task.attempt("malloc's heap", () => walkMallocHeap(image, arena, heap, visit) ?? true);
    if (!isWhole) use.unparsed += sizeOf(heap) - (use.inUse + use.free - before);
  }
  return use;
}

const LARGEST_FAST = 176;

export const mallocUse = partialResolver((vm, task): MallocUse => {
  const { arenas, mmappedChunks } = ownershipOf(vm, task);
  const classes = new SizeClasses();
  const uses = arenas.map((arena) => measureArena(vm, arena, classes, task));
  for (const chunk of mmappedChunks) classes.add(chunk.start, sizeOf(chunk));
  return {
    sizes: [...classes.all.values()].sort((a, b) => b.size * b.count - a.size * a.count || b.size - a.size),
    arenas: uses,
    mmapped: { count: mmappedChunks.length, bytes: totalSize(mmappedChunks) },
  };
});

/** The chunk that an address lies in, with its header. */
export function chunkAt(vm: Vm, address: Address, task: Task): (Range & { isFree: boolean }) | undefined {
  const { arenas, mmappedChunks } = ownershipOf(vm, task);
  const mapped = rangeAt(mmappedChunks, address);
  if (mapped) return { ...mapped, isFree: false };
  const arena = arenas.find(({ heaps }) => heaps.some((heap) => contains(heap, address)));
  const heap = arena?.heaps.find((each) => contains(each, address));
  if (!arena || !heap) return undefined;
  let found: (Range & { isFree: boolean }) | undefined;
  const visit: ChunkVisitor = (start, size, isFree) => {
    // A used block runs on into the first word of the next chunk.
    if (address >= start + WORD && address < start + size + WORD)
      found = { start, end: start + size, isFree: isFree || fastChunks(vm.image, arena).has(start) };
  };
  task.attempt("malloc's heap", () => walkMallocHeap(vm.image, arena, heap, visit));
  return found;
}
