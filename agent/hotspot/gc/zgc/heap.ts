// Describes ZGC's pages as spaces of the heap. See HotSpot's gc/z/zPage.hpp.

import { type Address, WORD } from '../../../base/address.js';
import { wordAt } from '../../../io/byte-source.js';
import type { Vm } from '../../../typedb/vm.js';
import { collectorOf } from '../../runtime/layout.js';
import type { HeapModel, Space } from '../heap-model.js';
import { GRANULE, readPage, zgcLayout } from './layout.js';
import { generationalDecoders, isRelocatingInPlace, singleGenerationDecoders } from './pointers.js';

export function zgcHeap(vm: Vm): HeapModel {
  const { generational } = collectorOf(vm);
  const { offsetLimit, global } = zgcLayout(vm);
  // The single-generation heap is mapped once for each colour. We use the view that the JVM counted as good.
  const base = generational ? offsetLimit : global('AddressGoodMask');
  let concurrentPhase: string | undefined;
  const spaces = [...pageAddresses(vm)].map((address): Space => {
    const { type, generation, start: offset, top, end, sequence } = readPage(vm, address);
    const role = generational ? `${generation} ${type}` : type;
    // A page that is compacted in place has objects above its top until that is done.
    const isCompacting = isRelocatingInPlace(vm, offset);
    if (isCompacting) concurrentPhase = 'ZGC was compacting a page in place';
    const objectsEnd = isCompacting ? end : top;
    // On 11 a page whose memory was taken away stays in the table until the next cycle.
    const usedEnd = vm.image.isOnlyReserved(base + offset) ? offset : objectsEnd;
    return {
      name: `${role} #${offset / GRANULE}`,
      role,
      generation,
      sequence,
      humongous: type === 'large' ? 'start' : undefined,
      start: base + offset,
      top: base + usedEnd,
      end: base + end,
    };
  });
  return {
    spaces,
    mustBeTraced: true,
    concurrentPhase,
    ...(generational ? generationalDecoders(vm) : singleGenerationDecoders(vm)),
  };
}

function pageAddresses(vm: Vm): Set<Address> {
  const { pageMap, granules } = zgcLayout(vm);
  const map = vm.memory.bytes(pageMap, WORD * granules);
  const entries = new DataView(map.buffer, map.byteOffset, map.length);
  const pages = new Set<Address>();
  for (let at = 0; at < map.length; at += WORD) {
    // On 11 the lowest bit marks a page that is being relocated.
    if (entries.getUint32(at + 4) !== 0 || entries.getUint32(at) !== 0) pages.add(wordAt(map, at) - (map[at] & 1));
  }
  return pages;
}
