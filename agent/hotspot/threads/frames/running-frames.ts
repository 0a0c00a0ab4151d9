// A thread that was running Java code has no record of its last frame. This makes guesses from its registers and its stack,
// for stack-walk.ts to try.

import { type Address, alignDown, contains, WORD } from '../../../base/address.js';
import { probe } from '../../../base/errors.js';
import { RegisterState } from '../../../process/registers.js';
import type { Vm } from '../../../typedb/vm.js';
import { type CodeBlob, codeBlobAt } from '../../code/code-cache.js';
import { compiledMethod } from '../../code/compiled-method.js';
import type { JavaThread } from '../java-threads.js';
import type { FrameReader, MachineFrame } from './frame-reader.js';
import { oldestSignalContext } from './machine-frames.js';

/** A guess at where the walk of a running thread starts. */
export interface Start {
  readonly frame: MachineFrame;
  /** Set where the frame is only partly built. */
  readonly caller?: MachineFrame;
  /** What the guess leaves out. */
  readonly gap?: string;
}

const SEARCHED_WORDS = 2048;
const LONGEST_NATIVE_CHAIN = 64;
const POLL_STUB = /^SafepointBlob|^polling_page_(vectors_)?safepoint/;
const IN_STUB = 'running in a stub or in VM code';
const SEARCHED =
  'running; the frames below were found by searching the stack, and the first may be stale or its callee missing';

/** In a prologue or an epilogue, the return address and the caller's frame pointer may be in their registers. */
function compiledStart(reader: FrameReader, frame: MachineFrame, blob: CodeBlob, link: Address = 0): Start {
  const { memory, image } = reader.vm;
  const part = image.core.cpu.code.partialFrameAt(memory, blob, frame.pc);
  if (!part) return { frame };
  const sp = frame.sp + part.height;
  if (part.saved === 'nothing') return { frame, caller: { pc: link, sp, fp: frame.fp } };
  const caller = reader.returningTo(sp);
  return { frame, caller: part.saved === 'both' ? caller : { ...caller, fp: frame.fp } };
}

/**
 * Whether a guessed frame is only a stale return address. That is so if it is in a native method's wrapper, which never
 * runs without recording its frame, or if its caller's call instruction leads to another method.
 */
function isLeftOver(reader: FrameReader, frame: MachineFrame): boolean {
  const { vm } = reader;
  const blob = codeBlobAt(vm, frame.pc);
  if (!blob?.isMethod) return false;
  const returnAddress = probe(() => reader.callerOf(frame).pc) ?? 0;
  if (blob.isNativeWrapper || codeBlobAt(vm, returnAddress)?.isNativeWrapper) return true;
  const target = probe(() => vm.image.core.cpu.code.directCallTarget(vm.memory, returnAddress));
  const called = target ? codeBlobAt(vm, target) : undefined;
  return called?.isMethod === true && compiledMethod(vm, called).method !== compiledMethod(vm, blob).method;
}

/** A thread still counts as in Java code while it handles a signal: that of a safepoint poll, a null check or a profiler. */
export function registersInJava(vm: Vm, thread: JavaThread): RegisterState {
  const own = thread.registerState;
  const context = codeBlobAt(vm, own.pc) ? undefined : oldestSignalContext(vm, own);
  const registers = context === undefined ? own : RegisterState.inSignalFrame(own.arch, vm.memory, context);
  // The handler of a poll sends the thread on to a stub, and keeps the poll's pc aside.
  const blob = codeBlobAt(vm, registers.pc);
  if (registers.pc !== blob?.code.start || !POLL_STUB.test(blob.name)) return registers;
  const pollPc = BigInt(thread.fields.pointer('_saved_exception_pc'));
  return new RegisterState(own.arch, registers.values.with(own.arch.pc, pollPc));
}

/** The guesses, the best first. For a thread that ptrace did not stop, only the pc and the stack pointer are known. */
export function* runningStarts(reader: FrameReader, thread: JavaThread): Generator<Start> {
  const { vm, layout } = reader;
  const registers = registersInJava(vm, thread);
  const { pc, sp, fp } = registers;
  const { stack } = thread;
  if (!contains(stack, sp)) return;
  const slots = Array.from(
    { length: Math.min(SEARCHED_WORDS, Math.floor((stack.end - sp) / WORD)) },
    (_, index) => alignDown(sp, WORD) + WORD * index,
  );
  const blob = codeBlobAt(vm, pc);

  if (reader.isInterpreted(pc)) {
    const bytecode = registers.named(layout.bytecodeRegister);
    // An interpreted frame has no unused slots, so the first that looks like one is the running one.
    for (const guess of fp === 0 ? slots : [fp])
      if (guess + layout.interpreter.monitors >= sp) yield { frame: { pc, sp, fp: guess, bytecode } };
  } else if (blob?.isMethod) {
    yield compiledStart(reader, { pc, sp, fp, isRunning: true }, blob, registers.link);
  }

  // Compiled code records nothing for a call to a leaf routine.
  const returningFromLeaf = (frame: MachineFrame): MachineFrame => ({
    ...frame,
    isRunning: !reader.isInterpreted(frame.pc),
  });
  // A routine that has made no frame of its own has its return address only in the link register.
  const { link: returnAddress } = registers;
  const isFrameless = !blob?.isMethod && !reader.isInterpreted(pc) && returnAddress && reader.isJavaCode(returnAddress);
  if (isFrameless && probe(() => reader.returningTo(fp + 2 * WORD).pc) !== returnAddress)
    yield { frame: returningFromLeaf({ pc: returnAddress, sp, fp }), gap: IN_STUB };
  for (let link = blob?.isMethod ? 0 : fp, depth = 0; contains(stack, link) && depth < LONGEST_NATIVE_CHAIN; depth++) {
    const frame = probe(() => reader.returningTo(link + 2 * WORD));
    if (frame && reader.isJavaCode(frame.pc)) {
      yield { frame: returningFromLeaf(frame), gap: IN_STUB };
      break;
    }
    link = frame?.fp ?? 0;
  }

  for (const slot of slots) {
    const frame = reader.returningTo(slot + WORD);
    if (!reader.isJavaCode(frame.pc) || isLeftOver(reader, frame)) continue;
    for (const guess of [frame.fp, fp]) yield { frame: returningFromLeaf({ ...frame, fp: guess }), gap: SEARCHED };
  }
}
