// G1 keeps a remembered set in ever coarser containers as it grows, which saves memory and lengthens pauses. This reads its
// counters of those steps. See gc/g1/g1CardSet.hpp.

import { WORD } from '../../../../base/address.js';
import { fact, NotInUse } from '../../../../typedb/fact.js';
import { NEEDS_SYMBOLS } from '../../../../typedb/libjvm-data.js';
import type { Vm } from '../../../../typedb/vm.js';
import { collectorOf } from '../../../runtime/layout.js';
import type { ContainerKind } from '../remsets/visitor.js';
import { coarseningVariables } from './layout.js';

export interface Coarsening {
  /** As the JVM's log names it. */
  readonly transition: string;
  /** Whether the card set that grew was a region's own, or one of those inside a Howl. */
  readonly level: 'region' | 'howl';
  /** The container that it leads to. */
  readonly result: ContainerKind;
  readonly attempts: number;
  /** Attempts that lost a race. Null in releases that do not count them. */
  readonly collisions: number | null;
}

/** In the log's order, with each one's index. Index 2 is unused. */
const TRANSITIONS = [
  [0, 'Inline->AoC', 'region', 'array'],
  [1, 'AoC->Howl', 'region', 'howl'],
  [3, 'Howl->Full', 'region', 'full'],
  [4, 'Inline->AoC', 'howl', 'howl array'],
  [5, 'AoC->BitMap', 'howl', 'howl bitmap'],
  [6, 'BitMap->Full', 'howl', 'howl full'],
] as const;
const COUNTERS = 7;

export interface CoarseningCounters {
  totals: Coarsening[];
  lastLogged?: Coarsening[];
}

/** G1's totals, and where it keeps them, the totals at its last log line. Those stay zero without logging. */
function readCounters(vm: Vm): CoarseningCounters {
  const { name } = collectorOf(vm);
  if (name !== 'G1') throw new NotInUse(`only G1 coarsens card sets, and this JVM ran ${name}`);
  const variables = coarseningVariables(vm);
  const [totals, lastLogged] = [variables.totals, variables.lastLogged].map((address) => {
    return address === undefined
      ? undefined
      : TRANSITIONS.map(([index, transition, level, result]) => ({
          transition,
          result,
          level,
          attempts: vm.memory.word(address + WORD * index),
          collisions: vm.memory.word(address + WORD * (COUNTERS + index)),
        }));
  });
  if (totals) return { totals, lastLogged };
  const { single } = variables;
  if (single === undefined) throw new NotInUse(`G1's coarsening counters cannot be found: ${NEEDS_SYMBOLS}`);
  return {
    totals: [
      {
        transition: 'Fine->Coarse',
        level: 'region',
        result: 'coarse',
        attempts: vm.memory.i32(single),
        collisions: null,
      },
    ],
  };
}

export const readCoarsening = fact({
  name: 'coarsening counters',
  source: 'derived from ELF symbols',
  check: 'the variable is as large as its counters',
  read: readCounters,
  holds(vm) {
    const size = coarseningVariables(vm).totalsSize;
    return size === undefined || size === 2 * WORD * COUNTERS;
  },
});

/** The activity between two readings. Both must be totals: subtracting an earlier difference gives nonsense. */
export function coarseningSince(totals: readonly Coarsening[], earlierTotals: readonly Coarsening[]): Coarsening[] {
  return totals.map((total, index) => ({
    ...total,
    attempts: total.attempts - earlierTotals[index].attempts,
    collisions: total.collisions === null ? null : total.collisions - (earlierTotals[index].collisions ?? 0),
  }));
}
