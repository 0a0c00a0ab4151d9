// See code/compressedStream.hpp and utilities/unsigned5.hpp in HotSpot for this encoding.

import type { Address } from '../../base/address.js';
import type { AddressSpace } from '../../process/address-space.js';
import type { Vm } from '../../typedb/vm.js';
import { streamBias } from './layout.js';

const LAST_BYTE_BELOW = 192;

/** Reads HotSpot's variable-length integers: up to five bytes, each worth 64 times the one before. */
export class CompressedStream {
  private readonly memory: AddressSpace;

  private readonly bias: number;

  constructor(
    vm: Vm,
    private position: Address,
  ) {
    this.memory = vm.memory;
    this.bias = streamBias(vm);
  }

  byte(): number {
    return this.memory.u8(this.position++);
  }

  unsigned(): number {
    let sum = 0;
    for (let index = 0; index < 5; index++) {
      const byte = this.byte();
      sum += (byte - this.bias) * 64 ** index;
      if (byte < LAST_BYTE_BELOW) break;
    }
    return sum >>> 0;
  }

  peek(): number {
    return this.memory.u8(this.position);
  }

  signed(): number {
    const value = this.unsigned();
    return (value >>> 1) ^ -(value & 1);
  }
}
