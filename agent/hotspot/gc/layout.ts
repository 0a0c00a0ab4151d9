import type { Address, Range } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import type { Vm } from '../../typedb/vm.js';
import type { VMObject } from '../../typedb/vm-object.js';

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
