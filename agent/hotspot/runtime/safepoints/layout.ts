// A safepoint is a moment at which the VM has stopped all Java threads. This reads the state of those. See
// runtime/safepoint.hpp.

import type { Address } from '../../../base/address.js';
import { isAmong, staticMember } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';

const SAFEPOINT_STATES = ['none', 'being reached', 'reached'] as const;

/** Undefined without libjvm's symbols. */
export function safepointState(vm: Vm): (typeof SAFEPOINT_STATES)[number] | undefined {
  const address = staticMember(vm, 'SafepointSynchronize', '_state');
  return address === undefined ? undefined : SAFEPOINT_STATES[vm.memory.i32(address)];
}

/** Changes with each safepoint. Undefined without libjvm's symbols. */
export function safepointCounter(vm: Vm): number | undefined {
  const address = staticMember(vm, 'SafepointSynchronize', '_safepoint_counter');
  return address === undefined ? undefined : vm.memory.u32(address);
}

/** The counters whose sum is the time up to the latest safepoint. From 13, the time in safepoints leaves out reaching them. */
export const runTimeCounters = (vm: Vm): string[] => [
  'rt.applicationTime',
  'rt.safepointTime',
  ...(isAmong(vm, { since: 13 }) ? ['rt.safepointSyncTime'] : []),
];

/** The variable that points to the VM thread's operation. Undefined without libjvm's symbols. */
export const currentOperationVariable = (vm: Vm): Address | undefined =>
  staticMember(vm, 'VMThread', '_cur_vm_operation');
