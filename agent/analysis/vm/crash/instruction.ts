// Finds the instruction at which a JVM crashed, and the registers from which it made the bad address.

import { PAGE } from '../../../base/address.js';
import { forHint, ImageError, probe } from '../../../base/errors.js';
import { Task } from '../../../base/task.js';
import { isMachine } from '../../../hotspot/threads/frames/machine-frames.js';
import { nativeThreads } from '../../../hotspot/threads/java-threads.js';
import type { Access, Instruction } from '../../../process/arch/arch.js';
import type { RegisterState } from '../../../process/registers.js';
import type { Vm } from '../../../typedb/vm.js';
import { type CodeSite, type ListedInstruction, listingOf } from '../disassembly/listing.js';
import { type Crash, crashStack } from './crash.js';
import { SI_KERNEL } from './native-causes.js';
import { describeRegister, type RegisterValue } from './registers.js';

const NEIGHBOURS = { before: 5, count: 4 } as const;
const SIGNALS_WITH_DATA = ['SIGSEGV', 'SIGBUS'];
/** An access that crosses into a bad page faults at that page, and a vector has up to so many bytes. */
const WIDEST_ACCESS = 64n;
const VECTOR = 16n;
const USER_ADDRESS_BITS = 48;

/** The operand that made the bad address. */
export interface BadAccess {
  readonly operand: string;
  readonly address: bigint;
  /** For a call or a jump through memory, the bad target that is at the address. */
  readonly holds?: bigint;
  /** The address is in order, but not aligned as the instruction needs it. */
  readonly isMisaligned?: boolean;
  /** The base first. */
  readonly registers: readonly RegisterValue[];
}

export interface CrashCode {
  /** At the pc, in Intel's syntax on x86-64. */
  readonly instruction?: string;
  /** Why there is none. */
  readonly missingInstruction?: string;
  readonly badAccess?: BadAccess;
  /** There is no bad access to show, because a register that may have made the bad address was redacted. */
  readonly isAccessRedacted?: boolean;
  /** Around the pc or, if a call through a bad pointer has led there, around that call. */
  readonly neighbours: readonly ListedInstruction[];
}

/** The code to show for a crash. Undefined if there was none. */
export function siteOfCrash(vm: Vm, crash: Crash): CodeSite | undefined {
  const pc = crash.registers?.pc;
  if (pc === undefined) return undefined;
  if (vm.image.isCode(pc)) return { address: pc, isExact: true };
  const caller = forHint(() => crashStack(vm, crash, Task.forHint()))?.at(1);
  return caller && isMachine(caller) ? { address: caller.native.pc - 1 } : { address: pc, isExact: true };
}

type Reader = (register: string) => bigint;

/** A signal's frame lacks the bases of the segments, which the thread's own registers have. */
function readerOf(vm: Vm, { thread }: Crash, { arch, values }: RegisterState): Reader {
  const own = nativeThreads(vm).get(thread?.tid ?? 0)?.registers;
  return (name) => (name.endsWith('_base') ? own : values)?.[arch.registerNames.indexOf(name)] ?? 0n;
}

const isOutsideAddressSpace = (address: bigint): boolean =>
  BigInt.asIntN(USER_ADDRESS_BITS, address) !== BigInt.asIntN(64, address);

type Culprit = Access & Pick<BadAccess, 'holds' | 'isMisaligned'>;

/** A call has left the registers as they were, but for the stack pointer. */
function badBranch(
  vm: Vm,
  instruction: Instruction,
  read: Reader,
  isBad: (target: bigint) => boolean,
): Culprit | undefined {
  const { syntax } = vm.image.core.cpu;
  const operand = syntax.branchOperandOf(instruction);
  if (operand === undefined) return undefined;
  if (!operand.includes('['))
    return isBad(read(operand)) ? { operand, registers: [operand], address: read(operand) } : undefined;
  const slot = syntax.accessesOf(instruction, read).at(0);
  const holds = slot && probe(() => vm.memory.u64(Number(slot.address)));
  return slot && holds !== undefined && isBad(holds) ? { ...slot, holds } : undefined;
}

const faultOf = ({ signal }: Crash): bigint | undefined =>
  signal && SIGNALS_WITH_DATA.includes(signal.name) ? signal.address : undefined;

function culpritOf(vm: Vm, crash: Crash, instruction: Instruction, read: Reader): Culprit | undefined {
  const { signal, pc } = crash;
  const fault = faultOf(crash);
  if (fault === undefined) return undefined;
  if (instruction.address !== pc) return badBranch(vm, instruction, read, (target) => target === fault);
  const accesses = vm.image.core.cpu.syntax.accessesOf(instruction, read);
  // x86-64 gives the kernel no address if that is outside the address space, or not aligned as a vector needs it.
  if (signal?.code === SI_KERNEL) {
    const misaligned = /\b[xyz]mm\d/.test(instruction.text) && accesses.find(({ address }) => address % VECTOR !== 0n);
    return (
      accesses.find(({ address }) => isOutsideAddressSpace(address)) ??
      badBranch(vm, instruction, read, isOutsideAddressSpace) ??
      (misaligned && !vm.image.redacted ? { ...misaligned, isMisaligned: true } : undefined)
    );
  }
  // aarch64 leaves the tag of a pointer out of the fault's address.
  const distance = ({ address }: Access): bigint => BigInt.asUintN(USER_ADDRESS_BITS, fault - address);
  const mayHaveCrossed = fault % BigInt(PAGE) === 0n;
  return (
    accesses.find((access) => distance(access) === 0n) ??
    accesses.find((access) => mayHaveCrossed && distance(access) < WIDEST_ACCESS)
  );
}

/** The crash is explained without it, so code that is missing makes no answer partial. */
export function codeOfCrash(vm: Vm, crash: Crash, task: Task): CrashCode {
  const { pc, registers } = crash;
  const site = siteOfCrash(vm, crash);
  if (pc === undefined || !registers || !site) return { neighbours: [] };
  const isElsewhere = site.address !== pc;
  const inNoCode = `${vm.image.addressText(pc)} is in no code`;
  try {
    const neighbours = listingOf(vm, site, NEIGHBOURS, Task.forHint(task.progress), false);
    const current = neighbours.find(({ isCurrent }) => isCurrent) as ListedInstruction;
    const read = readerOf(vm, crash, registers);
    const access = culpritOf(vm, crash, current, read);
    const isAccessRedacted = !access && vm.image.redacted !== undefined && faultOf(crash) !== undefined;
    const how = access || isAccessRedacted ? '' : '; the function that the marked call led to may have jumped there';
    return {
      ...(isElsewhere ? { missingInstruction: inNoCode + how } : { instruction: current.text }),
      badAccess: access && {
        ...access,
        registers: access.registers.map((name) => describeRegister(vm, name, read(name), task)),
      },
      isAccessRedacted,
      neighbours,
    };
  } catch (error) {
    if (!(error instanceof ImageError)) throw error;
    return { missingInstruction: vm.image.isCode(pc) ? error.message : inNoCode, neighbours: [] };
  }
}
