// The differences between JDK releases in how the VM's event logs are laid out. See HotSpot's utilities/events.hpp.

import { type Address, WORD } from '../../../base/address.js';
import { isAmong, localVariables, staticMember } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';

/** How many bytes before its ring of records an event log has its name. From 13 a short name lies between the two. */
export const nameBeforeRing = (vm: Vm): number => (isAmong(vm, { since: 13 }) ? 2 * WORD : WORD);

/** The variable that points to the first event log. Undefined without libjvm's symbols. */
export const eventListVariable = (vm: Vm): Address | undefined =>
  staticMember(vm, 'Events', '_logs') ?? localVariables(vm, 'event_logs_list').at(0);
