// The values of one thread's registers.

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

/** A return address in memory, without its signature. */
export function returnAddressAt(arch: Arch, memory: AddressSpace, slot: Address): Address {
  return arch.codeAddressBits === 64
    ? memory.word(slot)
    : Number(BigInt.asUintN(arch.codeAddressBits, memory.u64(slot)));
}

/**
 * The registers of one thread at one moment. One that the image lacks is 0. Of a thread that ptrace did not stop, a snapshot
 * has only the pc, the stack pointer, the arguments of a system call and, where it could be worked out, the frame pointer.
 */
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
    const { link, codeAddressBits } = this.arch;
    return link === undefined ? undefined : Number(BigInt.asUintN(codeAddressBits, this.values[link] ?? 0n));
  }

  /** Whether the image has all of them. */
  get isWhole(): boolean {
    const { pc, sp, fp, registerNames, systemCall } = this.arch;
    const isOfCall = (name: string): boolean => name === systemCall.number || systemCall.arguments.includes(name);
    return this.values.some(
      (value, index) => value !== 0n && ![pc, sp, fp].includes(index) && !isOfCall(registerNames[index]),
    );
  }

  /**
   * Whether the thread is in the futex system call, as one that waits for a lock or a condition is. After a pause, a wait
   * with a timeout shows as restart_syscall.
   */
  get isInFutex(): boolean {
    const { number, futex, restart } = this.arch.systemCall;
    return [futex, restart].includes(this.named(number));
  }

  named(name: string): Address {
    return this.at(this.arch.registerNames.indexOf(name));
  }

  private at(index: number): Address {
    return Number(this.values[index] ?? 0);
  }
}
