// Reads the chunks of metaspace, the native memory that holds class metadata. None of it is exported, and JEP 387 rewrote
// it in 16. See memory/metaspace/ in HotSpot.

import { type Address, hex, PAGE, type Range, WORD } from '../../base/address.js';
import { bounded, ImageError } from '../../base/errors.js';
import { totalSize } from '../../base/ranges.js';
import { fact } from '../../typedb/fact.js';
import type { Vm } from '../../typedb/vm.js';
import { klassLayout } from '../classes/layout.js';
import { arenaFields, arenasOffset, isElastic, oldManager, reservationOffset } from './layout.js';

/** What one ClassLoaderData has of metaspace. */
export interface LoaderMetaspace {
  readonly chunks: readonly Range[];
  readonly usedBytes: number;
}

/** Where a ClassLoaderData points to its metaspace: after the loader and one other word. */
const METASPACE_IN_LOADER_DATA = 2 * WORD;
/** A MetaspaceArena, a Metachunk, and the way from a ChunkManager to its first VirtualSpaceNode. */
const ELASTIC = {
  arena: { manager: 0, firstChunk: 16 },
  chunk: { base: 0, usedWords: 8, level: 24, next: 48, nextInSpace: 64 },
  firstNodeInList: 16,
} as const;
const ROOT_CHUNK_SIZES = [2 ** 22, 2 ** 24];
/** A Metachunk, which then lay at the start of its memory. */
const OLD_CHUNK = { words: 0, next: 8, node: 24 } as const;
const LARGEST_NODE = 2 ** 32;

function* chain({ memory }: Vm, first: Address, next: number): Generator<Address> {
  for (let link = first, count = 0; link !== 0; link = memory.word(link + next)) {
    bounded(++count, 'entries in one chain');
    yield link;
  }
}

/** Its arenas, or before 16 its space managers: one for classes, and one for all else. */
function arenasIn(vm: Vm, loaderData: Address): Address[] {
  const metaspace = vm.memory.word(loaderData + METASPACE_IN_LOADER_DATA);
  if (metaspace === 0) return [];
  const first = metaspace + arenasOffset(vm);
  return [first, first + WORD].map((slot) => vm.memory.word(slot)).filter((arena) => arena !== 0);
}

function chunksIn(vm: Vm, arena: Address): Address[] {
  const { memory } = vm;
  if (isElastic(vm))
    return [...chain(vm, memory.word(arenaFields(vm, arena) + ELASTIC.arena.firstChunk), ELASTIC.chunk.next)];
  return oldManager(vm).lists.flatMap((list) => [...chain(vm, memory.word(arena + list), OLD_CHUNK.next)]);
}

function bootLoaderData(vm: Vm): Address {
  const { objectClass, loaderData } = klassLayout(vm);
  return vm.memory.word(objectClass + loaderData);
}

/**
 * The size of the largest chunk, which differs between releases. A chunk of level n is that size halved n times, so it
 * follows from any chunk's level and the distance to its neighbour.
 */
function rootChunkSize(vm: Vm): number {
  const { memory } = vm;
  const { base, level, nextInSpace } = ELASTIC.chunk;
  for (const chunk of arenasIn(vm, bootLoaderData(vm)).flatMap((arena) => chunksIn(vm, arena))) {
    const next = memory.word(chunk + nextInSpace);
    const size = next && (memory.word(next + base) - memory.word(chunk + base)) * 2 ** memory.u8(chunk + level);
    if (ROOT_CHUNK_SIZES.includes(size)) return size;
  }
  throw new ImageError('unsupported', "the boot loader's metaspace has no chunks of a known layout");
}

function readMetaspace(vm: Vm, loaderData: Address, rootSize: number): LoaderMetaspace {
  const { memory } = vm;
  const arenas = arenasIn(vm, loaderData);
  const all = arenas.flatMap((arena) => chunksIn(vm, arena));
  const chunks = all.map((chunk) => {
    if (!isElastic(vm)) return { start: chunk, end: chunk + WORD * memory.word(chunk + OLD_CHUNK.words) };
    const start = memory.word(chunk + ELASTIC.chunk.base);
    return { start, end: start + rootSize / 2 ** memory.u8(chunk + ELASTIC.chunk.level) };
  });
  const counters = isElastic(vm)
    ? all.map((chunk) => chunk + ELASTIC.chunk.usedWords)
    : arenas.map((arena) => arena + oldManager(vm).usedWords);
  return { chunks, usedBytes: counters.reduce((sum, counter) => sum + WORD * memory.word(counter), 0) };
}

/** Gives the metaspace of a ClassLoaderData. */
export const metaspaceReader = fact<(loaderData: Address) => LoaderMetaspace>({
  name: 'metaspace',
  source: 'assumed',
  check: "the boot loader's chunks are mapped, and hold what it has used",
  read(vm) {
    const rootSize = isElastic(vm) ? rootChunkSize(vm) : 0;
    return (loaderData) => readMetaspace(vm, loaderData, rootSize);
  },
  holds(vm, read) {
    const { chunks, usedBytes } = read(bootLoaderData(vm));
    const bytes = totalSize(chunks);
    return (
      chunks.length > 0 &&
      usedBytes <= bytes &&
      chunks.every(({ start, end }) => vm.image.isMapped(start) && vm.image.isMapped(end - 1))
    );
  },
});

function firstNodeOf(vm: Vm, arena: Address): Address {
  const { memory } = vm;
  // The oldest chunk lies in the oldest node, which was then first in the list.
  if (!isElastic(vm))
    return chunksIn(vm, arena)
      .map((chunk) => memory.word(chunk + OLD_CHUNK.node))
      .reduce(olderNode(vm), 0);
  const list = memory.word(memory.word(arenaFields(vm, arena) + ELASTIC.arena.manager));
  return memory.word(list + ELASTIC.firstNodeInList);
}

const olderNode =
  (vm: Vm) =>
  (a: Address, b: Address): Address =>
    [...chain(vm, a, 0)].includes(b) ? a : b;

function reservationOf(vm: Vm, node: Address): Range {
  const { memory, image } = vm;
  const field = node + reservationOffset(vm);
  const start = memory.word(field);
  const size = memory.word(field + WORD);
  if (
    size > 0 &&
    size <= LARGEST_NODE &&
    size % PAGE === 0 &&
    image.isMapped(start) &&
    image.isMapped(start + size - 1)
  )
    return { start, end: start + size };
  throw new ImageError('unsupported', `the metaspace node at ${hex(node)} has no known layout`, node);
}

/** The addresses that are set aside for metaspace, with the compressed class space. */
export function metaspaceReservations(vm: Vm): Range[] {
  metaspaceReader(vm);
  const nodes = arenasIn(vm, bootLoaderData(vm)).flatMap((arena) => [...chain(vm, firstNodeOf(vm, arena), 0)]);
  return nodes.map((node) => reservationOf(vm, node));
}

/** Undefined where class pointers are not compressed. */
export function compressedClassSpace(vm: Vm): Range | undefined {
  metaspaceReader(vm);
  const arena = arenasIn(vm, bootLoaderData(vm)).at(1);
  return arena === undefined ? undefined : reservationOf(vm, firstNodeOf(vm, arena));
}
