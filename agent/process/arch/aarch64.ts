// The registers and signal frames of aarch64 Linux.

import { NT_ARM_SVE, NT_PRFPREG } from '../../formats/elf/core-notes.js';
import { AARCH64_CODE } from './aarch64-code.js';
import { AARCH64_SYNTAX } from './aarch64-syntax.js';
import type { Arch } from './arch.js';

/** user_pt_regs. */
const REGISTERS = [...Array.from({ length: 31 }, (_, index) => `x${index}`), 'sp', 'pc', 'pstate'];

export const AARCH64: Arch = {
  name: 'aarch64',
  nodeName: 'arm64',
  machine: 183,
  registerCount: REGISTERS.length,
  registerNames: REGISTERS,
  pc: REGISTERS.indexOf('pc'),
  sp: REGISTERS.indexOf('sp'),
  fp: REGISTERS.indexOf('x29'),
  link: REGISTERS.indexOf('x30'),
  // This ABI has no red zone. One is assumed all the same, since a thread may have been stopped in the middle of a push.
  redZone: 128,
  vectorRegisterSets: [NT_PRFPREG, NT_ARM_SVE],
  signalFrame: {
    registers: 184,
    registerNames: REGISTERS,
    siginfo: -128,
    faultAddress: 176,
    spAtReturn: -128,
    returnCode: '681180d2010000d4',
  },
  code: AARCH64_CODE,
  syntax: AARCH64_SYNTAX,
  dwarfNames: REGISTERS.slice(0, REGISTERS.indexOf('pc')),
  calleeSaved: REGISTERS.slice(19, 29),
  codeAddressBits: 48,
  systemCall: { number: 'x8', arguments: REGISTERS.slice(0, 6), futex: 98, wait4: 260, restart: 128 },
};
