// Where each JDK release counts the coarsenings of G1's remembered sets. See HotSpot's gc/g1/g1CardSet.hpp.

import type { Address } from '../../../../base/address.js';
import { staticMember, staticMemberSize } from '../../../../typedb/layout.js';
import type { Vm } from '../../../../typedb/vm.js';

/** Where G1 counts its coarsenings. A variable is undefined if this release lacks it, or if libjvm has no symbols. */
export interface CoarseningVariables {
  /** From 18, a counter for each transition between card set containers. */
  readonly totals: Address | undefined;
  readonly totalsSize: number | undefined;
  /** A copy of those counters, as they were at G1's last log line. */
  readonly lastLogged: Address | undefined;
  /** Through 17, the one counter of the older remembered sets. */
  readonly single: Address | undefined;
}

export const coarseningVariables = (vm: Vm): CoarseningVariables => ({
  totals: staticMember(vm, 'G1CardSet', '_coarsen_stats'),
  totalsSize: staticMemberSize(vm, 'G1CardSet', '_coarsen_stats'),
  lastLogged: staticMember(vm, 'G1CardSet', '_last_coarsen_stats'),
  single: staticMember(vm, 'OtherRegionsTable', '_n_coarsenings'),
});
