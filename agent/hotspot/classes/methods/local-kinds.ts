// What each local of a method holds at each instruction, as GenerateOopMap works that out for the interpreter.

import { sizeOf } from '../../../base/address.js';
import type { Instruction } from '../../../formats/classfile/bytecodes.js';
import { decodeInstruction, OPCODE } from '../../../formats/classfile/bytecodes.js';
import { isReferenceSignature, parameterSignatures, slotsOf } from '../../../formats/classfile/class-names.js';
import type { Vm } from '../../../typedb/vm.js';
import { resolver } from '../../../typedb/vm.js';
import type { JavaMethod } from './java-method.js';
import { standardOpcode } from './layout.js';
import { methodTable } from './method-tables.js';

/** A letter for each slot: L, I, J, F or D, or this for one that is not set on every path, or is a long's second. */
export const UNSET = '-';

export const kindOf = (signature: string): string =>
  isReferenceSignature(signature) ? 'L' : signature.replace(/[ZBCS]/, 'I');

/** On entry to a method. */
export function argumentKinds({ isStatic, signature }: JavaMethod): string {
  const kinds = parameterSignatures(signature).map((each) => kindOf(each).padEnd(slotsOf(each), UNSET));
  return (isStatic ? '' : 'L') + kinds.join('');
}

function stored(kinds: string, { slot, kind }: NonNullable<Instruction['store']>): string {
  const before = kinds.slice(0, slot).replace(/[JD]$/, UNSET);
  return before + kind.padEnd(slotsOf(kind), UNSET) + kinds.slice(slot + slotsOf(kind));
}

/** Undefined if the code does not decode, or has subroutines, which no compiler has written since Java 6. */
function instructionsOf(vm: Vm, { bytecodes }: JavaMethod): Map<number, Instruction> | undefined {
  const code = vm.memory.bytes(bytecodes.start, sizeOf(bytecodes));
  const instructions = new Map<number, Instruction>();
  let bci = 0;
  try {
    while (bci < code.length) {
      const instruction = decodeInstruction(code, bci, standardOpcode(code[bci]) ?? Number.NaN);
      if (instruction.opcode === OPCODE.ret || instruction.length < 1) return undefined;
      instructions.set(bci, instruction);
      bci += instruction.length;
    }
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  return bci === code.length ? instructions : undefined;
}

function flow(vm: Vm, method: JavaMethod): Map<number, string> | undefined {
  const instructions = instructionsOf(vm, method);
  if (!instructions) return undefined;
  const handlers = methodTable(vm, method, 'exception_table').map((entry) =>
    ['start_pc', 'end_pc', 'handler_pc'].map((field) => entry.number(field)),
  );
  const states = new Map<number, string>();
  const pending: number[] = [];
  const reach = (bci: number, kinds: string): void => {
    const known = states.get(bci);
    if (known === kinds) return;
    const merged = known?.replace(/./g, (kind, slot) => (kind === kinds[slot] ? kind : UNSET)) ?? kinds;
    if (merged !== known) pending.push(bci);
    states.set(bci, merged);
  };
  reach(0, argumentKinds(method).padEnd(method.body.number('_max_locals'), UNSET));
  for (let bci = pending.pop(); bci !== undefined; bci = pending.pop()) {
    const instruction = instructions.get(bci);
    if (!instruction) return undefined;
    const kinds = states.get(bci) ?? '';
    for (const [start, end, handler] of handlers) if (bci >= start && bci < end) reach(handler, kinds);
    const after = instruction.store ? stored(kinds, instruction.store) : kinds;
    for (const target of instruction.targets) reach(target, after);
    if (instruction.fallsThrough) reach(bci + instruction.length, after);
  }
  return states;
}

const knownFlows = resolver(() => new Map<JavaMethod, Map<number, string> | undefined>());

/** Before the instruction at this index runs. Undefined where that cannot be worked out. */
export function localKindsAt(vm: Vm, method: JavaMethod, bci: number): string | undefined {
  if (method.isNative) return argumentKinds(method);
  const known = knownFlows(vm);
  if (!known.has(method)) known.set(method, flow(vm, method));
  return known.get(method)?.get(bci);
}
