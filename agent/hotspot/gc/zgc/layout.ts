import type { Range } from '../../../base/address.js';
import { type Address, hex, WORD } from '../../../base/address.js';
import { bounded, ImageError, LIMITS } from '../../../base/errors.js';
import { fact } from '../../../typedb/fact.js';
import { isAmong, optionalField } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { collectorOf } from '../../runtime/layout.js';
import type { Space } from '../heap-model.js';
import { collectedHeap, hasHeap } from '../layout.js';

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

function readLayout(vm: Vm): ZgcLayout {
  const { memory, types } = vm;
  const prefix = !collectorOf(vm).generational && isAmong(vm, { since: 21 }) ? 'X' : 'Z';
  const heap = collectedHeap(vm, `${prefix}CollectedHeap`).struct('_heap');
  const globals = vm.statics(`${prefix}GlobalsForVMStructs`).follow('_instance_p');
  const global = (name: string): number => memory.word(globals.pointer(`_${prefix}${name}`));
  // On 11 the mask is a constant.
  const isVariable = optionalField(vm, globals.type, `_${prefix}AddressOffsetMask`, { since: 17 });
  const offsetLimit = 1 + (isVariable ? global('AddressOffsetMask') : types.constant('ZAddressOffsetMask'));
  const map = heap.struct(['_page_table', '_pagetable']).struct('_map');
  // Where the array's pointer is not the map's first field, its length is.
  const granules = bounded(
    map.addressOf('_map') > map.address ? memory.word(map.address) : offsetLimit / GRANULE,
    'heap regions',
  );
  return { prefix, heap, offsetLimit, global, granules, pageMap: map.pointer('_map') };
}

const isZgc = (vm: Vm): boolean => collectorOf(vm).name === 'ZGC' && hasHeap(vm);

export const zgcLayout = fact({
  name: "ZGC's page table",
  appliesTo: isZgc,
  source: 'assumed',
  check: "its granules cover the heap's offsets",
  read: readLayout,
  holds: (_, { granules, offsetLimit }) => granules > 0 && granules * GRANULE <= offsetLimit,
});

/** ZPageType, and ZGenerationId. */
const PAGE_TYPES = ['small', 'medium', 'large'];
const GENERATIONS = ['young', 'old'] as const;

/** A ZPage. Its bounds are offsets in the heap. */
export interface ZgcPage extends Range {
  readonly top: number;
  readonly type: string;
  readonly sequence: number | undefined;
  readonly generation: Space['generation'];
}

export function readPage(vm: Vm, address: Address): ZgcPage {
  const { memory } = vm;
  const page = vm.object(`${zgcLayout(vm).prefix}Page`, address);
  const type = PAGE_TYPES[memory.u8(page.addressOf('_type'))];
  // A page's generation is in the unexported byte after its type.
  const generation = collectorOf(vm).generational ? GENERATIONS[memory.u8(page.addressOf('_type') + 1)] : 'none';
  if (!type || !generation)
    throw new ImageError('corrupt', `the ZGC page at ${hex(address)} has no valid type`, address);
  const range = page.struct('_virtual');
  const start = range.pointer('_start');
  const hasEnd = optionalField(vm, range.type, '_end', { until: 21 });
  const hasTop = optionalField(vm, page.type, '_top', { since: 17 });
  return {
    type,
    generation,
    sequence: optionalField(vm, page.type, '_seqnum', { since: 17 }) && page.number('_seqnum'),
    start,
    end: hasEnd ? range.pointer('_end') : start + range.number('_size'),
    // On 11 it follows the range.
    top: hasTop ? page.pointer('_top') : memory.word(range.address + 2 * WORD),
  };
}

/** The maps from granules to forwardings, young then old. 11 has none: its pages hold their own. */
export function forwardingMaps(vm: Vm): Address[] {
  if (collectorOf(vm).generational) return zgcGenerationMaps(vm);
  const { heap } = zgcLayout(vm);
  const hasMap = optionalField(vm, heap.type, '_forwarding_table', { since: 17 });
  return hasMap ? [heap.struct('_forwarding_table').struct('_map').pointer('_map')] : [];
}

/** ZForwarding::_ref_count as 26 exports it. 27 does not, and has a ZForwarding of the same size. */
const FORWARDING_OF_26 = { size: 184, refCount: 136 } as const;

/** The offset of that count, where there is one. */
export const forwardingCountOffset = fact<number | undefined>({
  name: "ZGC's claims on pages",
  appliesTo: isZgc,
  source: 'assumed',
  check: 'a forwarding exports its count, or has the size that it had when it did',
  read(vm) {
    const exported = optionalField(vm, `${zgcLayout(vm).prefix}Forwarding`, '_ref_count', { since: 17, until: 26 });
    return exported?.offset ?? (isAmong(vm, { since: 27 }) ? FORWARDING_OF_26.refCount : undefined);
  },
  holds: (vm) =>
    isAmong(vm, { until: 26 }) ||
    vm.types.findField('ZForwarding', '_ref_count') !== undefined ||
    vm.types.type('ZForwarding').size === FORWARDING_OF_26.size,
});

/** On aarch64 a generational pointer's address starts at a fixed bit, and its remap bits are inverted. */
export const hasFixedPointerShift = (vm: Vm): boolean => vm.image.core.cpu.name === 'aarch64';

/** A ZGeneration has its id, and pointers to the allocator and the page table, just before its map's length and pointer. */
function searchGenerationMaps(vm: Vm): Address[] {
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
}

export const zgcGenerationMaps = fact({
  name: "ZGC's forwarding tables",
  appliesTo: (vm) => isZgc(vm) && collectorOf(vm).generational,
  source: 'derived by a scan',
  check: "both generations point at the heap's allocator and page table",
  read: searchGenerationMaps,
});

/** The addresses that it may set aside: one view of the heap, or four with an unused one between them. */
export function zgcAddressSpace(vm: Vm): Range {
  const { offsetLimit } = zgcLayout(vm);
  return { start: offsetLimit, end: (collectorOf(vm).generational ? 2 : 5) * offsetLimit };
}
