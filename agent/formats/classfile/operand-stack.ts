// Which slots of the operand stack hold references, from chapter 6 of the JVM Specification.
// A stack is a string with a letter for each slot, oldest first: L for a reference, and a dash for anything else.

import { OPCODE } from './bytecodes.js';
import { isReferenceSignature, parameterSignatures, slotsOf } from './class-names.js';

const times = (count: number, ...effects: string[]): string[] => Array.from({ length: count }, () => effects).flat();

/** By opcode: how many slots it pops, and then what it pushes. `2--` pops two slots, and pushes a long or a double. */
const EFFECTS = [
  ...['0', '0L', ...times(7, '0-'), ...times(2, '0--'), ...times(3, '0-'), ...times(2, '0--')], // constants
  ...['0-', '0-', '', '', '0--'], // bipush to ldc2_w
  ...['0-', '0--', '0-', '0--', '0L'], // loads
  ...['0-', '0--', '0-', '0--', '0L'].flatMap((effect) => times(4, effect)),
  ...['2-', '2--', '2-', '2--', '2L', '2-', '2-', '2-'], // loads from arrays
  ...['1', '2', '1', '2', '1'], // stores
  ...['1', '2', '1', '2', '1'].flatMap((effect) => times(4, effect)),
  ...['3', '4', '3', '4', '3', '3', '3', '3'], // stores to arrays
  ...['1', '2', ...times(7, '')], // pop to swap
  ...[...times(10, '2-', '4--'), ...times(4, '0')], // add to neg
  ...[...times(3, '2-', '3--'), ...times(3, '2-', '4--'), '0'], // shl to iinc
  ...['1--', '0', '1--', '2-', '2-', '0', '0', '1--', '1--', '2-', '0', '2-', '0', '0', '0'], // conversions
  ...['4-', '2-', '2-', '4-', '4-', ...times(6, '1'), ...times(8, '2')], // comparisons
  ...['0', '0-', '0', '1', '1', ...times(6, '0')], // goto to return
  ...times(9, ''), // fields and calls
  ...['0L', '1L', '1L', '1-', '0', '0', '1-', '1', '1', '', '', '1', '1', '0', '0-'], // new to jsr_w
];

/**
 * For each opcode from dup to swap, the slots that it pushes in place of those it pops. A digit is a popped slot, and 0 is
 * the deepest: dup_x1 pops two and pushes '101'.
 */
const SHUFFLES = ['00', '101', '2012', '0101', '12012', '230123', '10'];

const slotsFor = (signature: string): string => {
  if (signature === 'V') return '';
  return isReferenceSignature(signature) ? 'L' : '-'.repeat(slotsOf(signature));
};

const popped = (stack: string, count: number): string => {
  if (count > stack.length) throw new RangeError('an instruction pops more than is on the stack');
  return stack.slice(0, stack.length - count);
};

export const isCall = (opcode: number): boolean => opcode >= OPCODE.invokevirtual && opcode <= OPCODE.invokedynamic;

/** How many slots a call takes from the stack, with its receiver. */
export function argumentSlots(opcode: number, signature: string): number {
  const receiver = opcode === OPCODE.invokestatic || opcode === OPCODE.invokedynamic ? 0 : 1;
  return parameterSignatures(signature).reduce((sum, each) => sum + slotsOf(each), receiver);
}

/**
 * What an instruction refers to in the constant pool. These are functions, so that they are read only if the stack depends
 * on them.
 */
export interface Operand {
  /** Of the field, the method or the constant. */
  signature(): string;
  /** Of a multianewarray. */
  dimensions(): number;
}

/** The stack after an instruction. It throws a RangeError for code that a verifier would refuse. */
export function stackAfter(stack: string, opcode: number, { signature, dimensions }: Operand): string {
  const effect = EFFECTS[opcode];
  if (effect) return popped(stack, Number(effect[0])) + effect.slice(1);
  if (opcode === OPCODE.multianewarray) return `${popped(stack, dimensions())}L`;
  if (isCall(opcode)) {
    const called = signature();
    return popped(stack, argumentSlots(opcode, called)) + slotsFor(called.slice(called.indexOf(')') + 1));
  }
  const shuffle = SHUFFLES[opcode - OPCODE.dup];
  if (shuffle) {
    const kept = popped(stack, new Set(shuffle).size);
    return kept + Array.from(shuffle, (index) => stack[kept.length + Number(index)]).join('');
  }
  const value = slotsFor(signature());
  if (opcode === OPCODE.putstatic) return popped(stack, value.length);
  if (opcode === OPCODE.putfield) return popped(stack, value.length + 1);
  return popped(stack, opcode === OPCODE.getfield ? 1 : 0) + value;
}
