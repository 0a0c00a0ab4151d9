// Finds the variables of Native Memory Tracking by libjvm's symbols.

import { type Address, WORD } from '../../../base/address.js';
import { isAmong, staticMember, staticMemberSize } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';

export function nmtArray(vm: Vm, owner: string, name: string): { address: Address; bytes: number } | undefined {
  const address = staticMember(vm, owner, name);
  const bytes = staticMemberSize(vm, owner, name);
  return address === undefined || bytes === undefined ? undefined : { address, bytes };
}

/** The names of NMT's categories. Newer releases store two for each, of which the second is the one that jcmd prints. */
export function categoryNames(vm: Vm): string[] {
  const pairs = nmtArray(vm, 'NMTUtil', '_strings');
  const { address = 0, bytes = 0 } = pairs ?? nmtArray(vm, 'NMTUtil', '_memory_type_names') ?? {};
  const stride = pairs ? 2 * WORD : WORD;
  return Array.from(
    { length: bytes / stride },
    (_, index) => vm.memory.cStringAt(address + stride * (index + 1) - WORD) ?? '',
  );
}

/** From 11 the VM asks the kernel how much of each stack is committed, and only when it makes a report. */
export const countsStacksLate = (vm: Vm): boolean => isAmong(vm, { since: 11 });

/** The variable that says how much is tracked. Undefined without libjvm's symbols. */
export const trackingLevelVariable = (vm: Vm): Address | undefined => staticMember(vm, 'MemTracker', '_tracking_level');

/** The bytes that tracking adds to each block from malloc: a header, and from 22 a footer that is counted too. */
export const overheadPerBlock = (vm: Vm): number => (isAmong(vm, { since: 22 }) ? 18 : 16);
