// The offsets in metaspace's structures that differ between releases.

import { type Address, WORD } from '../../base/address.js';
import { isAmong } from '../../typedb/layout.js';
import type { Vm } from '../../typedb/vm.js';

const ARENAS_IN_METASPACE = 2 * WORD;
/** A SpaceManager. */
const OLD_MANAGER = { of8: { lists: [16, 24, 32, 40], usedWords: 56 }, of11: { lists: [16], usedWords: 48 } } as const;
/** A VirtualSpaceNode starts with its link. Its ReservedSpace, a base and a size, follows at this offset. */
const RESERVED_IN_NODE = { of8: 24, of11: 16, elastic: 8 } as const;

export const isElastic = (vm: Vm): boolean => isAmong(vm, { since: 16 });

/** An arena's own fields come after its lock, which it lost in 22, and from 24 after the alignment of its blocks. */
export const arenaFields = (vm: Vm, arena: Address): Address =>
  arena + (isAmong(vm, { since: 22, until: 23 }) ? 0 : WORD);

export const oldManager = (vm: Vm): { lists: readonly number[]; usedWords: number } =>
  isAmong(vm, { until: 10 }) ? OLD_MANAGER.of8 : OLD_MANAGER.of11;

/** Where a loader's metaspace has the pointers to its two arenas. */
export const arenasOffset = (vm: Vm): number => (isAmong(vm, { until: 10 }) ? 0 : ARENAS_IN_METASPACE);

/** Where a VirtualSpaceNode has the base and size of its reservation. */
export function reservationOffset(vm: Vm): number {
  if (isElastic(vm)) return RESERVED_IN_NODE.elastic;
  return isAmong(vm, { until: 10 }) ? RESERVED_IN_NODE.of8 : RESERVED_IN_NODE.of11;
}
