// The registers and signal frames of x86-64 Linux.

import { NT_PRFPREG, NT_X86_XSTATE } from '../../formats/elf/core-notes.js';
import type { Arch } from './arch.js';
import { X86_64_CODE } from './x86-64-code.js';
import { X86_64_SYNTAX } from './x86-64-syntax.js';

/** user_regs_struct. */
const REGISTERS =
  'r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip cs eflags rsp ss fs_base gs_base ds es fs gs'.split(
    ' ',
  );

export const X86_64: Arch = {
  name: 'x86-64',
  nodeName: 'x64',
  machine: 62,
  registerCount: REGISTERS.length,
  registerNames: REGISTERS,
  pc: REGISTERS.indexOf('rip'),
  sp: REGISTERS.indexOf('rsp'),
  fp: REGISTERS.indexOf('rbp'),
  redZone: 128,
  vectorRegisterSets: [NT_PRFPREG, NT_X86_XSTATE],
  signalFrame: {
    registers: 40,
    registerNames: 'r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp rip eflags cs'.split(' '),
    siginfo: 304,
    faultAddress: 216,
    spAtReturn: 0,
    returnCode: '48c7c00f0000000f05',
  },
  code: X86_64_CODE,
  syntax: X86_64_SYNTAX,
  dwarfNames: 'rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip'.split(' '),
  calleeSaved: ['rbx', 'r12', 'r13', 'r14', 'r15'],
  codeAddressBits: 64,
  systemCall: {
    number: 'orig_rax',
    arguments: ['rdi', 'rsi', 'rdx', 'r10', 'r8', 'r9'],
    futex: 202,
    wait4: 61,
    restart: 219,
    // read, write, readv, writev, connect, accept, sendto, recvfrom, sendmsg, recvmsg, accept4, recvmmsg and sendmmsg.
    socketCalls: { numbers: [0, 1, 19, 20, 42, 43, 44, 45, 46, 47, 288, 299, 307], result: 'rax' },
  },
};
