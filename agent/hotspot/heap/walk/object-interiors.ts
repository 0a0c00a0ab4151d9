// Rules out false objects in a heap that is traced from conservative roots.

import { type Address, rangeAt, WORD } from '../../../base/address.js';
import { AddressSet } from '../../../base/address-set.js';
import type { Space } from '../../gc/heap-model.js';
import type { OopReader } from '../../oops/oop-reader.js';

/**
 * Reused memory keeps old headers, so a stale word can lead to what looks like an object and lies inside another. Parsing on
 * from the nearest known object shows that. Each stretch between two known objects is parsed once, which keeps the time linear.
 */
export class ObjectInteriors {
  private readonly parsed: AddressSet;
  private readonly inside: AddressSet;

  constructor(
    private readonly objects: OopReader,
    private readonly spaces: readonly Space[],
    private readonly known: AddressSet,
  ) {
    this.parsed = new AddressSet(spaces);
    this.inside = new AddressSet(spaces);
  }

  has(address: Address): boolean {
    if (!this.parsed.has(address)) this.parseAround(address);
    return this.inside.has(address);
  }

  /** Records an object, and gives its end. Undefined if none is at this address. */
  add(object: Address): Address | undefined {
    const type = this.objects.plausibleClass(object);
    const end = type && object + this.objects.sizeOf(object, type);
    if (end) this.inside.addRange(object + WORD, end);
    return end;
  }

  private parseAround(address: Address): void {
    const space = rangeAt(this.spaces, address);
    if (!space) return;
    const start = this.known.previous(address, space.start);
    const end = this.known.nextLive(address, space.top);
    // Where a hole ends the parse, nothing is known of the rest of the stretch.
    for (let object: Address | undefined = start; object !== undefined && object < end; ) object = this.add(object);
    this.parsed.addRange(start, end);
  }
}
