// Describes G1's regions as spaces of the heap. See HotSpot's gc/g1/g1HeapRegionType.hpp.

import type { Address } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import type { Vm } from '../../../typedb/vm.js';
import type { HeapModel, Space } from '../heap-model.js';
import { markBitmap } from '../mark-bitmap.js';
import { g1Marking, g1MarkLimitOffset, g1Regions, g1RegionTypes } from './layout.js';

export function g1Heap(vm: Vm, _address: Address, inPause: boolean): HeapModel {
  const { kindAt } = g1RegionTypes(vm);
  const spaces = g1Regions(vm).map(({ index, address, start, top, end }): Space => {
    const { isOpenArchive, ...kind } = kindAt(address);
    const marked: Space['marked'] = () => {
      const limit = Math.min(top, vm.memory.word(address + g1MarkLimitOffset(vm)));
      if (limit <= start) return undefined;
      const liveness = markBitmap(vm.memory, g1Marking(vm).bitmap);
      // G1 frees a region in which it has marked nothing. So if a region in use has no marks, we have found the wrong
      // bitmap.
      if (!isOpenArchive && limit === top && liveness.nextLive(start, top) === top) {
        throw new ImageError(
          'corrupt',
          `nothing in region ${index} is marked, so its dead objects are counted too`,
          start,
        );
      }
      return { liveness, end: limit };
    };
    return {
      name: `${kind.role} #${index}`,
      ...kind,
      start,
      // A full collection fills free regions before it calls them old.
      top: kind.role === 'free' && !inPause ? start : top,
      end,
      marked: kind.role === 'old' || isOpenArchive ? marked : undefined,
    };
  });
  return { spaces };
}
