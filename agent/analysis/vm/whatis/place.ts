// The type of one line of what `whatis` answers.

import type { Address } from '../../../base/address.js';

/** One thing that an address lies in. */
export interface Place {
  readonly kind:
    | 'mapping'
    | 'space'
    | 'object'
    | 'field'
    | 'card'
    | 'klass'
    | 'symbol'
    | 'native symbol'
    | 'struct'
    | 'stack'
    | 'code'
    | 'metaspace'
    | 'malloc chunk'
    | 'buffer';
  readonly name: string;
  /** Where the thing starts. For a card, the card's own address. */
  readonly start?: Address;
  readonly detail?: string;
  /** The VM struct that starts there. */
  readonly type?: string;
}
