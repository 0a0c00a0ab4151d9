// Where each release keeps the parts of a CodeBlob and of an nmethod. See code/codeBlob.hpp and code/nmethod.hpp.

import type { Address, Range } from '../../base/address.js';
import { contains, hex, sizeOf, WORD } from '../../base/address.js';
import { bounded, ImageError } from '../../base/errors.js';
import type { Releases } from '../../typedb/layout.js';
import { isAmong, optionalField, staticMember } from '../../typedb/layout.js';
import type { Vm } from '../../typedb/vm.js';
import type { VMObject } from '../../typedb/vm-object.js';
import { growableArray } from '../runtime/layout.js';

/** JEP 197 split the one CodeHeap into several. */
export function codeHeapAddresses(vm: Vm): Address[] {
  const cache = vm.statics('CodeCache');
  if (!optionalField(vm, 'CodeCache', '_heaps', { since: 11 })) return [cache.pointer('_heap')];
  const { length, data } = growableArray(vm, cache.pointer('_heaps'));
  return Array.from({ length: bounded(length, 'type database entries') }, (_, index) =>
    vm.memory.word(data + WORD * index),
  );
}

/** The releases in which a CodeBlob has pointers to its parts, for the ahead-of-time code of JEP 295, and not offsets. */
const WITH_POINTERS: Releases = { since: 11, until: 21 };

export function codeStart(vm: Vm, blob: VMObject): Address {
  if (optionalField(vm, 'CodeBlob', '_code_begin', WITH_POINTERS)) return blob.pointer('_code_begin');
  return blob.address + blob.number('_code_offset');
}

/**
 * What must be subtracted from each byte of a compressed stream. From 20 the streams avoid the byte 0, so every byte is one
 * higher. Nothing exported says so, but a class's fields are such a stream, and their check would fail if this were wrong.
 */
export const streamBias = (vm: Vm): number => (isAmong(vm, { since: 20 }) ? 1 : 0);

/** Where an nmethod keeps its debug information. */
export interface NmethodParts {
  /** Its PcDescs. */
  readonly pcRecords: Range;
  readonly scopeData: Address;
  readonly metadata: Address;
  /** The slots of the objects that its code names. */
  readonly constants: Range;
}

/** Through 22 all parts follow the code. */
function partsInBlob(vm: Vm, nmethod: VMObject): NmethodParts {
  const at = (offset: string): Address => nmethod.address + nmethod.number(offset);
  const hasPointer = optionalField(vm, 'nmethod', '_scopes_data_begin', WITH_POINTERS);
  return {
    pcRecords: { start: at('_scopes_pcs_offset'), end: at('_dependencies_offset') },
    scopeData: hasPointer ? nmethod.pointer('_scopes_data_begin') : at('_scopes_data_offset'),
    metadata: at('_metadata_offset'),
    constants: { start: at('_oops_offset'), end: at('_metadata_offset') },
  };
}

/** JDK-8331087 moved the records out of the code cache in 23, and JDK-8343789 the metadata in 25. */
export function nmethodParts(vm: Vm, nmethod: VMObject, codeEnd: Address): NmethodParts {
  if (!optionalField(vm, 'nmethod', '_immutable_data', { since: 25 })) return partsInBlob(vm, nmethod);
  const data = nmethod.pointer('_immutable_data');
  const scopeData = data + nmethod.number('_scopes_data_offset');
  const pcRecords = { start: data + nmethod.number('_scopes_pcs_offset'), end: scopeData };
  if (optionalField(vm, 'nmethod', '_mutable_data', { since: 25 })) {
    const metadata = nmethod.pointer('_mutable_data') + nmethod.number('_relocation_size');
    return {
      pcRecords,
      scopeData,
      metadata,
      constants: { start: codeEnd, end: nmethod.address + nmethod.number('_size') },
    };
  }
  const metadata = codeEnd + nmethod.number('_metadata_offset');
  return { pcRecords, scopeData, metadata, constants: { start: codeEnd, end: metadata } };
}

/** The addresses to which a deoptimized frame returns: the usual one, and one for calls of method handles. */
export function deoptHandlersOf(vm: Vm, nmethod: VMObject): Address[] {
  if (optionalField(vm, 'nmethod', '_deopt_handler_begin', WITH_POINTERS))
    return [nmethod.pointer('_deopt_handler_begin'), nmethod.pointer('_deopt_mh_handler_begin')];
  // 26 has no handler for method handles.
  const only = optionalField(vm, 'nmethod', '_deopt_handler_entry_offset', { since: 26 });
  if (only) return [nmethod.address + nmethod.number(only.name)];
  const usual = ['_deoptimize_offset', '_deopt_handler_offset'];
  const forHandles = ['_deoptimize_mh_offset', '_deopt_mh_handler_offset'];
  return [usual, forHandles].map((names) => nmethod.address + nmethod.number(names));
}

const LARGEST_STUB = 1 << 20;
/** The words of a StubCodeDesc. Through 8 an index comes before its bounds. */
const STUB = { group: 1, name: 2, bounds: [3, 4] } as const;

/**
 * The name of the stub that a pc is in, from the VM's list of StubCodeDescs. That list is not exported, so an entry is
 * believed only if its bounds are those of a small piece of code.
 */
