// The values that a thread has for its ThreadLocals.

import type { Address } from '../../base/address.js';
import type { Instance } from '../instance.js';

/** By ThreadLocal, from the map in a field of this object. The values of ThreadLocals that have been collected are left out. */
export function threadLocalsIn(holder: Instance, field = 'threadLocals'): Map<Address, Address> {
  const values = new Map<Address, Address>();
  const table = holder.optional(field)?.array('table');
  for (let index = 0; table && index < table.length; index++) {
    const entry = holder.at(table.at(index));
    if (entry && entry.reference('referent') !== 0) values.set(entry.reference('referent'), entry.reference('value'));
  }
  return values;
}
