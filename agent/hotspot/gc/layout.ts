import { type Address, type Range, WORD } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import { isAmong, staticMember } from '../../typedb/layout.js';
import type { Vm } from '../../typedb/vm.js';
import type { VMObject } from '../../typedb/vm-object.js';
import { numericFlag } from '../runtime/flags/layout.js';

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

/** The bytes in use after the last collection. 0 where that is not found, or there has been none. */
export function usedAtLastCollection(vm: Vm): number {
  const { memory } = vm;
  const inUniverse = staticMember(vm, 'Universe', '_heap_used_at_last_gc');
  if (inUniverse !== undefined) return memory.word(inUniverse);
  // Later it is a field of CollectedHeap. It follows the capacity at that time, and both precede the reserved range.
  const heap = collectedHeap(vm);
  const limit = isAmong(vm, { since: 14 }) ? heap.addressOf('_reserved') : 0;
  for (let slot = heap.address + WORD; slot + WORD < limit; slot += WORD) {
    const [capacity, used] = [memory.word(slot), memory.word(slot + WORD)];
    if (capacity > 0 && capacity <= numericFlag(vm, 'MaxHeapSize') && used <= capacity) return used;
  }
  return 0;
}
