// Walks the Java frames of a thread, from the innermost to the first. See HotSpot's cpu/x86/frame_x86.inline.hpp.

import { type Address, contains, hex, PAGE, type Range, WORD } from '../../../base/address.js';
import { bounded, ImageError, isUnknownLayout, probe } from '../../../base/errors.js';
import { isFrame } from '../../../java/threads.js';
import { type Frame, returnAddressAt } from '../../../process/registers.js';
import { resolver } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { type CodeBlob, codeBlobAt } from '../../code/code-cache.js';
import type { OopReader } from '../../oops/oop-reader.js';
import type { JavaThread } from '../java-threads.js';
import { FrameReader, type MachineFrame, type StackEntry } from './frame-reader.js';
import { isContinuationStub, upcallAnchor } from './layout.js';
import { registersInJava, runningStarts } from './running-frames.js';
import { chunksOf, visitFrames } from './stack-chunks.js';

export interface Frames {
  /** Innermost first. */
  readonly entries: StackEntry[];
  /** Why the walk stopped early. The last entry is then a gap. */
  readonly failure?: ImageError;
}

export interface Stack extends Frames {
  /** How many of the entries belong to a virtual thread that is mounted here. */
  readonly carried: number;
  /** For each call from native code into Java, where it records its thread. */
  readonly callsFromNative: readonly Address[];
  readonly nmethods: ReadonlySet<CodeBlob>;
  /** The frame of the stub through which each such call came, and how many entries are younger than it. */
  readonly entryFrames: readonly (Frame & { readonly depth: number })[];
}

/** How far a continuation's entry frame can be from the frames that it has thawed. */
const CONTINUATION_ENTRY_WORDS = 600;

const isContinuation = (entry: StackEntry | undefined, name: string): boolean =>
  entry !== undefined &&
  isFrame(entry) &&
  entry.method.name === name &&
  entry.method.className === 'jdk.internal.vm.Continuation';

/**
 * The frame that a JavaFrameAnchor records. A thread sets its anchor when it leaves Java code for the VM or for native
 * code.
 */
function anchoredFrame({ vm }: FrameReader, anchor: VMObject): MachineFrame | undefined {
  const [sp, fp, pc] = ['_last_Java_sp', '_last_Java_fp', '_last_Java_pc'].map((field) => anchor.pointer(field));
  return sp === 0 ? undefined : { sp, fp, pc: pc || returnAddressAt(vm.image.core.cpu, vm.memory, sp - WORD) };
}

/** Where Java code was called from outside, the anchor of the Java frames before that. */
function earlierAnchor({ vm, layout }: FrameReader, { pc, sp, fp }: MachineFrame): VMObject | undefined {
  if (pc === layout.callStubReturn)
    return vm.object('JavaCallWrapper', vm.memory.word(fp + layout.callWrapper)).struct('_anchor');
  const blob = codeBlobAt(vm, pc);
  return blob && upcallAnchor(vm, blob, sp);
}

/**
 * When a virtual thread is mounted, only its innermost frames are copied back from the heap. They return to a barrier stub,
 * which copies the next ones. This finds the carrier's frames beyond that stub.
 */
function carrierAfterBarrier(reader: FrameReader, { pc, sp }: MachineFrame): MachineFrame | undefined {
  if (!isContinuationStub(codeBlobAt(reader.vm, pc))) return undefined;
  for (let index = 1; index < CONTINUATION_ENTRY_WORDS; index++) {
    const frame = reader.returningTo(sp + WORD * index);
    if (probe(() => reader.isJavaCode(frame.pc) && isContinuation(reader.javaFramesIn(frame)[0], 'run'))) return frame;
  }
  return undefined;
}

/** Keeps the frames that a walk has given when it fails. */
function collected(walk: (entries: StackEntry[]) => void): Frames {
  const entries: StackEntry[] = [];
  try {
    walk(entries);
    return { entries };
  } catch (failure) {
    if (!(failure instanceof ImageError)) throw failure;
    return { entries: [...entries, { gap: `the rest of the stack cannot be decoded: ${failure.message}` }], failure };
  }
}

