// Reads the operands of an x86-64 instruction from its text, which is in Intel's syntax.

import { type Access, type Constant, endOf, type Instruction, type Syntax } from './arch.js';

const NUMBER = /^(0x[0-9a-f]+|\d+)$/;
const JUMP = /^(?:(?:bnd|notrack) )?(?:call|j[a-z]+|loop[a-z]*) (.*)/;

/** The 64-bit register that a name stands for all or the low half of. */
const wholeRegister = (name: string): string => name.replace(/^e(\w\w)$/, 'r$1').replace(/^(r\d+)d$/, '$1');

/** Undefined for an operand that has a vector of addresses. */
function accessIn(operand: string, instruction: Instruction, read: (name: string) => bigint): Access | undefined {
  const [, segment, sum] = /^(?:([fg]s):)?\[(.*)\]$/.exec(operand) as RegExpExecArray;
  const registers: string[] = [];
  let address = segment ? read(`${segment}_base`) : 0n;
  for (const [, sign, term, scale = '1'] of `+ ${sum}`.matchAll(/([+-]) (\w+)(?:\*(\d))?/g)) {
    if (/^[xyz]mm/.test(term)) return undefined;
    if (NUMBER.test(term)) address += sign === '-' ? -BigInt(term) : BigInt(term);
    else if (term === 'rip') address += BigInt(endOf(instruction));
    else if (term !== 'riz') {
      const name = wholeRegister(term);
      registers.push(name);
      address += BigInt.asUintN(name === term ? 64 : 32, read(name)) * BigInt(scale);
    }
  }
  if (segment) registers.push(`${segment}_base`);
  return { operand, registers, address: BigInt.asUintN(64, address) };
}

function accessesOf(instruction: Instruction, read: (name: string) => bigint): Access[] {
  const { text } = instruction;
  const written = /^(lea|nop)\b/.test(text) ? [] : (text.match(/(?:[fg]s:)?\[.*?\]/g) ?? []);
  const onStack = [...(/^(push|call)/.test(text) ? ['[rsp - 8]'] : []), ...(/^(pop|ret)/.test(text) ? ['[rsp]'] : [])];
  return [...written, ...onStack].flatMap((operand) => accessIn(operand, instruction, read) ?? []);
}

function constantOf(instruction: Instruction, known: Map<string, bigint>): Constant | undefined {
  const { text } = instruction;
  const target = JUMP.exec(text)?.[1];
  const held = known.get(target ?? '');
  // A far call is a load of its target, and at once the call.
  known.clear();
  if (held !== undefined) return { use: 'jump', value: held };
  if (target && NUMBER.test(target)) return { use: 'jump', value: BigInt(target) };
  const [, sign, distance] = /\[rip ([+-]) (\w+)\]/.exec(text) ?? [];
  if (distance) {
    const value = BigInt(endOf(instruction)) + (sign === '-' ? -BigInt(distance) : BigInt(distance));
    if (target) return { use: 'pointer', value };
    return { use: text.startsWith('lea ') ? 'value' : 'load', value };
  }
  const [, place, minus, immediate] = /^(?:mov|movabs|cmp) (.*), (-?)(0x[0-9a-f]+)$/.exec(text) ?? [];
  if (!immediate) return undefined;
  const bits = /^(e\w\w|r\d+d|dword .*)$/.test(place) ? 32 : 64;
  const value = BigInt.asUintN(bits, minus ? -BigInt(immediate) : BigInt(immediate));
  if (text.startsWith('mov')) known.set(wholeRegister(place), value);
  return { use: 'value', value };
}

export const X86_64_SYNTAX: Syntax = {
  isCall: ({ text }) => /\bcall /.test(text),
  branchOperandOf: ({ text }) => /\b(?:call|jmp) (r\w+$|.*\[.*)/.exec(text)?.[1],
  accessesOf,
  constantOf,
};
