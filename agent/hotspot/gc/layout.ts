// What all collectors have in common: the CollectedHeap, its bounds and its pause flag. See gc/shared/collectedHeap.hpp.

import { type Address, type Range, WORD } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import { isAmong, staticMember } from '../../typedb/layout.js';
import type { Vm } from '../../typedb/vm.js';
import type { VMObject } from '../../typedb/vm-object.js';
import { numericFlag, readFlag } from '../runtime/flags/flags.js';
import { collectorOf } from '../runtime/layout.js';

export const collectedHeap = (vm: Vm, type: string = 'CollectedHeap'): VMObject =>
  vm.statics('Universe').follow('_collectedHeap', type);

export const reservedHeap = (vm: Vm): Range => collectedHeap(vm).struct('_reserved').asRange();

/** False for a JVM that died as it started. */
export const hasHeap = (vm: Vm): boolean => vm.statics('Universe').pointer('_collectedHeap') !== 0;

/** The address of the byte that is set during a collection pause. */
export function pauseFlagAddress(vm: Vm): Address {
  if (!hasHeap(vm))
    throw new ImageError('unsupported', 'the JVM had not yet made its heap; "coldspot flags" shows how it was started');
  return collectedHeap(vm).addressOf(['_is_stw_gc_active', '_is_gc_active']);
}

/** Of a VirtualSpace, or Parallel's PSVirtualSpace. */
export function committedRange(virtualSpace: VMObject): Range {
  return {
    start: virtualSpace.pointer(['_low', '_committed_low_addr']),
    end: virtualSpace.pointer(['_high', '_committed_high_addr']),
  };
}

const C2_LEVEL = 4;

/** `_total_full_collections` is not in the type database. It follows the count of all collections. */
export const fullCollectionsAddress = (vm: Vm): Address =>
  collectedHeap(vm).addressOf('_total_collections') + Uint32Array.BYTES_PER_ELEMENT;

/**
 * Where the VM keeps the heap's committed bytes, and those in use, after the last collection. Serial, Parallel, CMS and ZGC leave
 * them alone in a young collection. Undefined where they are not found.
 */
export function lastCollectionFields(vm: Vm): { capacity: Address; used: Address } | undefined {
  const { memory } = vm;
  const [capacityAt, usedAt] = ['capacity', 'used'].map((name) =>
    staticMember(vm, 'Universe', `_heap_${name}_at_last_gc`),
  );
  if (capacityAt !== undefined && usedAt !== undefined) return { capacity: capacityAt, used: usedAt };
  // Later they are neighbouring fields of CollectedHeap, before its reserved range.
  const heap = collectedHeap(vm);
  const limit = isAmong(vm, { since: 14 }) ? heap.addressOf('_reserved') : 0;
  for (let slot = heap.address + WORD; slot + WORD < limit; slot += WORD) {
    const [capacity, used] = [memory.word(slot), memory.word(slot + WORD)];
    if (capacity > 0 && capacity <= numericFlag(vm, 'MaxHeapSize') && used <= capacity)
      return { capacity: slot, used: slot + WORD };
  }
  return undefined;
}

export function sizesAtLastCollection(vm: Vm): { capacity: number; used: number } | undefined {
  const fields = lastCollectionFields(vm);
  return fields && { capacity: vm.memory.word(fields.capacity), used: vm.memory.word(fields.used) };
}

/** Whether soft references age by the free part of the heap as it is (LRUCurrentHeapPolicy), as in a VM without C2. */
export function agesByCurrentHeap(vm: Vm): boolean {
  const value = (name: string): unknown => readFlag(vm, name)?.value;
  const { name } = collectorOf(vm);
  // These two have reference processors of their own.
  if (!isAmong(vm, { since: 9 }) || name === 'ZGC' || (name === 'Shenandoah' && isAmong(vm, { since: 16 })))
    return false;
  if (value('NeverActAsServerClassMachine') === true) return true;
  const stopsAtC1 = value('TieredCompilation') === true && numericFlag(vm, 'TieredStopAtLevel') < C2_LEVEL;
  return (
    isAmong(vm, { since: 17 }) && (stopsAtC1 || !value('UseCompiler') || value('CompilationMode') === 'quick-only')
  );
}
