import { type Address, WORD } from '../../../base/address.js';
import { bounded, ImageError, LIMITS } from '../../../base/errors.js';
import { resolver } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { collectorOf } from '../../runtime/layout.js';

export const GRANULE = 2 ** 21;

export interface ZgcLayout {
  /** Names start with Z, or with X for the single-generation ZGC in the releases that have both. */
  readonly prefix: string;
  readonly heap: VMObject;
  /** The number of heap offsets, which is also the lowest bit above them in an address. */
  readonly offsetLimit: number;
  /** The array of page pointers, one for each granule. */
  readonly pageMap: Address;
  readonly granules: number;
  global(name: string): number;
}

export const zgcLayout = resolver((vm): ZgcLayout => {
  const { memory, types } = vm;
  const prefix = !collectorOf(vm).generational && types.findType('XHeap') ? 'X' : 'Z';
  const heap = vm.statics('Universe').follow('_collectedHeap', `${prefix}CollectedHeap`).struct('_heap');
  const globals = vm.statics(`${prefix}GlobalsForVMStructs`).follow('_instance_p');
  const global = (name: string): number => memory.word(globals.pointer(`_${prefix}${name}`));
  // On 11 the mask is a constant.
  const offsetLimit =
    1 +
    (globals.has(`_${prefix}AddressOffsetMask`) ? global('AddressOffsetMask') : types.constant('ZAddressOffsetMask'));
  const map = heap.struct(['_page_table', '_pagetable']).struct('_map');
  // Where the array's pointer is not the map's first field, its length is.
  const granules = bounded(
    map.addressOf('_map') > map.address ? memory.word(map.address) : offsetLimit / GRANULE,
    'heap regions',
  );
  return { prefix, heap, offsetLimit, global, granules, pageMap: map.pointer('_map') };
});

/** Generational ZGC's forwarding maps, young then old. A generation points at the allocator and the page table just before its map's length and pointer. */
export const zgcGenerationMaps = resolver((vm): Address[] => {
  const { memory } = vm;
  const { heap } = zgcLayout(vm);
  const signature = [heap.addressOf('_page_allocator'), heap.addressOf('_page_table')];
  const maps: Address[] = [];
  for (let at = heap.address; at < heap.address + vm.types.type('ZHeap').size; at += WORD) {
    if (
      signature.every((value, i) => memory.word(at + WORD * i) === value) &&
      memory.word(at + 2 * WORD) <= LIMITS['heap regions']
    )
      maps[memory.u8(at - WORD)] = memory.word(at + 3 * WORD);
  }
  if (maps.length !== 2 || !maps[0])
    throw new ImageError('unsupported', "ZGC's forwarding tables were not found in this build");
  return maps;
});
