// How each JDK release lists its Java threads.

import { optionalField } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';

/** Through 11 the JavaThreads are in a linked list. Later there is only the array of ThreadsSMRSupport. */
export const hasLinkedThreadList = (vm: Vm): boolean =>
  optionalField(vm, 'Threads', '_thread_list', { until: 11 }) !== undefined;
