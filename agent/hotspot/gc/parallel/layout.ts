// What the Parallel collector does not export: PSParallelCompact's statics, and the parts of a NUMA eden.

import { type Address, sizeOf, WORD } from '../../../base/address.js';
import { ImageError, probe } from '../../../base/errors.js';
import { fact } from '../../../typedb/fact.js';
import { isAmong } from '../../../typedb/layout.js';
import { libjvmWords } from '../../../typedb/libjvm-data.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { objectLayout } from '../../classes/headers/layout.js';
import { collectorOf, growableArray } from '../../runtime/layout.js';
import type { MarkBitmapLayout } from '../g1/layout.js';
import { hasHeap, pauseFlagAddress, reservedHeap } from '../layout.js';

const SEARCHED_WORDS = 10;

/**
 * Finds an array of Parallel's by its length. It is in a static that starts with the heap's address and has that length
 * soon after, with the array's pointer just before the length.
 */
function arrayOfLength(vm: Vm, length: number, what: string): Address {
  const { start } = reservedHeap(vm);
  for (const { address } of libjvmWords(vm).filter(({ value }) => value === start)) {
    for (let field = address + 3 * WORD; field < address + SEARCHED_WORDS * WORD; field += WORD) {
      const array = probe(() => vm.memory.word(field) === length && vm.memory.word(field - WORD));
      if (array && array !== start && vm.image.mayBeMalloced(array)) return array;
    }
  }
  throw new ImageError('unsupported', `the Parallel collector's ${what} was not found in this build`);
}

const isParallelPause = (vm: Vm): boolean =>
  collectorOf(vm).name === 'Parallel' && hasHeap(vm) && vm.memory.u8(pauseFlagAddress(vm)) !== 0;

/** ParMarkBitMap marks where each live object starts. Through 22 a second half marks where it ends. */
export const parallelBitmaps = fact({
  name: "Parallel's marking bitmap",
  appliesTo: isParallelPause,
  source: 'derived by a scan',
  check: 'it has a bit for each place in the heap',
  read(vm): { starts: MarkBitmapLayout; ends: MarkBitmapLayout } {
    const heap = reservedHeap(vm);
    const bytesPerBit = objectLayout(vm).alignment;
    const count = sizeOf(heap) / bytesPerBit;
    const starts = { bits: arrayOfLength(vm, count, 'marking bitmap'), heapStart: heap.start, bytesPerBit };
    return { starts, ends: { ...starts, bits: starts.bits + count / 8 } };
  },
});

export const SUMMARY_REGION = 1 << 19;
const REGION_DATA = { destination: 0, shadow: 8, partialSize: 24, state: 28, size: 40 } as const;
const STATE_SHIFT = 27;
const STATE = { claimed: 0x8, completed: 0xc } as const;
/**
 * The states FilledShadow and CopiedShadow. In both, a region's contents may still be in its shadow, since the second is
 * set before the copying.
 */
const SHADOW_STATES = [2, 3];

/** ParallelCompactData::RegionData: the plan for one slice of the heap, and how far it has been carried out. */
export interface SummaryRegion {
  readonly start: Address;
  /** Where its first live word goes. */
  readonly destination: Address;
  /** How much of it belongs to an object that starts in an earlier region. */
  readonly partialBytes: number;
  /** It is so full that its objects stay where they are, with the holes between them. */
  readonly isFull: boolean;
  /** Its old objects have been copied out, except those that stay in it, and a worker may be filling it with new ones. */
  readonly isClaimed: boolean;
  readonly isCompleted: boolean;
  /** A spare region that holds its new contents, if those were ready before its old ones had left. */
  readonly shadow?: Address;
}

/** JDK-8220465 added shadow regions in 14, and 23 dropped the flag before their state. */
function shadowStateOffset(vm: Vm): number | undefined {
  if (isAmong(vm, { until: 13 })) return undefined;
  return isAmong(vm, { until: 22 }) ? 36 : 32;
}

function readSummary(vm: Vm): (address: Address) => SummaryRegion {
  const { memory } = vm;
  const heap = reservedHeap(vm);
  const table = arrayOfLength(vm, Math.ceil(sizeOf(heap) / SUMMARY_REGION), 'summary data');
  const shadowState = shadowStateOffset(vm);
  const known: SummaryRegion[] = [];
  const read = (index: number): SummaryRegion => {
    const data = table + REGION_DATA.size * index;
    const state = memory.u32(data + REGION_DATA.state);
    const partialBytes = WORD * memory.u32(data + REGION_DATA.partialSize);
    const isCompleted = state >>> STATE_SHIFT >= STATE.completed;
    const hasShadow =
      !isCompleted && shadowState !== undefined && SHADOW_STATES.includes(memory.u32(data + shadowState));
    return {
      start: heap.start + SUMMARY_REGION * index,
      destination: memory.word(data + REGION_DATA.destination),
      partialBytes,
      isFull: partialBytes + WORD * (state % 2 ** STATE_SHIFT) === SUMMARY_REGION,
      isClaimed: state >>> STATE_SHIFT >= STATE.claimed,
      isCompleted,
      shadow: hasShadow ? heap.start + SUMMARY_REGION * memory.word(data + REGION_DATA.shadow) : undefined,
    };
  };
  return (address) => {
    const index = Math.floor((address - heap.start) / SUMMARY_REGION);
    known[index] ??= read(index);
    return known[index];
  };
}

export const summaryRegionAt = fact({
  name: "Parallel's summary data",
  appliesTo: isParallelPause,
  source: 'derived by a scan',
  check: 'it has an entry for each slice of the heap',
  read: readSummary,
});

const MOST_NODES = 1024;

/** A MutableNUMASpace starts its own fields with a list of its parts, each a node's number and then a space. */
export function numaParts(vm: Vm, eden: VMObject): { node: number; space: VMObject }[] {
  const { memory } = vm;
  const { length, data } = growableArray(vm, memory.word(eden.address + vm.types.type('MutableSpace').size));
  const parts = Array.from({ length: length > MOST_NODES ? 0 : length }, (_, index) => {
    const part = memory.word(data + WORD * index);
    return { node: memory.i32(part), space: vm.object('MutableSpace', memory.word(part + WORD)) };
  });
  const first = parts.at(0)?.space.pointer('_bottom');
  const last = parts.at(-1)?.space.pointer('_end');
  if (first !== eden.pointer('_bottom') || last !== eden.pointer('_end'))
    throw new ImageError('unsupported', "eden's parts for each NUMA node were not found in this build", eden.address);
  return parts;
}
