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
  // The ABI has none, but a push may be half done.
  redZone: 128,
  signalFrame: { registers: 184, registerNames: REGISTERS, siginfo: -128 },
};
