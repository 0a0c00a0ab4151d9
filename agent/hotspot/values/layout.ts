import { isAmong } from '../../typedb/layout.js';
import type { Vm } from '../../typedb/vm.js';

/** Since JDK-8225499, a socket address puts IPv6 in brackets, and says if it is unresolved. */
export const hasUnambiguousSocketText = (vm: Vm): boolean => isAmong(vm, { since: 14 });
