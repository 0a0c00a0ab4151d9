// Finds ZGC's page table and forwarding tables, and the colours of its roots. See gc/z/zAddress.hpp for what a colour is.

import type { Range } from '../../../base/address.js';
import { type Address, hex, WORD } from '../../../base/address.js';
import { bounded, ImageError, LIMITS, probe } from '../../../base/errors.js';
import { Task } from '../../../base/task.js';
import { fact } from '../../../typedb/fact.js';
import { isAmong, optionalField } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { collectorOf } from '../../runtime/layout.js';
import { threadAddresses } from '../../runtime/thread-list/thread-list.js';
import type { Space } from '../heap-model.js';
import { collectedHeap, hasHeap } from '../layout.js';

export const GRANULE = 2 ** 21;

export interface ZgcLayout {
  /** Names start with Z, or with X for the single-generation ZGC in the releases that have both. */
  readonly prefix: string;
  readonly heap: VMObject;
  /** The number of heap offsets, which is also the lowest bit above them in an address. */
  readonly offsetLimit: number;
  /** The array of page pointers. It has one for each granule, which is 2 MiB of the heap. */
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

/** The three views of a single-generation heap, each of which starts at the bit of its colour. */
export function zgcViews(vm: Vm): { good: Range; others: Range[] } {
  const { offsetLimit, global } = zgcLayout(vm);
  const viewAt = (start: Address): Range => ({ start, end: start + offsetLimit });
  const good = global('AddressGoodMask');
  const others = [1, 2, 4].map((bit) => bit * offsetLimit).filter((start) => start !== good);
  return { good: viewAt(good), others: others.map(viewAt) };
}

/** A ZStackWatermark. Its older watermarks follow a mutex and a list, whose sizes vary. */
const WATERMARK = { state: 8, thread: 32, iterator: 40, firstAfterMutex: 160, longest: 256 } as const;
/** StackWatermarkFramesIterator::_caller: the stack pointer of the last frame that was processed. */
const LAST_PROCESSED_IN_ITERATOR = WORD;
/** Each is a colour and a stack pointer. The index of the newest follows them. */
const OLD_WATERMARKS = { count: 3, size: 2 * WORD } as const;
const isColour = (value: number): boolean => value > 0xff && value < 2 ** 16;

/** The frames whose stack pointer is at most `limit` have this colour, unless an earlier watermark covers them. */
export interface ColourWatermark {
  readonly colour: number;
  readonly limit: Address;
}

const isWatermarkOf = ({ memory, image }: Vm, thread: Address, pointer: Address): boolean =>
  image.mayBeMalloced(pointer) && probe(() => memory.word(pointer + WATERMARK.thread)) === thread;

function oldWatermarksIn({ memory }: Vm, watermark: Address): number | undefined {
  for (let offset = WATERMARK.firstAfterMutex; offset < WATERMARK.longest; offset += WORD) {
    const colour = memory.word(watermark + offset);
    const newest = memory.u32(watermark + offset + OLD_WATERMARKS.count * OLD_WATERMARKS.size);
    if (isColour(colour) && newest < OLD_WATERMARKS.count) return offset;
  }
  return undefined;
}

/** So many threads are asked where the pointer is. */
const SAMPLED_THREADS = 9;

/** A thread can have a stale pointer to something that looks the same, as to a frame on its stack. So most threads must agree. */
function searchWatermark(vm: Vm): { inThread: number; oldWatermarks: number } {
  const { memory, types } = vm;
  const threads = threadAddresses(vm, Task.reportedElsewhere()).slice(0, SAMPLED_THREADS);
  for (let inThread = 0; inThread < types.type('JavaThread').size; inThread += WORD) {
    const watermarks = threads.flatMap((thread) => {
      const pointer = probe(() => memory.word(thread + inThread)) ?? 0;
      return isWatermarkOf(vm, thread, pointer) && isColour(memory.u32(pointer + WATERMARK.state) >>> 1)
        ? [pointer]
        : [];
    });
    const oldWatermarks = 2 * watermarks.length > threads.length ? oldWatermarksIn(vm, watermarks[0]) : undefined;
    if (oldWatermarks !== undefined) return { inThread, oldWatermarks };
  }
  throw new ImageError('unsupported', "ZGC's stack watermarks were not found in this build");
}

export const stackWatermarkLayout = fact({
  name: "ZGC's stack watermarks",
  appliesTo: (vm) => isZgc(vm) && collectorOf(vm).generational,
  source: 'derived by a scan',
  check: "most of the first threads' point back to them, and have a colour",
  read: searchWatermark,
});

/**
 * Generational ZGC updates a stack a few frames at a time, when its thread runs (JEP 376). This gives the colours that
 * the parts of one stack have, innermost first. The thread's handles have the first.
 */
export function colourWatermarks(vm: Vm, thread: Address): ColourWatermark[] {
  const { memory } = vm;
  const { inThread, oldWatermarks } = stackWatermarkLayout(vm);
  const watermark = memory.word(thread + inThread);
  if (!isWatermarkOf(vm, thread, watermark))
    throw new ImageError('corrupt', `the thread at ${hex(thread)} has no stack watermark`, thread);
  // The state is the colour, above a bit that says whether the whole stack is done.
  const state = memory.u32(watermark + WATERMARK.state);
  const iterator = state & 1 ? 0 : memory.word(watermark + WATERMARK.iterator);
  const limitAt = (slot: Address): Address => memory.word(slot) || Number.POSITIVE_INFINITY;
  if (iterator === 0) return [{ colour: state >>> 1, limit: Number.POSITIVE_INFINITY }];
  const found = [{ colour: state >>> 1, limit: memory.word(iterator + LAST_PROCESSED_IN_ITERATOR) }];
  const first = watermark + oldWatermarks;
  const newest = memory.u32(first + OLD_WATERMARKS.count * OLD_WATERMARKS.size) % OLD_WATERMARKS.count;
  for (let old = first + newest * OLD_WATERMARKS.size; old >= first; old -= OLD_WATERMARKS.size)
    found.push({ colour: memory.u32(old), limit: limitAt(old + WORD) });
  return found;
}

/** The colour of an nmethod's constants is the guard value of its entry barrier. Undefined where that is not found. */
export function nmethodColour(vm: Vm, frameComplete: Address): number | undefined {
  const guard = vm.image.core.cpu.code.entryGuardOf(vm.memory, frameComplete);
  return guard && vm.memory.u16(guard);
}
