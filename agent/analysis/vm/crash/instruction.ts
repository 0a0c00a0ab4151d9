// Finds the instruction at which a JVM crashed, and the registers from which it made the bad address.

import { hex } from '../../../base/address.js';
import { forHint, ImageError } from '../../../base/errors.js';
import { Task } from '../../../base/task.js';
import { isMachine } from '../../../hotspot/threads/frames/machine-frames.js';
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
const USER_ADDRESS_BITS = 48;

/** The operand that made the bad address. */
export interface BadAccess {
  readonly operand: string;
  readonly address: bigint;
  /** The base first. */
  readonly registers: readonly RegisterValue[];
}

export interface CrashCode {
  /** At the pc, in Intel's syntax on x86-64. */
  readonly instruction?: string;
  /** Why there is none. */
  readonly missingInstruction?: string;
  readonly badAccess?: BadAccess;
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

function badAccessOf({ signal }: Crash, registers: RegisterState, instruction: Instruction): Access | undefined {
  const { arch, values, pc } = registers;
  const fault = signal && SIGNALS_WITH_DATA.includes(signal.name) ? signal.address : undefined;
  if (fault === undefined) return undefined;
  const read = (name: string): bigint => values[arch.registerNames.indexOf(name)] ?? 0n;
  // A call through a register has left the registers as they were, but for the stack pointer.
  const target = arch.syntax.isCall(instruction) ? (instruction.text.split(' ').at(-1) as string) : '';
  const jump = arch.registerNames.includes(target)
    ? [{ operand: target, registers: [target], address: read(target) }]
    : [];
  const accesses = [...jump, ...(instruction.address === pc ? arch.syntax.accessesOf(instruction, read) : [])];
  const untagged = (address: bigint): bigint => BigInt.asUintN(USER_ADDRESS_BITS, address);
  // For an address outside the address space, x86-64 does not tell the kernel which it was.
  if (signal?.code === SI_KERNEL)
    return accesses.find(({ address }) => BigInt.asIntN(USER_ADDRESS_BITS, address) !== BigInt.asIntN(64, address));
  return accesses.find(({ address }) => untagged(fault - address) < WIDEST_ACCESS);
}

/** The crash is explained without it, so code that is missing makes no answer partial. */
export function codeOfCrash(vm: Vm, crash: Crash, task: Task): CrashCode {
  const { pc, registers } = crash;
  const site = siteOfCrash(vm, crash);
  if (pc === undefined || !registers || !site) return { neighbours: [] };
  const isElsewhere = site.address !== pc;
  const inNoCode = `${hex(pc)} is in no code`;
  try {
    const neighbours = listingOf(vm, site, NEIGHBOURS, Task.forHint(task.progress), false);
    const current = neighbours.find(({ isCurrent }) => isCurrent) as ListedInstruction;
    const access = badAccessOf(crash, registers, current);
    return {
      ...(isElsewhere ? { missingInstruction: inNoCode } : { instruction: current.text }),
      badAccess: access && {
        ...access,
        registers: access.registers.map((name) => describeRegister(vm, registers, name, task)),
      },
      neighbours,
    };
  } catch (error) {
    if (!(error instanceof ImageError)) throw error;
    return { missingInstruction: vm.image.isCode(pc) ? error.message : inNoCode, neighbours: [] };
  }
}
