// The notes of a redacted snapshot: registers without the application's values, and no command line.

import { WORD } from '../../base/address.js';
import { isActivityNote } from '../../formats/elf/activity-note.js';
import {
  NT_AUXV,
  NT_FILE,
  NT_PRPSINFO,
  NT_PRSTATUS,
  NT_SIGINFO,
  PRPSINFO,
  PRSTATUS,
  SIGINFO_SIZE,
} from '../../formats/elf/core-notes.js';
import type { Note } from '../../formats/elf/elf.js';
import type { Arch } from '../../process/arch/arch.js';
import { RegisterState } from '../../process/registers.js';
import type { Vm } from '../../typedb/vm.js';
import { KEEP, type PointerTests, pointerTests } from './pointers.js';
import { offsetsOf, standIn } from './strays.js';

/** These say what the processor was doing, and nothing of the program's data. */
const OF_THE_MACHINE = /^(eflags|cs|ss|pstate)$/;

function keepPointers(
  test: PointerTests['pointerBytes'],
  words: Buffer,
  isKept: (index: number) => boolean = () => false,
): void {
  for (let at = 0; at + WORD <= words.length; at += WORD) {
    const bytes = isKept(at / WORD) ? KEEP.all : test(words.readUInt32LE(at), words.readUInt32LE(at + 4));
    if (!(bytes & KEEP.low)) words.writeUInt32LE(0, at);
    if (!(bytes & KEEP.high)) words.writeUInt32LE(0, at + 4);
  }
}

/** A wait for a lock is known by the arguments of its system call. */
function keptRegisters(cpu: Arch, words: Buffer): (index: number) => boolean {
  const { registerNames, systemCall, pc, sp } = cpu;
  const state = new RegisterState(
    cpu,
    registerNames.map((_, index) => words.readBigUInt64LE(WORD * index)),
  );
  const isCall = state.isInFutex || state.named(systemCall.number) === systemCall.wait4;
  const ofCall = isCall ? [systemCall.number, ...systemCall.arguments.slice(0, 4)] : [];
  return (index) =>
    index === pc || index === sp || OF_THE_MACHINE.test(registerNames[index]) || ofCall.includes(registerNames[index]);
}

export function redactedNotes(vm: Vm, strays: readonly bigint[]): Note[] {
  const { cpu, notes } = vm.image.core;
  const { referenceBytes, framePointerBytes } = pointerTests(vm);
  return notes.flatMap((note) => {
    const { owner, type } = note;
    if (isActivityNote(note) || (owner === 'CORE' && [NT_AUXV, NT_FILE].includes(type))) return note;
    if (owner !== 'CORE' && owner !== 'LINUX') return [];
    const data = Buffer.from(note.data);
    const registers = data.subarray(PRSTATUS.registers, PRSTATUS.registers + WORD * cpu.registerCount);
    if (cpu.vectorRegisterSets.includes(type)) keepPointers(referenceBytes, data);
    else if (type === NT_PRSTATUS && registers.length === WORD * cpu.registerCount)
      keepPointers(framePointerBytes, registers, keptRegisters(cpu, registers));
    else if (type === NT_PRPSINFO) data.subarray(PRPSINFO.commandLine).fill(0);
    else if (type === NT_SIGINFO) data.subarray(SIGINFO_SIZE).fill(0);
    else return [];
    if (type === NT_PRSTATUS || type === NT_SIGINFO) standIn(offsetsOf(strays, note.data), 0, data);
    return { ...note, data };
  });
}