/** `firstCaller` takes the place of the first frame's usual caller. */
function walkFrom(
  reader: FrameReader,
  bounds: Range,
  first: MachineFrame | undefined,
  firstCaller?: MachineFrame,
): Stack {
  let carried = 0;
  const callsFromNative: Address[] = [];
  const nmethods = new Set<CodeBlob>();
  const entryFrames: (Frame & { depth: number })[] = [];
  const { vm } = reader;
  const walked = collected((entries) => {
    for (let frame = first, floor = bounds.start - 1; frame; ) {
      // On aarch64 an interpreted callee starts inside its caller's unused stack, so only their frame pointers are in order.
      const position =
        reader.isInterpreted(frame.pc) || frame.pc === reader.layout.callStubReturn ? frame.fp : frame.sp;
      if (position <= floor || position < frame.sp || !contains(bounds, frame.sp))
        throw new ImageError('corrupt', `the frame at ${hex(frame.sp)} is out of place`, frame.sp);
      // A method that has no frame yet, or no longer, has its caller's stack pointer if the return address is in a register.
      floor = frame === first && firstCaller ? position - 1 : position;
      const anchor = earlierAnchor(reader, frame);
      if (anchor && !contains(bounds, anchor.address))
        throw new ImageError('corrupt', `no call from the VM is at ${hex(frame.sp)}`, frame.sp);
      // A JavaCallWrapper starts with the thread, and an upcall's frame data has it after the anchor.
      if (frame.pc === reader.layout.callStubReturn)
        callsFromNative.push(vm.memory.word(frame.fp + reader.layout.callWrapper));
      else if (anchor) callsFromNative.push(anchor.address + vm.types.type('JavaFrameAnchor').size);
      if (anchor) entryFrames.push({ pc: frame.pc, sp: frame.sp, fp: frame.fp, depth: entries.length });
      const blob = codeBlobAt(vm, frame.pc);
      if (blob?.isMethod) nmethods.add(blob);
      const carrier: MachineFrame | undefined = anchor ? undefined : carrierAfterBarrier(reader, frame);
      const found = anchor || carrier ? [] : reader.javaFramesIn(frame);
      if (carrier || isContinuation(found[0], 'enterSpecial')) carried = entries.length;
      else bounded(entries.push(...found), 'frames of one stack');
      frame = anchor
        ? anchoredFrame(reader, anchor)
        : (carrier ?? ((frame === first && firstCaller) || reader.callerOf(frame)));
    }
  });
  return { carried, callsFromNative, nmethods, entryFrames, ...walked };
}

/** A stub sets the anchor before it makes its call, and until then the return address below that is an old one. */
function lastJavaFrame(reader: FrameReader, thread: JavaThread): MachineFrame | undefined {
  const anchor = thread.fields.struct('_anchor');
  const frame = anchoredFrame(reader, anchor);
  if (!frame || !thread.isInJava || anchor.pointer('_last_Java_pc') !== 0) return frame;
  const { pc, sp } = registersInJava(reader.vm, thread);
  return sp === frame.sp && codeBlobAt(reader.vm, pc) ? { ...frame, pc } : frame;
}

function walkThread(reader: FrameReader, thread: JavaThread): Stack {
  const { stack } = thread;
  const anchored = lastJavaFrame(reader, thread);
  if (anchored || !thread.isInJava) return walkFrom(reader, stack, anchored && { isInLeafCall: true, ...anchored });
  // Nothing marks the last frame of a thread that runs Java code. A guess counts only if it leads to the thread's first frame.
  for (const { frame, caller, gap } of runningStarts(reader, thread)) {
    const walked = walkFrom(reader, stack, frame, caller);
    // A later guess would skip frames.
    if (isUnknownLayout(walked.failure)) return walked;
    if (walked.failure || walked.entries.length === 0) continue;
    if (!gap) return walked;
    const entryFrames = walked.entryFrames.map((entry) => ({ ...entry, depth: entry.depth + 1 }));
    return {
      ...walked,
      entries: [{ gap }, ...walked.entries],
      carried: walked.carried && walked.carried + 1,
      entryFrames,
    };
  }
  const failure = new ImageError('unsupported', 'it was running, and no frame could be found from its registers');
  return {
    entries: [{ gap: failure.message }],
    carried: 0,
    failure,
    callsFromNative: [],
    nmethods: new Set(),
    entryFrames: [],
  };
}

const LOST_TO_GCORE =
  'its base is blank, as gcore leaves a stack beside a guard page of glibc 2.42 or later; use "coldspot snapshot" or a kernel core';

/**
 * Adds the likely reason to a walk that failed, if the stack's base is all zeros. The C library keeps a thread's own record
 * there, so a blank page means that the image has lost it.
 */
function explained({ memory }: OopReader, { stack }: JavaThread, walked: Stack): Stack {
  const isBlank = walked.failure && probe(() => memory.equals(stack.end - PAGE, new Uint8Array(PAGE)));
  if (!isBlank) return walked;
  const entries = [...walked.entries.slice(0, -1), { gap: `the rest of the stack is lost: ${LOST_TO_GCORE}` }];
  return { ...walked, entries, failure: new ImageError('not-dumped', LOST_TO_GCORE, stack.end - PAGE) };
}

const knownStacks = resolver(() => new Map<JavaThread, Stack>());

/** The Java frames on a platform thread's stack. */
export function stackOf(objects: OopReader, thread: JavaThread): Stack {
  const known = knownStacks(objects.vm);
  const stack = known.get(thread) ?? explained(objects, thread, walkThread(FrameReader.of(objects), thread));
  known.set(thread, stack);
  return stack;
}

/** The frames that a continuation has frozen into the heap. */
export function walkChunks(reader: FrameReader, continuation: Address): Frames {
  return collected((entries) => {
    for (const chunk of chunksOf(reader.objects, continuation))
      visitFrames(reader, chunk, (frame) =>
        bounded(entries.push(...reader.javaFramesIn(frame)), 'frames of one stack'),
      );
  });
}
