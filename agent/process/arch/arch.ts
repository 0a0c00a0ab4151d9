// What the rest of the code needs to know about a CPU.

import type { Address } from '../../base/address.js';
import type { UnwindRow } from '../../formats/dwarf/unwind-row.js';
import type { RegisterSet } from '../../formats/elf/core-notes.js';
import type { AddressSpace } from '../address-space.js';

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
  readonly code: CodeDecoder;
  readonly syntax: Syntax;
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

/** Code that a JIT has made, and whose frame has one size. */
export interface FramedCode {
  readonly code: { readonly start: Address; readonly end: Address };
  /** Where its prologue ends. */
  readonly frameComplete: Address;
  /** In bytes, with the return address. */
  readonly frameSize: number;
  readonly isNativeWrapper: boolean;
}

/** How much of a frame is on the stack, in a prologue or an epilogue. */
export interface PartialFrame {
  /** From the stack pointer up to the caller's. */
  readonly height: number;
  /** What is stored just below the caller's stack pointer. The rest is still, or again, in its register. */
  readonly saved: 'nothing' | 'return address' | 'both';
}

/** Recognises the few sequences of instructions that a stack walk depends on. It is quick, and needs no disassembler. */
export interface CodeDecoder {
  /** Undefined if the whole frame is there. */
  partialFrameAt(memory: AddressSpace, method: FramedCode, pc: Address): PartialFrame | undefined;
  /** Where the call before a return address leads, if it has that in its own bytes. */
  directCallTarget(memory: AddressSpace, returnAddress: Address): Address | undefined;
  /** Where the guard of the entry barrier is that ends a prologue. */
  entryGuardOf(memory: AddressSpace, frameComplete: Address): Address | undefined;
  /** The distances from the stack pointer at which a C function's frame pointer may be, the likeliest first. */
  framePointerDistances(memory: AddressSpace, row: UnwindRow, pc: Address): number[];
  /** For a stub that only jumps on, as a PLT entry does, the word that has its target. `code` is the stub's first 20 bytes. */
  forwardingSlot(code: Buffer, address: Address): Address | undefined;
}

/** One instruction, as the disassembler writes it. */
export interface Instruction {
  readonly address: Address;
  readonly bytes: Uint8Array;
  /** Such as `mov eax, dword ptr [rdi + 0x10]`. */
  readonly text: string;
}

export const endOf = ({ address, bytes }: Instruction): Address => address + bytes.length;

/** One place in memory that an instruction reads or writes. */
export interface Access {
  /** As the instruction has it, such as `[rdi + 0x10]`. */
  readonly operand: string;
  /** The registers that the address is made from, the base first. */
  readonly registers: readonly string[];
  readonly address: bigint;
}

/** A value that an instruction has in its own bytes, or completes. */
export interface Constant {
  /** `jump` is a call or a branch to it, `pointer` a jump through the word there, and `load` any other use of that word. */
  readonly use: 'jump' | 'pointer' | 'load' | 'value';
  readonly value: bigint;
}

/** Reads the disassembler's text. */
export interface Syntax {
  /** Set if all instructions have this many bytes. */
  readonly width?: number;
  isCall(instruction: Instruction): boolean;
  /** The register, or the operand in memory, from which a call or a jump takes its target. */
  branchOperandOf(instruction: Instruction): string | undefined;
  /** `read` takes a name of `registerNames`. */
  accessesOf(instruction: Instruction, read: (register: string) => bigint): Access[];
  /** `known` has the registers that earlier instructions filled with constants, and is brought up to date. */
  constantOf(instruction: Instruction, known: Map<string, bigint>): Constant | undefined;
}
