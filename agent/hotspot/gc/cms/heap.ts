// The spaces of the CMS collector, whose old generation has free chunks between its objects. See HotSpot's
// gc/cms/compactibleFreeListSpace.hpp, through JDK 13.

import { type Address, alignUp, WORD } from '../../../base/address.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { flagIsOn, numericFlag } from '../../runtime/flags/flags.js';
import type { FreeList, HeapModel, Space } from '../heap-model.js';
import { markBitmap } from '../mark-bitmap.js';
import { generationalHeap } from '../serial/heap.js';
import { isSweeping } from './layout.js';

/** Of a mark word. */
const BIASED_LOCK_MASK = 7;
const UNLOCKED = 1;

export function cmsHeap(vm: Vm, address: Address): HeapModel {
  return generationalHeap(vm, address, 'ConcurrentMarkSweepGeneration', (old): Space => {
    const space = old.follow('_cmsSpace');
    const start = space.pointer('_bottom');
    const end = space.pointer('_end');
    const marked: Space['marked'] = () => {
      // Until the sweep reaches them, dead objects may be of classes that are already unloaded.
      if (!isSweeping(vm)) return undefined;
      const bitmap = space.follow('_collector').struct('_markBitMap');
      const bits = bitmap.struct('_virtual_space').pointer('_low');
      return {
        liveness: markBitmap(vm.memory, { bits, heapStart: start, bytesPerBit: WORD << bitmap.number('_shifter') }),
        end,
      };
    };
    return { name: 'old', role: 'old', generation: 'old', start, top: end, end, marked, freeList: freeList(vm, space) };
  });
}

function freeList(vm: Vm, space: VMObject): FreeList {
  const { types } = vm;
  const sizeShift = types.constant('markOopDesc::size_shift');
  const freeBit = 1 << types.constant('markOopDesc::cms_shift');
  const previousOffset = types.offset('FreeChunk', '_prev');
  const sizeIsInMark = flagIsOn(vm, 'UseCompressedOops');
  const wordAt = (view: DataView, at: number): number =>
    view.getUint32(at, true) + view.getUint32(at + 4, true) * 2 ** 32;
  // The block that small objects are carved from starts with its next free address.
  const block = space.struct('_smallLinearAllocBlock');
  const blockStart = vm.memory.word(block.address);
  return {
    smallestBlock: alignUp(types.type('FreeChunk').size, numericFlag(vm, 'ObjectAlignmentInBytes')),
    gaps: [{ start: blockStart, end: blockStart + WORD * block.number('_word_size') }],
    freeBytesAt(view, at) {
      if (!sizeIsInMark) return view.getUint8(at + previousOffset) & 1 ? WORD * wordAt(view, at) : 0;
      const isFree = (view.getUint32(at, true) & (freeBit | BIASED_LOCK_MASK)) === (freeBit | UNLOCKED);
      return isFree ? WORD * Math.floor(wordAt(view, at) / 2 ** sizeShift) : 0;
    },
  };
}
