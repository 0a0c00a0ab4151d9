// The references of a frame that is at a call or a safepoint, as the collector finds them. See HotSpot's
// compiler/oopMap.hpp and interpreter/oopMapCache.hpp.

import { type Address, WORD } from '../../../base/address.js';
import { frameKindsAt } from '../../classes/methods/local-kinds.js';
import { oopMapAt } from '../../code/oop-map.js';
import type { FrameReader, MachineFrame } from './frame-reader.js';
import { framePointerAt, lastOperandOf } from './layout.js';

/** `object` is never null. */
export type SlotVisitor = (object: Address, slot: Address) => void;

function visitSlot(
  reader: FrameReader,
  frame: MachineFrame,
  slot: Address,
  visit: SlotVisitor,
  isNarrow = false,
): void {
  const object = reader.referenceAt(frame, slot, isNarrow);
  if (object !== 0) visit(object, slot);
}

function visitInterpreted(reader: FrameReader, frame: MachineFrame, visit: SlotVisitor): boolean {
  const { vm } = reader;
  const { fp, chunk, fpSlot } = frame;
  const slots = reader.layout.interpreter;
  const { method, bci = 0 } = reader.instructionOf(frame);
  const kinds = frameKindsAt(vm, method, bci);
  if (!kinds) return false;
  const firstLocal = framePointerAt(vm, fp + slots.locals, fp);
  for (let index = kinds.locals.indexOf('L'); index >= 0; index = kinds.locals.indexOf('L', index + 1))
    visitSlot(reader, frame, firstLocal - WORD * index, visit);
  // A monitor is a BasicLock and its object. The operands lie below the youngest.
  const operandsEnd = framePointerAt(vm, fp + slots.monitors, fp);
  for (let slot = operandsEnd + WORD; slot < fp + slots.monitors; slot += 2 * WORD)
    visitSlot(reader, frame, slot, visit);
  const lastOperand = lastOperandOf(vm, fp);
  // Once a call has begun its arguments are the callee's, and the collector no longer updates the caller's copy.
  const hasCalled = lastOperand !== 0 && !(chunk?.hasArgumentsAtTop && fpSlot === chunk.sp - 2 * WORD);
  // An instruction that has called into the VM may have popped some of its operands.
  const onStack = (operandsEnd - (lastOperand || frame.sp)) / WORD;
  const count = Math.min(onStack, kinds.operands.length - (hasCalled ? kinds.argumentSlots : 0));
  for (let index = 0; index < count; index++)
    if (kinds.operands[index] === 'L') visitSlot(reader, frame, operandsEnd - WORD * (index + 1), visit);
  return true;
}

function visitCompiled(reader: FrameReader, frame: MachineFrame, visit: SlotVisitor): boolean {
  if (frame.isRunning) return false;
  const blob = reader.framedBlobAt(frame.pc);
  const map = oopMapAt(reader.vm, blob, blob.isMethod ? reader.originalPc(frame, blob) : frame.pc);
  if (!map) return false;
  for (const { location, holds } of map.oops) {
    const slot = reader.slotOf(frame, location);
    if (slot === undefined) return false;
    visitSlot(reader, frame, slot, visit, holds === 'narrow oop');
  }
  return true;
}

/** Visits the slots of a frame that refer to objects. False if nothing records which those are, so that some were missed. */
export const visitReferences = (reader: FrameReader, frame: MachineFrame, visit: SlotVisitor): boolean =>
  (reader.isInterpreted(frame.pc) ? visitInterpreted : visitCompiled)(reader, frame, visit);
