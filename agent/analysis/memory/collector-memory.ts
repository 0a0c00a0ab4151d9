// Finds the memory of a collector's bitmaps, tables and queues. vmStructs does not export them, so they are found by
// following pointers from the collector's own objects to mappings that nothing else owns.

import type { Address, Range } from '../../base/address.js';
import { PAGE, rangeAt, WORD } from '../../base/address.js';
import { probe } from '../../base/errors.js';
import { collectedHeap } from '../../hotspot/gc/layout.js';
import { CHUNK, chunkSize } from '../../process/malloc/arenas.js';
import { libjvmWords } from '../../typedb/libjvm-data.js';
import type { Vm } from '../../typedb/vm.js';

const DEEPEST = 5;
const MOST_OBJECTS = 50_000;
const LARGEST_RANGE = 2 ** 44;
const LARGEST_OBJECT = 1 << 16;
/** The unit of the capacity of G1's mark stack. */
const MARK_CHUNK = 1 << 13;
/** The classes whose static members belong to a collector. */
const COLLECTOR_STATIC = /^_ZN\d+(PS|ParallelScav|ParCompact|G1|Z[A-Z]|X[A-Z]|Shenandoah|CMS|BarrierSet)/;

/**
 * Reads a range at a slot. A pointer counts as a range's start only if an end or a size lies beside it, since a guess could
 * claim a neighbour's memory.
 */
function rangeFrom({ memory: { scanning: memory } }: Vm, slot: Address, limit: Address): Range | undefined {
  const [before, start, after] = [-1, 0, 1].map((word) => memory.word(slot + WORD * word));
  const ends = [after, start + after, start + WORD * after, start + WORD * before, start + MARK_CHUNK * before];
  const end = ends.find((each) => each > start + PAGE && each <= limit && each % PAGE === 0);
  return end === undefined ? undefined : { start, end };
}

/** The collector's mappings among the `unowned` ranges. `isMalloced` tells where the collector's own C++ objects can be. */
export function collectorMemory(vm: Vm, unowned: readonly Range[], isMalloced: (address: Address) => boolean): Range[] {
  const { libjvm } = vm;
  // The unused parts of its objects have whatever malloc had there before.
  const memory = vm.memory.scanning;
  const claims: Range[] = [];
  const seen = new Set<Address>();
  let next: Range[] = [];
  const visit = (pointer: Address): void => {
    if (pointer % WORD !== 0 || seen.has(pointer) || seen.size === MOST_OBJECTS || !isMalloced(pointer)) return;
    seen.add(pointer);
    // With NMT, a header of its own lies between malloc's and the object.
    const sizes = [1, 2].map((headers) => chunkSize(memory, pointer - headers * CHUNK.data));
    const size = sizes.find((each) => each >= CHUNK.least && each <= LARGEST_OBJECT && each % CHUNK.alignment === 0);
    if (size) next.push({ start: pointer, end: pointer + size - CHUNK.data });
  };
  const scan = ({ start, end }: Range): void => {
    // The end of one range can be the start of what another owner has mapped.
    const ends = new Set<Address>();
    for (let slot = start; slot < end; slot += WORD) {
      const word = memory.word(slot);
      probe(() => visit(word));
      if (word % PAGE !== 0 || ends.has(word) || !vm.image.isMapped(word)) continue;
      const own = rangeAt(unowned, word);
      const range = rangeFrom(vm, slot, own?.end ?? word + LARGEST_RANGE);
      if (range) ends.add(range.end);
      if (range && own) claims.push(range);
    }
  };
  visit(collectedHeap(vm).address);
  for (const { address } of libjvmWords(vm))
    if (COLLECTOR_STATIC.test(libjvm.symbolAt(address)?.name ?? '')) next.push({ start: address, end: address + WORD });
  for (let depth = 0; depth <= DEEPEST; depth++) {
    const objects = next;
    next = [];
    for (const object of objects) probe(() => scan(object));
  }
  return claims;
}
