// Decodes references: compressed or not, with ZGC's colours, and through forwarding pointers if objects were being
// moved. See HotSpot's oops/compressedOops.inline.hpp and gc/z/zAddress.hpp.

import type { Address } from '../../base/address.js';
import type { AddressSpace } from '../../process/address-space.js';
import type { Vm } from '../../typedb/vm.js';
import { objectLayout } from '../classes/headers/layout.js';
import { heapOf } from '../gc/heap.js';
import type { HeapModel } from '../gc/heap-model.js';

/** Gives where an object is now, from the address that a reference has and the slot that it was read from. */
type Forward = (address: Address, slot: Address) => Address;

/** Turns the bits of a reference into the object's present address, or 0 for null. */
export class ReferenceReader {
  readonly size: 4 | 8;
  private readonly memory: AddressSpace;
  private readonly base: Address;
  private readonly scale: number;
  private readonly decodeColoured: ((low: number, high: number) => Address) | undefined;
  private readonly decodeRoot: HeapModel['decodeRoot'];
  private forward: Forward | undefined;

  /** `forwardingInPause` is called only if the image was taken during a pause, and then on first use. */
  constructor(vm: Vm, forwardingInPause: () => Forward) {
    const { referenceSize, oops } = objectLayout(vm);
    const { decodeColoured, decodeRoot, forward, pause } = heapOf(vm);
    this.memory = vm.memory;
    this.size = referenceSize;
    this.base = oops?.base ?? 0;
    this.scale = oops?.scale ?? 1;
    this.decodeColoured = decodeColoured;
    this.decodeRoot = decodeRoot;
    // Finding where the objects are can take a walk of the heap, which must read references as they stand. So forwarding is
    // off until that is done.
    const findForwarding = (address: Address, slot: Address): Address => {
      this.forward = undefined;
      try {
        this.forward = forwardingInPause();
        return this.forward(address, slot);
      } finally {
        this.forward ??= findForwarding;
      }
    };
    this.forward = pause ? findForwarding : forward;
  }

  /** `slot` is where the bits were read, which matters only while a collection is rewriting references. */
  narrow(value: number, slot: Address = 0): Address {
    if (value === 0) return 0;
    const address = this.base + value * this.scale;
    return this.forward ? this.forward(address, slot) : address;
  }

  wide(low: number, high: number, slot: Address = 0): Address {
    if (this.decodeColoured) return this.decodeColoured(low, high);
    const address = low + high * 2 ** 32;
    return this.forward ? this.forward(address, slot) : address;
  }

  /** A field or an array element that was read into `words`. */
  decode(words: Int32Array, index: number, slot: Address): Address {
    return this.size === 4
      ? this.narrow(words[index] >>> 0, slot)
      : this.wide(words[index] >>> 0, words[index + 1] >>> 0, slot);
  }

  /** A field or an array element. */
  inHeap(slot: Address): Address {
    return this.size === 4 ? this.narrow(this.memory.u32(slot), slot) : this.outsideHeap(slot);
  }

  /** The address in a field or an array element, whatever a collection has done with the object there. */
  unforwarded(slot: Address): Address {
    const value = this.size === 4 ? this.memory.u32(slot) : this.memory.word(slot);
    return value === 0 ? 0 : this.base + value * this.scale;
  }

  /** A reference in the VM's own structures, which is never compressed. */
  outsideHeap(slot: Address): Address {
    return this.wide(this.memory.u32(slot), this.memory.u32(slot + 4), slot);
  }

  /** Whether roots lack their colour, which the thread, stack chunk or nmethod that has them then records. */
  get hasUncolouredRoots(): boolean {
    return this.decodeRoot !== undefined;
  }

  /**
   * Decodes a root from its two 32-bit halves. A root here is a word of a stack, a thread's handle, or a constant of
   * compiled code.
   */
  root(low: number, high: number, colour: number, slot: Address = 0): Address {
    return this.decodeRoot ? this.decodeRoot(low, high, colour) : this.wide(low, high, slot);
  }

  inRoot(slot: Address, colour: number): Address {
    return this.root(this.memory.u32(slot), this.memory.u32(slot + 4), colour, slot);
  }

  /** A VM field that is either a reference or a handle, which points to one. */
  inVmField(field: Address, isHandle: boolean): Address {
    const slot = isHandle ? this.memory.word(field) : field;
    // The low bits of a JNI handle say what kind it is.
    return slot === 0 ? 0 : this.outsideHeap(slot - (slot % 4));
  }
}
