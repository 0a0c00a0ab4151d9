import type { Address } from '../base/address.js';
import { WORD } from '../base/address.js';
import type { AddressSpace } from './address-space.js';
import type { Arch } from './arch/arch.js';

/** One activation of machine code, be that C++, the interpreter or a compiled Java method. */
export interface Frame {
  readonly pc: Address;
  readonly sp: Address;
  readonly fp: Address;
}

/** The registers of one thread at one moment. One that the image lacks is 0: a snapshot has only the pc and the stack pointer. */
export class RegisterState implements Frame {
  constructor(
    readonly arch: Arch,
    /** In the order of a core's. */
    readonly values: readonly bigint[] = [],
  ) {}

  /** Those that the kernel saved when it called a signal handler. */
  static inSignalFrame(arch: Arch, memory: AddressSpace, ucontext: Address): RegisterState {
    const { registers, registerNames } = arch.signalFrame;
    const values = arch.registerNames.map((name) => {
      const index = registerNames.indexOf(name);
      return index < 0 ? 0n : memory.u64(ucontext + registers + WORD * index);
    });
    return new RegisterState(arch, values);
  }

  get pc(): Address {
    return this.at(this.arch.pc);
  }

  get sp(): Address {
    return this.at(this.arch.sp);
  }

  get fp(): Address {
    return this.at(this.arch.fp);
  }

  /** Undefined on a CPU that has no link register. */
  get link(): Address | undefined {
    return this.arch.link === undefined ? undefined : this.at(this.arch.link);
  }

  /** Whether the image has more than the pc and the stack pointer. */
  get isWhole(): boolean {
    return this.values.filter(Boolean).length > 2;
  }

  named(name: string): Address {
    return this.at(this.arch.registerNames.indexOf(name));
  }

  private at(index: number): Address {
    return Number(this.values[index] ?? 0);
  }
}
