// Reads a Symbol, the VM's interned form of a name or a signature (oops/symbol.hpp).

import type { Address, Range } from '../../base/address.js';
import { decodeName } from '../../formats/classfile/modified-utf8.js';
import type { AddressSpace } from '../../process/address-space.js';

/** Offsets in a Symbol. */
export interface SymbolLayout {
  readonly length: number;
  readonly body: number;
  readonly refcount: number;
}

/** Reads HotSpot's Symbol, an interned name in modified UTF-8. */
export class SymbolReader {
  readonly bodyOffset: number;
  private readonly memory: AddressSpace;
  private readonly lengthOffset: number;
  private readonly refcountOffset: number;

  constructor(memory: AddressSpace, layout: SymbolLayout) {
    this.memory = memory;
    this.lengthOffset = layout.length;
    this.bodyOffset = layout.body;
    this.refcountOffset = layout.refcount;
  }

  length(symbol: Address): number {
    return this.memory.u16(symbol + this.lengthOffset);
  }

  bodyOf(symbol: Address): Range {
    const start = symbol + this.bodyOffset;
    return { start, end: start + this.length(symbol) };
  }

  bytes(symbol: Address): Buffer {
    return this.memory.bytes(symbol + this.bodyOffset, this.length(symbol));
  }

  text(symbol: Address): string {
    return decodeName(this.bytes(symbol));
  }

  equals(symbol: Address, name: Uint8Array): boolean {
    return this.length(symbol) === name.length && this.memory.equals(symbol + this.bodyOffset, name);
  }

  /** 65535 marks a permanent symbol, and 0 a dead one that is not yet unlinked. */
  refcount(symbol: Address): number {
    return this.memory.u16(symbol + this.refcountOffset);
  }
}
