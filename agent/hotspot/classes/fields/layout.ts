// The differences between JDK releases in how a class's fields are recorded.

import type { Address } from '../../../base/address.js';
import { optionalField } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';

/** Whether fields are in a compressed stream. JDK-8292818 brought that in 21, in place of a table of shorts. */
export const hasFieldStream = (vm: Vm): boolean =>
  optionalField(vm, 'InstanceKlass', '_fieldinfo_stream', { since: 21 }) !== undefined;

/** The VM's array of its own Symbols, which has the names of the fields that it injects. */
export const builtInSymbols = (vm: Vm): Address =>
  vm.types.field(['vmSymbols', 'Symbol'], ['_symbols[0]', '_vm_symbols[0]']).address;
