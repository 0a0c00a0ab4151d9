// The ranges that a heap walk covers, and the gaps in them that hold no objects.

import type { Address, Range } from '../../../base/address.js';
import type { Liveness, Space } from '../../gc/heap-model.js';

/** A stretch of heap that starts with an object and has no unformatted holes. */
export interface WalkRange extends Range {
  readonly space: Space;
  /** Below `markedEnd`, only the objects that this calls live are walked. */
  readonly liveness?: Liveness;
  readonly markedEnd: Address;
  /** It ends where a running thread was allocating, so its last object may have no header yet. */
  readonly endsInFlight?: boolean;
  /** From here on, the first place without a header may start one object that reaches to the end. */
  readonly clearingFrom?: Address;
}

/** Used heap in which no objects could be told apart, through damage or because it is not in the image. */
export interface HeapGap extends Range {
  readonly isDamage: boolean;
}
