// Instructions as text, with the names of chapter 6 of the JVM Specification and the layout of javap.

import { alignUp } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import type { Instruction } from './bytecodes.js';
import { constantIndexAt, decodeInstruction, OPCODE } from './bytecodes.js';
import { type ConstantPool, TAG } from './constant-pool.js';
import { decodeName } from './modified-utf8.js';

const typed = (kinds: string, ...stems: string[]): string[] =>
  stems.flatMap((stem) => [...kinds].map((kind) => kind + stem));
const numbered = (stems: string[], suffixes: string): string[] =>
  stems.flatMap((stem) => suffixes.split(' ').map((suffix) => `${stem}${suffix}`));
const words = (text: string): string[] => text.split(' ');
const SLOTS = '_0 _1 _2 _3';

/** By opcode. */
const MNEMONICS = [
  ...words('nop aconst_null'),
  ...numbered(['iconst_'], 'm1 0 1 2 3 4 5'),
  ...words('lconst_0 lconst_1 fconst_0 fconst_1 fconst_2 dconst_0 dconst_1 bipush sipush ldc ldc_w ldc2_w'),
  ...['load', 'store'].flatMap((verb) => [
    ...typed('ilfda', verb),
    ...numbered(typed('ilfda', verb), SLOTS),
    ...typed('ilfdabcs', `a${verb}`),
  ]),
  ...words('pop pop2 dup dup_x1 dup_x2 dup2 dup2_x1 dup2_x2 swap'),
  ...typed('ilfd', 'add', 'sub', 'mul', 'div', 'rem', 'neg'),
  ...typed('il', 'shl', 'shr', 'ushr', 'and', 'or', 'xor'),
  ...words('iinc i2l i2f i2d l2i l2f l2d f2i f2l f2d d2i d2l d2f i2b i2c i2s lcmp fcmpl fcmpg dcmpl dcmpg'),
  ...numbered(['if', 'if_icmp'], 'eq ne lt ge gt le'),
  ...words('if_acmpeq if_acmpne goto jsr ret tableswitch lookupswitch'),
  ...typed('ilfda', 'return'),
  ...words('return getstatic putstatic getfield putfield'),
  ...numbered(['invoke'], 'virtual special static interface dynamic'),
  ...words('new newarray anewarray arraylength athrow checkcast instanceof monitorenter monitorexit wide'),
  ...words('multianewarray ifnull ifnonnull goto_w jsr_w'),
];

const FIRST_ARRAY_TYPE = 4;
const ARRAY_TYPES = words('boolean char float double byte short int long');
const HANDLE_KINDS = words(
  'getField getStatic putField putStatic invokeVirtual invokeStatic invokeSpecial newInvokeSpecial invokeInterface',
);

export interface ShownInstruction {
  readonly bci: number;
  readonly instruction: string;
  readonly operands: string;
  /** The entry of the pool that it names, spelt out. */
  readonly constant?: string;
}

/** As javap's comments name an entry. `number` writes a float or a double as Java does. */
export function describeConstant(
  pool: ConstantPool,
  index: number,
  number: (value: number, signature: string) => string,
): string {
  const textAt = (at: number): string => decodeName(pool.at(at).body);
  const part = (at: number, which: number): number => pool.at(at).body.readUInt16BE(2 * which);
  const nameAndType = (at: number): string => `${textAt(part(at, 0))}:${textAt(part(at, 1))}`;
  const member = (at: number): string => `${textAt(part(part(at, 0), 0))}.${nameAndType(part(at, 1))}`;
  const { tag, body } = pool.at(index);
  const descriptions: Record<number, () => string> = {
    [TAG.Integer]: () => `int ${body.readInt32BE()}`,
    [TAG.Float]: () => `float ${number(body.readFloatBE(), 'F')}f`,
    [TAG.Long]: () => `long ${body.readBigInt64BE()}l`,
    [TAG.Double]: () => `double ${number(body.readDoubleBE(), 'D')}d`,
    [TAG.Class]: () => `class ${textAt(part(index, 0))}`,
    [TAG.String]: () => `String ${textAt(part(index, 0))}`,
    [TAG.Fieldref]: () => `Field ${member(index)}`,
    [TAG.Methodref]: () => `Method ${member(index)}`,
    [TAG.InterfaceMethodref]: () => `InterfaceMethod ${member(index)}`,
    [TAG.MethodHandle]: () => `MethodHandle REF_${HANDLE_KINDS[body[0] - 1]} ${member(body.readUInt16BE(1))}`,
    [TAG.MethodType]: () => `MethodType ${textAt(part(index, 0))}`,
    [TAG.Dynamic]: () => `Dynamic #${part(index, 0)}:${nameAndType(part(index, 1))}`,
    [TAG.InvokeDynamic]: () => `InvokeDynamic #${part(index, 0)}:${nameAndType(part(index, 1))}`,
  };
  if (!descriptions[tag])
    throw new ImageError('corrupt', `no instruction can name entry ${index} of the constant pool`);
  return descriptions[tag]();
}

function switchCases(code: Buffer, bci: number, { opcode, targets: [otherwise, ...targets] }: Instruction): string {
  const start = alignUp(bci + 1, 4);
  const keyOf = (index: number): number =>
    opcode === OPCODE.tableswitch ? code.readInt32BE(start + 4) + index : code.readInt32BE(start + 8 * (index + 1));
  return `{ ${[...targets.map((target, index) => `${keyOf(index)}: ${target}`), `default: ${otherwise}`].join(', ')} }`;
}

function operandsOf(code: Buffer, bci: number, instruction: Instruction): (string | number)[] {
  const { opcode, length, targets } = instruction;
  if (opcode === OPCODE.tableswitch || opcode === OPCODE.lookupswitch) return [switchCases(code, bci, instruction)];
  if (targets.length > 0 || length === 1) return [...targets];
  const index = constantIndexAt(code, bci);
  // invokeinterface and multianewarray have a count after the index, and invokedynamic a zero.
  if (index !== undefined) return length > 3 ? [`#${index}`, code[bci + 3]] : [`#${index}`];
  if (opcode === OPCODE.newarray) return [ARRAY_TYPES[code[bci + 1] - FIRST_ARRAY_TYPE]];
  if (opcode === OPCODE.bipush || opcode === OPCODE.sipush) return [code.readIntBE(bci + 1, length - 1)];
  const width = code[bci] === OPCODE.wide ? 2 : 1;
  const slot = code.readUIntBE(bci + width, width);
  return opcode === OPCODE.iinc ? [slot, code.readIntBE(bci + 2 * width, width)] : [slot];
}

/** `code` is as a class file has it. */
export function disassemble(code: Buffer, describe: (index: number) => string): ShownInstruction[] {
  const shown: ShownInstruction[] = [];
  for (let bci = 0; bci < code.length; ) {
    const instruction = decodeInstruction(code, bci, code[bci]);
    const index = constantIndexAt(code, bci);
    shown.push({
      bci,
      instruction: MNEMONICS[instruction.opcode] + (code[bci] === OPCODE.wide ? '_w' : ''),
      operands: operandsOf(code, bci, instruction).join(', '),
      constant: index === undefined ? undefined : describe(index),
    });
    bci += instruction.length;
  }
  return shown;
}
