// A list of addresses that grows as it is filled.

import type { Address } from './address.js';

/** A list of addresses that grows in a typed array, and so outside the JavaScript heap and its size limit. */
export class AddressList {
  length = 0;
  private items = new Float64Array(1024);

  push(address: Address): void {
    if (this.length === this.items.length) {
      const grown = new Float64Array(2 * this.length);
      grown.set(this.items);
      this.items = grown;
    }
    this.items[this.length++] = address;
  }

  pop(): Address {
    return this.items[--this.length];
  }

  at(index: number): Address {
    return this.items[index];
  }

  toArray(): Float64Array {
    return this.items.slice(0, this.length);
  }
}
