// The lengths and jumps of instructions, from chapter 6 of the JVM Specification.

import { alignUp } from '../../base/address.js';
import { TAG } from './constant-pool.js';

/** Each instruction's length in bytes, by its opcode. It is 0 for the two switches and `wide`, whose lengths vary. */
const LENGTHS = [
  '1'.repeat(16),
  '23233',
  '2'.repeat(5),
  '1'.repeat(28),
  '2'.repeat(5),
  '1'.repeat(73),
  '3',
  '1'.repeat(20),
  '3'.repeat(16),
  '200',
  '1'.repeat(6),
  '3'.repeat(7),
  '55323',
  '11331104',
  '3355',
].join('');

export const OPCODE = {
  bipush: 16,
  sipush: 17,
  ldc: 18,
  ldcW: 19,
  ldc2W: 20,
  istore: 54,
  astore: 58,
  istore0: 59,
  astore3: 78,
  dup: 89,
  iinc: 132,
  ifeq: 153,
  goto: 167,
  jsr: 168,
  ret: 169,
  tableswitch: 170,
  lookupswitch: 171,
  ireturn: 172,
  return: 177,
  getstatic: 178,
  putstatic: 179,
  getfield: 180,
  putfield: 181,
  invokevirtual: 182,
  invokestatic: 184,
  invokeinterface: 185,
  invokedynamic: 186,
  new: 187,
  newarray: 188,
  anewarray: 189,
  athrow: 191,
  checkcast: 192,
  instanceof: 193,
  wide: 196,
  multianewarray: 197,
  ifnull: 198,
  ifnonnull: 199,
  gotoW: 200,
  jsrW: 201,
  breakpoint: 202,
} as const;

export interface Instruction {
  readonly opcode: number;
  readonly length: number;
  /** Where it can jump to. */
  readonly targets: readonly number[];
  readonly fallsThrough: boolean;
  /** The local that it stores to, and the first letter of the signature of what it stores. */
  readonly store?: { readonly slot: number; readonly kind: string };
}

const STORED_KINDS = 'IJFDL';
const SHORT_FORMS = 4;
const INT = 4;

function decodeSwitch(code: Buffer, bci: number, opcode: number): Instruction {
  const start = alignUp(bci + 1, INT);
  const int = (index: number): number => code.readInt32BE(start + INT * index);
  const isTable = opcode === OPCODE.tableswitch;
  const count = isTable ? int(2) - int(1) + 1 : int(1);
  const ints = isTable ? 3 + count : 2 + 2 * count;
  int(ints - 1);
  const cases = Array.from({ length: count }, (_, index) => int(3 + (isTable ? index : 2 * index)));
  return {
    opcode,
    length: start + INT * ints - bci,
    targets: [int(0), ...cases].map((offset) => bci + offset),
    fallsThrough: false,
  };
}

function storeOf(opcode: number, operand: () => number): Instruction['store'] {
  if (opcode < OPCODE.istore || opcode > OPCODE.astore3) return undefined;
  if (opcode <= OPCODE.astore) return { slot: operand(), kind: STORED_KINDS[opcode - OPCODE.istore] };
  const form = opcode - OPCODE.istore0;
  return { slot: form % SHORT_FORMS, kind: STORED_KINDS[Math.floor(form / SHORT_FORMS)] };
}

/**
 * Decodes the instruction at `bci`. The caller gives its standard `opcode`, since HotSpot rewrites some in memory. It
 * throws a RangeError if that is no instruction.
 */
export function decodeInstruction(code: Buffer, bci: number, opcode: number): Instruction {
  if (!(opcode < LENGTHS.length)) throw new RangeError(`${opcode} is no opcode`);
  if (opcode === OPCODE.tableswitch || opcode === OPCODE.lookupswitch) return decodeSwitch(code, bci, opcode);
  if (opcode === OPCODE.wide) {
    const widened = code.readUInt8(bci + 1);
    const store = storeOf(widened, () => code.readUInt16BE(bci + 2));
    return { opcode: widened, length: widened === OPCODE.iinc ? 6 : 4, targets: [], fallsThrough: true, store };
  }
  const length = Number(LENGTHS[opcode]);
  const jumps = (opcode >= OPCODE.ifeq && opcode <= OPCODE.jsr) || opcode >= OPCODE.ifnull;
  const leaves = (opcode >= OPCODE.ireturn && opcode <= OPCODE.return) || opcode === OPCODE.athrow;
  return {
    opcode,
    length,
    targets: jumps ? [bci + code.readIntBE(bci + 1, length - 1)] : [],
    fallsThrough: !leaves && opcode !== OPCODE.goto && opcode !== OPCODE.gotoW,
    store: storeOf(opcode, () => code.readUInt8(bci + 1)),
  };
}

const LOADABLE = [TAG.Integer, TAG.Float, TAG.Class, TAG.String, TAG.MethodHandle, TAG.MethodType, TAG.Dynamic];
const NAMING_A_CLASS: readonly number[] = [
  OPCODE.new,
  OPCODE.anewarray,
  OPCODE.checkcast,
  OPCODE.instanceof,
  OPCODE.multianewarray,
];

/** The kinds of constant that an instruction may name. None if it names no constant. */
export function tagsNamedBy(opcode: number): readonly number[] {
  if (opcode === OPCODE.ldc || opcode === OPCODE.ldcW) return LOADABLE;
  if (opcode === OPCODE.ldc2W) return [TAG.Long, TAG.Double, TAG.Dynamic];
  if (opcode >= OPCODE.getstatic && opcode <= OPCODE.putfield) return [TAG.Fieldref];
  if (opcode >= OPCODE.invokevirtual && opcode <= OPCODE.invokeinterface)
    return [TAG.Methodref, TAG.InterfaceMethodref];
  if (opcode === OPCODE.invokedynamic) return [TAG.InvokeDynamic];
  return NAMING_A_CLASS.includes(opcode) ? [TAG.Class] : [];
}

export function constantIndexAt(code: Buffer, bci: number): number | undefined {
  if (tagsNamedBy(code[bci]).length === 0) return undefined;
  return code.readUIntBE(bci + 1, code[bci] === OPCODE.ldc ? 1 : 2);
}
