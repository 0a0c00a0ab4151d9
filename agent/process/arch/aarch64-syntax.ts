// Reads the operands of an aarch64 instruction from its text.

import type { Access, Constant, Instruction, Syntax } from './arch.js';

const ALIASES: Readonly<Record<string, string>> = { fp: 'x29', lr: 'x30' };
const wholeRegister = (name: string): string => ALIASES[name] ?? name.replace(/^w/, 'x');

const numberIn = (text: string): bigint =>
  text.startsWith('#-') ? -BigInt(text.slice(2)) : BigInt(text.replace('#', ''));

/** `[base]`, `[base, #offset]`, or `[base, index, extension #shift]`. What follows the bracket is added only afterwards. */
function accessesOf({ text }: Instruction, read: (name: string) => bigint): Access[] {
  // This one clears a block of memory, and has no brackets.
  const cleared = /^dc \w+, (\w+)/.exec(text)?.[1];
  const operand = cleared ? `[${cleared}]` : /\[(?:[xw]\d+|sp|fp|lr)\b.*?\]/.exec(text)?.[0];
  if (!operand) return [];
  const [base, offset = '#0', extension = ''] = operand.slice(1, -1).split(', ');
  const registers = [base, ...(/^[xw]\d/.test(offset) ? [offset] : [])].map(wholeRegister);
  const index = (): bigint => {
    const value = read(registers[1]);
    const low = extension.startsWith('sxtw') ? BigInt.asIntN(32, value) : BigInt.asUintN(32, value);
    return (offset.startsWith('w') ? low : value) << numberIn(/#\w+/.exec(extension)?.[0] ?? '0');
  };
  const added = registers.length > 1 ? index() : numberIn(offset.startsWith('#') ? offset : '0');
  return [{ operand, registers, address: BigInt.asUintN(64, read(registers[0]) + added) }];
}

/** The value that an instruction leaves in its first operand, if that is a constant. An address takes up to four instructions. */
function resultOf(
  mnemonic: string,
  operands: readonly string[],
  known: ReadonlyMap<string, bigint>,
): bigint | undefined {
  const [target, source = '', third = ''] = operands;
  const shift = third.startsWith('lsl') ? numberIn(third.slice('lsl '.length)) : 0n;
  if (mnemonic === 'add' && operands.length === 3 && third.startsWith('#')) {
    const base = known.get(wholeRegister(source));
    return base === undefined ? undefined : base + numberIn(third);
  }
  if (!source.startsWith('#')) return undefined;
  if (/^(mov|movz|adr|adrp)$/.test(mnemonic)) return numberIn(source) << shift;
  const before = mnemonic === 'movk' ? known.get(wholeRegister(target)) : undefined;
  return before === undefined ? undefined : (before & ~(0xffffn << shift)) | (numberIn(source) << shift);
}

function constantOf({ text }: Instruction, known: Map<string, bigint>): Constant | undefined {
  const [, mnemonic, rest = ''] = /^(\S+)(?: (.*))?$/.exec(text) as RegExpExecArray;
  const operands = rest.split(', ');
  const [first, last] = [wholeRegister(operands[0]), operands[operands.length - 1]];
  if (/^(b|bl|b\.\w+|[ct]bn?z|br|blr|ret)$/.test(mnemonic)) {
    const value = last.startsWith('#') ? numberIn(last) : known.get(first);
    known.clear();
    return value === undefined ? undefined : { use: 'jump', value };
  }
  if (mnemonic === 'ldr' && operands.length === 2 && last.startsWith('#')) {
    known.delete(first);
    return { use: 'load', value: numberIn(last) };
  }
  const result = /^[xw]\d+$/.test(operands[0]) ? resultOf(mnemonic, operands, known) : undefined;
  // Which operands an instruction writes is not in its text, so any that it names is forgotten.
  if (result === undefined) for (const name of rest.match(/\b[xw]\d+\b/g) ?? []) known.delete(wholeRegister(name));
  else known.set(first, BigInt.asUintN(operands[0].startsWith('w') ? 32 : 64, result));
  const value = known.get(first);
  return value === undefined || mnemonic === 'adrp' ? undefined : { use: 'value', value };
}

export const AARCH64_SYNTAX: Syntax = {
  width: 4,
  isCall: ({ text }) => /^blr?(a\w+)? /.test(text),
  branchOperandOf: ({ text }) => /^bl?r (x\d+)$/.exec(text)?.[1],
  accessesOf,
  constantOf,
};
