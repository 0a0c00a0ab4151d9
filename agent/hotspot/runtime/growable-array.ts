import type { Address } from '../../base/address.js';
import type { Vm } from '../../typedb/vm.js';

/** The length of any GrowableArray, and where its elements are. */
export function growableArray({ memory, types }: Vm, address: Address): { length: number; data: Address } {
  return {
    length: memory.i32(address + types.offset(['GrowableArrayBase', 'GenericGrowableArray'], '_len')),
    data: memory.word(address + types.offset('GrowableArray<int>', '_data')),
  };
}
