// The frames that virtual threads have frozen into the heap, and what those keep alive. See HotSpot's
// oops/instanceStackChunkKlass.hpp.

import { type Address, hex, WORD } from '../../../base/address.js';
import { bounded, ImageError } from '../../../base/errors.js';
import type { Vm } from '../../../typedb/vm.js';
import { heapOf } from '../../gc/heap.js';
import { stackCandidates } from '../../oops/candidates.js';
import type { OopReader } from '../../oops/oop-reader.js';
import type { FrameReader, MachineFrame } from './frame-reader.js';
import { type SlotVisitor, visitReferences } from './frame-references.js';
import { readChunk, type StackChunk } from './layout.js';

/** Innermost first. */
export function* chunksOf(objects: OopReader, continuation: Address): Generator<StackChunk> {
  for (
    let chunk = objects.reference(continuation, 'tail'), count = 0;
    chunk !== 0;
    chunk = objects.reference(chunk, 'parent')
  ) {
    bounded(++count, 'entries in one chain');
    yield readChunk(objects, chunk);
  }
}

/** Innermost first. */
export function visitFrames(reader: FrameReader, chunk: StackChunk, visit: (frame: MachineFrame) => void): void {
  if (chunk.sp >= chunk.bottom) return;
  for (let frame = reader.returningTo(chunk.sp, chunk); ; ) {
    visit(frame);
    const isInterpreted = reader.isInterpreted(frame.pc);
    if (isInterpreted && reader.endOfInterpreted(frame) >= chunk.bottom) return;
    const caller = reader.callerOf(frame);
    if (caller.sp <= frame.sp || caller.sp > chunk.stack.end + 2 * WORD)
      throw new ImageError('corrupt', `the frame at ${hex(caller.sp)} is out of place`, caller.sp);
    if (!isInterpreted && caller.sp >= chunk.bottom - 2 * WORD) return;
    frame = caller;
  }
}

/** A pause rewrites chunks in place, and a running JVM fills and empties them, so their records may be half written. */
export const areChunksExact = (vm: Vm): boolean => !heapOf(vm).pause && !vm.image.wasRunning;

/** The bitmap has a bit for each place of the stack at which a reference can be. */
function visitMarked({ memory, references }: OopReader, { sp, stack }: StackChunk, visit: SlotVisitor): void {
  const first = Math.max(0, sp - 2 * WORD - stack.start) / references.size;
  const count = (stack.end - stack.start) / references.size;
  for (let base = first - (first % 32); base < count; base += 32) {
    for (let rest = memory.i32(stack.end + base / 8); rest !== 0; rest &= rest - 1) {
      const bit = base + 31 - Math.clz32(rest & -rest);
      const slot = stack.start + bit * references.size;
      const object = bit >= first && bit < count ? references.inHeap(slot) : 0;
      if (object !== 0) visit(object, slot);
    }
  }
}

/**
 * Visits what the frames of a chunk refer to. `guess` gets the words that may be references, where nothing says which are:
 * in a method with subroutines, or if the chunk cannot be trusted. It throws if a frame cannot be decoded.
 */
export function visitChunkReferences(
  reader: FrameReader,
  chunk: StackChunk,
  visit: SlotVisitor,
  guess: SlotVisitor = visit,
): void {
  const { vm, objects } = reader;
  if (chunk.sp >= chunk.bottom) return;
  let isExact = areChunksExact(vm);
  if (isExact && chunk.hasBitmap) visitMarked(objects, chunk, visit);
  else if (isExact)
    visitFrames(reader, chunk, (frame) => {
      if (!visitReferences(reader, frame, visit)) isExact = false;
    });
  if (isExact) return;
  const words = { start: Math.max(chunk.stack.start, chunk.sp - 2 * WORD), end: chunk.stack.end };
  const colour = reader.colourOf(reader.returningTo(chunk.sp, chunk));
  for (const { object, slot } of stackCandidates(vm, words, [colour])) guess(object, slot);
}

/** The objects that an unmounted virtual thread has locked, and whose monitors, if they have any, do not name it. */
export function frozenLockStack(reader: FrameReader, continuation: Address): Address[] {
  const [chunk] = chunksOf(reader.objects, continuation);
  return Array.from({ length: chunk?.lockStackSize ?? 0 }, (_, index) =>
    reader.referenceAt(reader.returningTo(chunk.sp, chunk), chunk.stack.start + WORD * index),
  );
}
