import type { Address } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import type { Vm } from '../../../typedb/vm.js';
import { releaseOf } from '../../runtime/layout.js';
import type { HeapModel, Space } from '../heap-model.js';
import { markBitmap } from '../mark-bitmap.js';
import { g1Marking, g1Regions, g1TypeOffset } from './layout.js';

/** These bits of a region's tag have kept their meaning in every release. */
const TAG = { variant: 1, young: 2, humongous: 4 } as const;

export function g1Heap(vm: Vm, _address: Address, inPause: boolean): HeapModel {
  const archiveMask = vm.types.findConstant('HeapRegionType::ArchiveMask') ?? 0;
  const kindOf = (tag: number): Pick<Space, 'role' | 'generation' | 'humongous'> => {
    if (tag === 0) return { role: 'free', generation: 'none' };
    if (tag & TAG.young) return { role: tag & TAG.variant ? 'survivor' : 'eden', generation: 'young' };
    if (tag & TAG.humongous)
      return { role: 'humongous', generation: 'old', humongous: tag & TAG.variant ? 'continued' : 'start' };
    return { role: tag & archiveMask ? 'archive' : 'old', generation: 'old' };
  };
  const spaces = g1Regions(vm).map(({ index, address, start, top, end }): Space => {
    const tag = vm.memory.u32(address + g1TypeOffset(vm));
    const kind = kindOf(tag);
    // From 16 the objects of an open archive region can die (JDK-8253081). The variant bit means a closed one.
    const isOpenArchive = kind.role === 'archive' && !(tag & TAG.variant) && releaseOf(vm).major >= 16;
    const marked: Space['marked'] = () => {
      const { bitmap, limitOffset } = g1Marking(vm);
      const limit = Math.min(top, vm.memory.word(address + limitOffset));
      if (limit <= start) return undefined;
      const liveness = markBitmap(vm.memory, bitmap);
      // G1 frees a region in which it marked nothing, so this would be the wrong bitmap.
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
