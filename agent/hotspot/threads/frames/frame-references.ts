// The references of a frame that is at a call or a safepoint, as the collector finds them.

import type { Address, Range } from '../../../base/address.js';
import { localKindsAt } from '../../classes/methods/local-kinds.js';
import { codeBlobAt } from '../../code/code-cache.js';
import { oopMapAt } from '../../code/oop-map.js';
import type { FrameReader, JavaFrame } from './frame-reader.js';
import { framePointerAt, lastOperandOf } from './layout.js';
import { interpretedSlot, referenceIn } from './locals.js';

export interface FrameReferences {
  readonly objects: readonly Address[];
  /** The words of which nothing says whether they are references. */
  readonly untyped?: Range;
}

function ofInterpreted(reader: FrameReader, frame: JavaFrame, calleeEnd: Address): FrameReferences | undefined {
  const { vm, layout } = reader;
  const kinds = localKindsAt(vm, frame.method, frame.bci ?? 0);
  if (kinds === undefined) return undefined;
  const locals = [...kinds].flatMap((kind, slot) =>
    kind === 'L' ? (referenceIn(reader, interpretedSlot(frame, slot), false) ?? []) : [],
  );
  // The operands lie between the monitors and the callee, whose own locals the arguments have become.
  const end = framePointerAt(vm, frame.fp + layout.interpreter.monitors, frame.fp);
  const start = lastOperandOf(vm, frame.fp) || frame.sp;
  return {
    objects: [...locals, ...frame.monitors],
    untyped: frame.method.isNative ? undefined : { start: Math.max(start, calleeEnd), end },
  };
}

function ofCompiled(reader: FrameReader, { machine }: JavaFrame): FrameReferences | undefined {
  const blob = codeBlobAt(reader.vm, machine.pc);
  const map = blob && !machine.isRunning ? oopMapAt(reader.vm, blob, reader.originalPc(machine, blob)) : undefined;
  const objects: Address[] = [];
  for (const { location, holds } of map?.oops ?? []) {
    const slot = reader.slotOf(machine, location);
    if (slot === undefined) return undefined;
    objects.push(referenceIn(reader, slot, holds === 'narrow oop') ?? 0);
  }
  return map && { objects };
}

/** Undefined where they are not known. `calleeEnd` is the end of the Java frame before it. */
export const referencesOf = (reader: FrameReader, frame: JavaFrame, calleeEnd: Address): FrameReferences | undefined =>
  frame.kind === 'interpreted' ? ofInterpreted(reader, frame, calleeEnd) : ofCompiled(reader, frame);
