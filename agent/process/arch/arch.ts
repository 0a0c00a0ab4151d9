// What the rest of the code needs to know about a CPU.

import type { RegisterSet } from '../../formats/elf/core-notes.js';

/** What differs between CPUs. A register is known by its index in a core's register set. */
export interface Arch extends RegisterSet {
  readonly name: 'x86-64' | 'aarch64';
  /** As Node's `process.arch` has it. */
  readonly nodeName: string;
  readonly registerNames: readonly string[];
  readonly pc: number;
  readonly sp: number;
  readonly fp: number;
  /** Where a call leaves its return address, if not on the stack. */
  readonly link?: number;
  /** How far below the stack pointer code may keep data. */
  readonly redZone: number;
  readonly signalFrame: SignalFrame;
  /** The general registers by their DWARF numbers. On x86-64 the last stands for the return address. */
  readonly dwarfNames: readonly string[];
  readonly calleeSaved: readonly string[];
  /** How many low bits of a return address are the address. Pointer authentication signs it in the rest. */
  readonly codeAddressBits: number;
  readonly systemCall: {
    readonly number: string;
    readonly arguments: readonly string[];
    readonly futex: number;
    readonly wait4: number;
    readonly restart: number;
    /** The calls that wait on a socket, and the register of a call's result. Absent where a tracer cannot restart a call. */
    readonly socketCalls?: { readonly numbers: readonly number[]; readonly result: string };
  };
}

/** What the kernel pushes for a signal handler, in bytes from the ucontext. */
export interface SignalFrame {
  readonly registers: number;
  /** The names of the words there. */
  readonly registerNames: readonly string[];
  readonly siginfo: number;
  /** The address of the last fault, which is there even for a handler that asked for no siginfo. */
  readonly faultAddress: number;
  /** The stack pointer when the handler has returned. */
  readonly spAtReturn: number;
  /** The code that it returns to, which calls rt_sigreturn, in hex. */
  readonly returnCode: string;
}
