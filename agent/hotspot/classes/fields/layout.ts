import type { Address } from '../../../base/address.js';
import { optionalField } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';

/** JDK-8292818 replaced the table of shorts. */
export const hasFieldStream = (vm: Vm): boolean =>
  optionalField(vm, 'InstanceKlass', '_fieldinfo_stream', { since: 21 }) !== undefined;

/** The VM's array of its own Symbols, which has the names of the fields that it injects. */
export const builtInSymbols = (vm: Vm): Address =>
  vm.types.field(['vmSymbols', 'Symbol'], ['_symbols[0]', '_vm_symbols[0]']).address;