export function stubAt(vm: Vm, pc: Address): { name: string; code: Range } | undefined {
  const { memory } = vm;
  const list = staticMember(vm, 'StubCodeDesc', '_list');
  for (let stub = list && memory.word(list), count = 0; stub; stub = memory.word(stub)) {
    bounded(++count, 'type database entries');
    const code = STUB.bounds
      .map((word) => ({ start: memory.word(stub + WORD * word), end: memory.word(stub + WORD * (word + 1)) }))
      .find((bounds) => contains(bounds, pc) && sizeOf(bounds) < LARGEST_STUB);
    if (code)
      return { name: [STUB.group, STUB.name].map((word) => memory.cStringAt(stub + WORD * word)).join('::'), code };
  }
  return undefined;
}

/** The count and the stream of a blob's oop map for this offset in its code. JDK-8064458 packed the maps together in 9. */
export function oopMapData(vm: Vm, blob: Address, pcOffset: number): { count: number; data: Address } | undefined {
  const { memory, types } = vm;
  const set = vm.object('CodeBlob', blob).pointer('_oop_maps');
  if (set === 0) return undefined;
  if (isAmong(vm, { until: 8 })) {
    const maps = vm.object('OopMapSet', set);
    for (let index = bounded(maps.number('_om_count'), 'members of one class'); index-- > 0; ) {
      const map = vm.object('OopMap', memory.word(maps.pointer('_om_data') + WORD * index));
      if (map.number('_pc_offset') === pcOffset)
        return { count: map.number('_omv_count'), data: map.pointer('_omv_data') };
    }
    return undefined;
  }
  const pairs = set + types.type('ImmutableOopMapSet').size;
  const { size } = types.type('ImmutableOopMapPair');
  const maps = pairs + size * bounded(vm.object('ImmutableOopMapSet', set).number('_count'), 'members of one class');
  const pcField = types.offset('ImmutableOopMapPair', '_pc_offset');
  for (let pair = pairs; pair < maps; pair += size) {
    if (memory.i32(pair + pcField) !== pcOffset) continue;
    const map = vm.object('ImmutableOopMap', maps + vm.object('ImmutableOopMapPair', pair).number('_oopmap_offset'));
    return { count: map.number('_count'), data: map.address + types.type('ImmutableOopMap').size };
  }
  return undefined;
}

/** The order in which a scalar-replaced object's fields are recorded: by offset, and from 25 as they are declared. */
export const scalarReplacedOrder = <T extends { readonly offset: number }>(
  vm: Vm,
  fields: readonly T[],
): readonly T[] => (isAmong(vm, { since: 25 }) ? fields : fields.toSorted((a, b) => a.offset - b.offset));

const RUN_COMPILATION = 1;

/** Whether a full code cache has stopped the compilers, for a while or for good. Undefined without libjvm's symbols. */
export function areCompilersStopped(vm: Vm): boolean | undefined {
  const address = staticMember(vm, 'CompileBroker', '_should_compile_new_jobs');
  return address === undefined ? undefined : vm.memory.i32(address) !== RUN_COMPILATION;
}

/**
 * A relocInfo is 16 bits: its type, its format and its distance from the one before. Virtual threads gave the type a fifth
 * bit in 19, and generational ZGC the format a third in 21. On aarch64 every object of an nmethod is in its table of constants.
 */
export const relocationLayout = (vm: Vm): { typeShift: number; formatBits: number; hasImmediates: boolean } => ({
  typeShift: isAmong(vm, { since: 19 }) ? 11 : 12,
  formatBits: isAmong(vm, { since: 21 }) ? 3 : 2,
  hasImmediates: vm.image.core.cpu.name === 'x86-64',
});

/** A blob's relocations, and the address from which they count. They left the code cache in 25 (JDK-8343789). */
export function relocationsOf(vm: Vm, address: Address): { records: Range; origin: Address } {
  const blob = vm.object('CodeBlob', address);
  if (optionalField(vm, 'CodeBlob', '_content_begin', WITH_POINTERS)) {
    // Their two pointers follow the last exported one.
    const [start, end] = [1, 2].map((word) => vm.memory.word(blob.addressOf('_data_end') + WORD * word));
    if (start !== address + blob.number('_header_size') || end > blob.pointer('_content_begin'))
      throw new ImageError('unsupported', `the relocations of the code at ${hex(address)} were not found`, address);
    return { records: { start, end }, origin: blob.pointer('_content_begin') };
  }
  const isOutside = optionalField(vm, 'CodeBlob', '_mutable_data', { since: 25 });
  const start = isOutside ? blob.pointer('_mutable_data') : address + blob.number('_header_size');
  return {
    records: { start, end: start + blob.number('_relocation_size') },
    origin: address + blob.number('_content_offset'),
  };
}

/** Until JDK-8290025 removed the sweeper in 20, a dead nmethod stayed in the cache as a zombie or as unloaded. */
export function isAlive(vm: Vm, nmethod: Address): boolean {
  if (isAmong(vm, { since: 20 })) return true;
  // The states are in_use, from 9 not_used, then not_entrant, and then the dead ones.
  const notEntrant = isAmong(vm, { since: 9 }) ? 2 : 1;
  return vm.memory.i8(vm.object('nmethod', nmethod).addressOf('_state')) <= notEntrant;
}
