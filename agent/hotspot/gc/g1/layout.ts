// Finds G1's regions, their types and its marking bitmaps, much of which is not exported.

import { type Address, contains, type Range, sizeOf, WORD } from '../../../base/address.js';
import { bounded, ImageError, probe } from '../../../base/errors.js';
import { fact } from '../../../typedb/fact.js';
import { agreesWithConstants, isAmong, optionalConstant, optionalField } from '../../../typedb/layout.js';
import { resolver, type Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { numericFlag } from '../../runtime/flags/flags.js';
import { collectorOf } from '../../runtime/layout.js';
import type { Space } from '../heap-model.js';
import { collectedHeap, hasHeap } from '../layout.js';

export const G1_REGION = ['G1HeapRegion', 'HeapRegion'];

export interface G1Region extends Range {
  readonly index: number;
  readonly address: Address;
  readonly top: Address;
}

export interface MarkBitmapLayout {
  readonly bits: Address;
  readonly heapStart: Address;
  readonly bytesPerBit: number;
}

const g1Heap = (vm: Vm): VMObject => collectedHeap(vm, 'G1CollectedHeap');
const offsetsBelow = (size: number, step: number): number[] =>
  Array.from({ length: Math.min(size, 1 << 16) / step }, (_, i) => i * step);

/**
 * The regions that are committed. One that G1 gave back to the system stays in its table, and its cards read as zeros,
 * which means dirty.
 *
 * A bitmap in the region manager says which are committed, but it is not exported. It is taken to be the manager's first
 * pointer and length that have a bit for each slot, with the bits of all regions in use set.
 */
function committedAmong(vm: Vm, manager: VMObject, regions: G1Region[]): G1Region[] {
  const table = manager.struct('_regions');
  const count = table.number('_length');
  for (const offset of offsetsBelow(vm.types.type(manager.type).size, WORD)) {
    const bits = vm.memory.word(manager.address + offset);
    if (bits === table.pointer('_base') || vm.memory.word(manager.address + offset + WORD) !== count) continue;
    const map = probe(() => vm.memory.bytes(bits, Math.ceil(count / 8)));
    const isSet = ({ index }: G1Region): boolean => map !== undefined && (map[index >> 3] & (1 << (index & 7))) !== 0;
    if (regions.every((region) => region.top === region.start || isSet(region))) return regions.filter(isSet);
  }
  // Without it, only a region that was never given back is certain to be there.
  if (!regions.some(({ start }) => vm.image.isOnlyReserved(start))) return regions;
  throw new ImageError('unsupported', "G1's record of its committed regions was not found", manager.address);
}

function readRegions(vm: Vm): G1Region[] {
  const manager = g1Heap(vm).struct('_hrm');
  const table = manager.struct('_regions');
  const [bottom, top] = ['_bottom', '_top'].map((field) => vm.types.offset(G1_REGION, field));
  const size = vm.statics(G1_REGION).number('GrainBytes');
  const count = bounded(table.number('_length'), 'heap regions');
  const regions: G1Region[] = [];
  for (let index = 0, slot = table.pointer('_base'); index < count; index++, slot += WORD) {
    const address = vm.memory.word(slot);
    if (address === 0) continue;
    const start = vm.memory.word(address + bottom);
    // On 8, a humongous region's own end and top are those of its whole object.
    regions.push({
      index,
      address,
      start,
      end: start + size,
      top: Math.min(vm.memory.word(address + top), start + size),
    });
  }
  return committedAmong(vm, manager, regions);
}

const isG1 = (vm: Vm): boolean => collectorOf(vm).name === 'G1' && hasHeap(vm);

/** The regions that are committed. */
export const g1Regions = fact({
  name: "G1's committed regions",
  appliesTo: isG1,
  source: 'derived by a scan',
  check: 'the bitmap has every region that is in use',
  read: readRegions,
});

/** Before 10 the type is not exported. It is the first field after the region's index that reads as a tag everywhere. */
function searchTypeOffset(vm: Vm): number {
  const regions = g1Regions(vm);
  const offsets = offsetsBelow(vm.types.type(G1_REGION).size, 4);
  const indexOffset = offsets.find((offset) =>
    regions.every(({ address, index }) => vm.memory.u32(address + offset) === index),
  );
  const isTag = (offset: number): boolean =>
    regions.every(({ address, start, top }) => {
      const tag = vm.memory.u32(address + offset);
      return tag < TAG.limit && (top === start || tag >= TAG.young);
    });
  const offset = offsets.find((candidate) => candidate > (indexOffset ?? Number.POSITIVE_INFINITY) && isTag(candidate));
  if (offset === undefined) throw new ImageError('unsupported', "no field of G1's regions checks out as their type");
  return offset;
}

/** These bits of a HeapRegionType have kept their meaning in every release. */
const TAG = { variant: 1, young: 2, humongous: 4, limit: 64 } as const;

export interface G1RegionKind extends Pick<Space, 'role' | 'generation' | 'humongous'> {
  /** An archive region whose objects can die. */
  readonly isOpenArchive?: boolean;
}

function kindOf(vm: Vm, tag: number, archiveMask: number): G1RegionKind {
  const isVariant = (tag & TAG.variant) !== 0;
  if (tag === 0) return { role: 'free', generation: 'none' };
  if (tag & TAG.young) return { role: isVariant ? 'survivor' : 'eden', generation: 'young' };
  if (tag & TAG.humongous)
    return { role: 'humongous', generation: 'old', humongous: isVariant ? 'continued' : 'start' };
  if (!(tag & archiveMask)) return { role: 'old', generation: 'old' };
  // For an archive region, the variant bit means "closed". Since JDK-8253081, the objects of an open one can die.
  return { role: 'archive', generation: 'old', isOpenArchive: !isVariant && isAmong(vm, { since: 16 }) };
}

export const g1RegionTypes = fact<{ kindAt(region: Address): G1RegionKind }>({
  name: "G1's region types",
  appliesTo: isG1,
  source: 'assumed',
  check: 'the bits of a type are the exported ones',
  read(vm) {
    const offset = optionalField(vm, G1_REGION, '_type', { since: 11 })?.offset ?? searchTypeOffset(vm);
    const archiveMask = optionalConstant(vm, 'HeapRegionType::ArchiveMask', { since: 11, until: 17 }) ?? 0;
    return { kindAt: (region) => kindOf(vm, vm.memory.u32(region + offset), archiveMask) };
  },
  holds: (vm) =>
    ['HeapRegionType', 'G1HeapRegionType'].every((type) =>
      agreesWithConstants(vm, {
        [`${type}::FreeTag`]: 0,
        [`${type}::EdenTag`]: TAG.young,
        [`${type}::SurvTag`]: TAG.young | TAG.variant,
        [`${type}::HumongousMask`]: TAG.humongous,
      }),
    ),
});

/** JEP 307 made the full collection parallel. Before, it was Serial's, which marks in the objects. */
export const g1FullGcMarksInBitmap = (vm: Vm): boolean => isAmong(vm, { since: 10 });

export interface G1Marking {
  readonly bitmap: MarkBitmapLayout;
  /** Of the region field that says where the bitmap stops being needed. */
  readonly limitOffset: number;
}

/** JDK-8210708 left G1 with one marking bitmap in place of two. */
const hasTwoBitmaps = (vm: Vm): boolean => isAmong(vm, { until: 19 });

/**
 * G1ConcurrentMark's bitmaps, which are not exported: that of the last marking, and that which a marking under way or a
 * full collection fills. From 20 on they are one.
 */
export const g1Bitmaps = resolver((vm): { previous: MarkBitmapLayout; next: MarkBitmapLayout } => {
  const { memory } = vm;
  const heap = g1Heap(vm);
  const reserved = heap.struct('_reserved').asRange();
  const bytesPerBit = numericFlag(vm, 'ObjectAlignmentInBytes');
  const bitmap = (bits: Address): MarkBitmapLayout => ({ bits, heapStart: reserved.start, bytesPerBit });
  /** The bits of a bitmap object that starts here: the heap's bounds, and soon after, a pointer and a size in bits. */
  const bitsAt = (object: Address): Address | undefined => {
    const fields = offsetsBelow(10 * WORD, WORD).map((offset) => memory.word(object + offset));
    const sizeIndex = fields.indexOf(sizeOf(reserved) / bytesPerBit, 3);
    return fields.slice(0, 2).includes(reserved.start) && sizeIndex > 0 ? fields[sizeIndex - 1] : undefined;
  };
  const pointsToBitmap = (at: Address): Address | undefined =>
    probe(() => (Math.abs(memory.word(at) - at) < 1024 ? bitsAt(memory.word(at)) : undefined));
  const markers = offsetsBelow(vm.types.type('G1CollectedHeap').size, WORD)
    .map((offset) => memory.word(heap.address + offset))
    .filter((pointer) => pointer % WORD === 0 && vm.image.isMapped(pointer) && !contains(reserved, pointer))
    // Some point into a library's code, which a core lacks, and each failed read is slow.
    .filter((pointer) => probe(() => memory.word(pointer)) !== undefined);
  for (const field of markers.flatMap((marker) => offsetsBelow(1024, WORD).map((offset) => marker + offset))) {
    if (hasTwoBitmaps(vm)) {
      // The previous and the next bitmap are the last two in a run of pointers to bitmaps.
      const next = pointsToBitmap(field + WORD);
      const previous = next && !pointsToBitmap(field + 2 * WORD) && pointsToBitmap(field);
      if (previous) return { previous: bitmap(previous), next: bitmap(next) };
    } else {
      const bits = probe(() => memory.word(field) === heap.address && bitsAt(field + WORD));
      if (bits) return { previous: bitmap(bits), next: bitmap(bits) };
    }
  }
  throw markingNotFound();
});

const markingNotFound = (): ImageError =>
  new ImageError(
    'unsupported',
    "G1's marking bitmap was not found, so dead objects may be counted or reported as damage",
  );

/**
 * Finds how G1 tells dead objects from live ones. Through 19 it uses the last marking's bitmap, for all that was below a
 * region's top at that time. From 20 it overwrites dead objects with fillers, and needs the bitmap only below
 * `_parsable_bottom`, where it has not yet done so.
 */
export const g1MarkLimitOffset = resolver((vm): number => {
  const reserved = g1Heap(vm).struct('_reserved').asRange();
  const regions = g1Regions(vm).filter(({ start, top }) => top > start);
  const inOwnRegion = offsetsBelow(vm.types.type(G1_REGION).size, WORD).filter((offset) =>
    regions.every(({ address, start }) => {
      const value = vm.memory.word(address + offset);
      return value >= start && value <= reserved.end && value % WORD === 0;
    }),
  );
  const limitOffset = hasTwoBitmaps(vm)
    ? inOwnRegion.findLast((offset) => inOwnRegion.includes(offset + WORD))
    : inOwnRegion.at(-1);
  if (limitOffset === undefined) throw markingNotFound();
  return limitOffset;
});

export const g1Marking = fact({
  name: "G1's marking bitmap",
  appliesTo: isG1,
  source: 'derived by a scan',
  check: "it has a bit for each place in the heap, and each region's limit lies in that region",
  read: (vm): G1Marking => ({ limitOffset: g1MarkLimitOffset(vm), bitmap: g1Bitmaps(vm).previous }),
});
