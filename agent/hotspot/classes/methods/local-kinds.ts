// Works out the type of each local variable and operand at each instruction, by following a method's bytecode along every
// path. An interpreted frame records no types, so this is how its references are found. HotSpot does the same in
// oops/generateOopMap.cpp.

import type { Address } from '../../../base/address.js';
import { ImageError, isGap, isUnknownLayout } from '../../../base/errors.js';
import { constantIndexAt, decodeInstruction, type Instruction, OPCODE } from '../../../formats/classfile/bytecodes.js';
import { isReferenceSignature, parameterSignatures, slotsOf } from '../../../formats/classfile/class-names.js';
import { argumentSlots, isCall, stackAfter } from '../../../formats/classfile/operand-stack.js';
import { resolver, type Vm } from '../../../typedb/vm.js';
import { OriginalCode } from '../class-files/original-code.js';
import type { JavaMethod } from './java-method.js';
import { methodTable } from './method-tables.js';

/**
 * The types of a frame's slots are a string with one letter for each: L, I, J, F or D. This one is for a slot that is not
 * set on every path, or is the second half of a long or a double.
 */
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

/** A frame before one of its instructions runs. */
export interface FrameKinds {
  readonly locals: string;
  /** The operand stack, oldest first. Only references are told apart. */
  readonly operands: string;
  /** How many of those the instruction passes to the method that it calls. */
  readonly argumentSlots: number;
}

const knownPools = resolver(() => new Map<Address, OriginalCode>());

function originalCodeOf(vm: Vm, { body }: JavaMethod): OriginalCode {
  const pool = body.follow('_constants');
  const original = knownPools(vm).get(pool.address) ?? new OriginalCode(vm, pool);
  knownPools(vm).set(pool.address, original);
  return original;
}

const merged = (known: string, kinds: string): string =>
  known === kinds ? known : known.replace(/./g, (kind, slot) => (kind === kinds[slot] ? kind : UNSET));

/** It throws a RangeError for code that does not verify, or has subroutines, which no compiler has written since Java 6. */
function flow(vm: Vm, method: JavaMethod): Map<number, FrameKinds> {
  const original = originalCodeOf(vm, method);
  const code = original.of(method);
  const handlers = methodTable(vm, method, 'exception_table').map((entry) =>
    ['start_pc', 'end_pc', 'handler_pc'].map((field) => entry.number(field)),
  );
  const signatureAt = (bci: number): string => original.signatureAt(constantIndexAt(code, bci) ?? 0);
  const states = new Map<number, FrameKinds>();
  const pending: number[] = [];
  const reach = (bci: number, newLocals: string, newOperands: string): void => {
    const known = states.get(bci);
    const locals = merged(known?.locals ?? newLocals, newLocals);
    const operands = merged(known?.operands ?? newOperands, newOperands);
    if (known?.locals === locals && known.operands === operands) return;
    const opcode = code.readUInt8(bci);
    states.set(bci, { locals, operands, argumentSlots: isCall(opcode) ? argumentSlots(opcode, signatureAt(bci)) : 0 });
    pending.push(bci);
  };
  reach(0, argumentKinds(method).padEnd(method.body.number('_max_locals'), UNSET), '');
  while (pending.length > 0) {
    const bci = pending.pop() as number;
    const { opcode, store, targets, fallsThrough, length } = decodeInstruction(code, bci, code[bci]);
    if (opcode === OPCODE.ret) throw new RangeError('it has a subroutine');
    const { locals, operands } = states.get(bci) as FrameKinds;
    // A handler starts with the exception alone on the stack.
    for (const [start, end, handler] of handlers) if (bci >= start && bci < end) reach(handler, locals, 'L');
    const localsAfter = store ? stored(locals, store) : locals;
    const operand = { signature: () => signatureAt(bci), dimensions: () => code[bci + 3] };
    const operandsAfter = stackAfter(operands, opcode, operand);
    for (const target of targets) reach(target, localsAfter, operandsAfter);
    if (fallsThrough) reach(bci + length, localsAfter, operandsAfter);
  }
  return states;
}

function flowIfKnown(vm: Vm, method: JavaMethod): Map<number, FrameKinds> | undefined {
  try {
    return flow(vm, method);
  } catch (error) {
    // The callers then treat every word of the frame as a possible reference, which loses nothing.
    if (error instanceof RangeError || (error instanceof ImageError && !isGap(error) && !isUnknownLayout(error)))
      return undefined;
    throw error;
  }
}

const knownFlows = resolver(() => new Map<JavaMethod, Map<number, FrameKinds> | undefined>());

/** Before the instruction at this index runs. Undefined where that cannot be worked out. */
export function frameKindsAt(vm: Vm, method: JavaMethod, bci: number): FrameKinds | undefined {
  if (method.isNative) return { locals: argumentKinds(method), operands: '', argumentSlots: 0 };
  const known = knownFlows(vm);
  if (!known.has(method)) known.set(method, flowIfKnown(vm, method));
  return known.get(method)?.get(bci);
}
