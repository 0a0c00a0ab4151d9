// The memory of a redacted image. A byte that redaction has zeroed cannot be read, so that it is never taken for a true zero.

import { type Address, hex, rangeAt } from '../base/address.js';
import { REDACTED, redactedError } from '../base/redaction.js';
import type { RedactedMemory } from '../formats/elf/redaction-note.js';
import { AddressSpace, type MemorySource } from './address-space.js';

export class RedactedSpace extends AddressSpace {
  private unchecked?: AddressSpace;

  constructor(
    source: MemorySource,
    private readonly redacted: RedactedMemory,
  ) {
    super(source);
  }

  override get scanning(): AddressSpace {
    this.unchecked ??= new AddressSpace(this.source);
    return this.unchecked;
  }

  override contentString(): string {
    return REDACTED;
  }

  /** In the Java heap it is the ObjectReader that knows which values are gone. */
  protected override observe(address: Address, length: number): void {
    const { heap, readable } = this.redacted;
    if (!rangeAt(heap, address) && !readable.hasAll(address, length))
      throw redactedError(`the memory at ${hex(address)}`, address);
  }
}
