// Finds the piece of generated code that an address is in. See code/codeCache.hpp and memory/heap.hpp.

import { type Address, contains, hex, type Range, WORD } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import { codeHeapAddresses, codeStart } from './layout.js';

/** A piece of generated code: a compiled method, the interpreter or a stub. */
export interface CodeBlob {
  readonly address: Address;
  readonly name: string;
  readonly isMethod: boolean;
  /** The compiled wrapper of a native method, which is a method too. */
  readonly isNativeWrapper: boolean;
  readonly code: Range;
  /** In bytes, with the return address. 0 for code that has no frame of a fixed size. */
  readonly frameSize: number;
  /** Where its prologue ends. */
  readonly frameComplete: Address;
}

interface CodeHeap extends Range {
  /** The addresses that are reserved for its code, and then those of its segment map. */
  readonly reserved: readonly Range[];
  readonly segmentSize: number;
  /** A byte for each segment: how many segments back to look for the start of its block. */
  readonly segmentMap: Address;
}

const FREE_SEGMENT = 0xff;

export const codeHeaps = resolver((vm): CodeHeap[] =>
  codeHeapAddresses(vm).map((address) => {
    const heap = vm.object('CodeHeap', address);
    const memory = heap.struct('_memory');
    return {
      start: memory.pointer('_low'),
      end: memory.pointer('_high'),
      reserved: [memory, heap.struct('_segmap')].map((space) => ({
        start: space.pointer('_low_boundary'),
        end: space.pointer('_high_boundary'),
      })),
      segmentSize: 2 ** heap.number('_log2_segment_size'),
      segmentMap: heap.struct('_segmap').pointer('_low'),
    };
  }),
);

const knownBlobs = resolver(() => new Map<Address, CodeBlob>());

function readBlob(vm: Vm, address: Address): CodeBlob {
  const blob = vm.object('CodeBlob', address);
  const name = blob.cString('_name') ?? '';
  const start = codeStart(vm, blob);
  const isNativeWrapper = name === 'native nmethod';
  return {
    address,
    name,
    isMethod: name === 'nmethod' || isNativeWrapper,
    isNativeWrapper,
    code: { start, end: address + blob.number('_data_offset') },
    frameSize: WORD * Math.max(0, blob.number('_frame_size')),
    frameComplete: start + blob.number('_frame_complete_offset'),
  };
}

/** Lookups are cached, since the same few return addresses are on many stacks. */
const blobsByPc = resolver(() => new Map<Address, CodeBlob>());

export function codeBlobAt(vm: Vm, pc: Address): CodeBlob | undefined {
  const known = blobsByPc(vm).get(pc);
  if (known) return known;
  const blob = findBlob(vm, pc);
  if (blob) blobsByPc(vm).set(pc, blob);
  return blob;
}

function findBlob(vm: Vm, pc: Address): CodeBlob | undefined {
  const heap = codeHeaps(vm).find((each) => contains(each, pc));
  if (!heap) return undefined;
  let segment = Math.floor((pc - heap.start) / heap.segmentSize);
  for (let back = vm.memory.u8(heap.segmentMap + segment); back !== 0; back = vm.memory.u8(heap.segmentMap + segment)) {
    if (back === FREE_SEGMENT) return undefined;
    segment -= back;
    if (!(segment >= 0)) throw new ImageError('corrupt', `the code cache's map is damaged near ${hex(pc)}`, pc);
  }
  const block = heap.start + segment * heap.segmentSize;
  if (vm.memory.u8(block + vm.types.offset('HeapBlock::Header', '_used')) === 0) return undefined;
  const blob = knownBlobs(vm).get(block) ?? readBlob(vm, block + vm.types.type('HeapBlock').size);
  knownBlobs(vm).set(block, blob);
  return blob;
}

export const interpreterCode = resolver((vm): Range => {
  const queue = vm.statics('AbstractInterpreter').follow('_code');
  const start = queue.pointer('_stub_buffer');
  return { start, end: start + queue.number('_buffer_limit') };
});

/** Every blob, with the bytes of its block. */
export function* allBlobs(vm: Vm): Generator<{ blob: CodeBlob; bytes: number }> {
  for (const { start, end, segmentSize, segmentMap } of codeHeaps(vm)) {
    for (
      let block = start;
      block < end && vm.memory.u8(segmentMap + (block - start) / segmentSize) !== FREE_SEGMENT;
    ) {
      const header = vm.object('HeapBlock::Header', block);
      const bytes = segmentSize * header.number('_length');
      if (!(bytes > 0 && block + bytes <= end))
        throw new ImageError('corrupt', `the code cache's block at ${hex(block)} claims ${bytes} bytes`, block);
      if (header.number('_used') !== 0) yield { blob: readBlob(vm, block + vm.types.type('HeapBlock').size), bytes };
      block += bytes;
    }
  }
}
