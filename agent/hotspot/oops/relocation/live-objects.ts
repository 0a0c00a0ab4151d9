// What is known of the live objects during a full collection: where each was, where it goes, and where it is now.

import type { Address } from '../../../base/address.js';
import { AddressList } from '../../../base/address-list.js';

/** The live objects that a full collection's records tell of. */
export class LiveObjects {
  /** Where each was before the collection. */
  readonly origins = new AddressList();
  readonly destinations = new AddressList();
  /** Where each can be read in this image. */
  readonly places = new AddressList();
  /** How many the collector marked, where that is still known. */
  markedCount?: number;

  get length(): number {
    return this.places.length;
  }

  add(origin: Address, destination: Address, place: Address = origin): void {
    this.origins.push(origin);
    this.destinations.push(destination);
    this.places.push(place);
  }
}
