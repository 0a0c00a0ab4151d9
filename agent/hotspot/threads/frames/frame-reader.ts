// Decodes one frame of Java code, interpreted or compiled, and finds its caller. See frame_x86.cpp and frame_aarch64.cpp in
// HotSpot.

import { type Address, contains, hex, type Range, sizeOf, WORD } from '../../../base/address.js';
import { bounded, ImageError, probe } from '../../../base/errors.js';
import type { Gap, StackFrame } from '../../../java/threads.js';
import { type Frame, returnAddressAt } from '../../../process/registers.js';
import { resolver, type Vm } from '../../../typedb/vm.js';
import { type JavaMethod, javaMethod } from '../../classes/methods/java-method.js';
import { type CodeBlob, codeBlobAt, interpreterCode } from '../../code/code-cache.js';
import { compiledMethod, type Scope } from '../../code/compiled-method.js';
import { oopMapAt } from '../../code/oop-map.js';
import type { Location, ScopeValue } from '../../code/scope-values.js';
import { objectsInConstant } from '../../oops/embedded-objects.js';
import type { OopReader } from '../../oops/oop-reader.js';
import { stackColourAt } from '../java-threads.js';
import { type FrameLayout, frameLayout, framePointerAt, type StackChunk } from './layout.js';

/** One frame of a Java stack trace. Several that are inlined into one compiled frame share its pc and pointers. */
export interface JavaFrame extends Frame, StackFrame {
  readonly method: JavaMethod;
  readonly kind: 'interpreted' | 'compiled' | 'inlined';
  /** Its locals lie below this address, and above those of the frame before it. */
  readonly end: Address;
  /** The index of its instruction. Absent while it runs, unless the image has its registers. */
  readonly bci?: number;
  /** What the compiler recorded for it. */
  readonly scope?: Scope;
  readonly machine: MachineFrame;
}

export type StackEntry = JavaFrame | Gap;

/** One physical frame on a stack, with what the walk has learnt on its way there. */
export interface MachineFrame extends Frame {
  /** The slot that `fp` was read from. Compiled code uses that register for data. */
  readonly fpSlot?: Address;
  /**
   * The frame of a stub that this frame called, or that interrupted it at a safepoint poll. The stub may have saved this
   * frame's registers.
   */
  readonly stub?: Frame;
  /** It was running, so its pc may be one that nothing is recorded for. */
  readonly isRunning?: boolean;
  /** It is the last Java frame, and its thread may be in a call that the VM does not expect to be seen. */
  readonly isInLeafCall?: boolean;
  /** The bytecode pointer of a running interpreter, or 0 if the image lacks it. */
  readonly bytecode?: Address;
  /** The stack chunk that it is in, if its virtual thread is not running. */
  readonly chunk?: StackChunk;
}

const MONITOR_SIZE = 2 * WORD;
const CACHED_SITES = 1 << 12;

/** What a return address in compiled code says. */
interface Site {
  readonly pc: Address;
  readonly blob: CodeBlob;
  readonly isDeoptHandler: boolean;
}

/** Threads have most of their calls in common, so they share a reader. */
const readers = resolver((): { reader?: FrameReader } => ({}));

/** Decodes single frames, on a thread's stack or in a virtual thread's stack chunk. */
export class FrameReader {
  readonly vm: Vm;
  readonly layout: FrameLayout;
  private readonly interpreter: Range;
  /** By return address: the Java frames of a call that holds no monitor, which are the same wherever it is on a stack. */
  private readonly knownCalls = new Map<Address, { frameSize: number; frames: readonly JavaFrame[] }>();
  /** By the low bits of the address, which is several times faster than a Map. */
  private readonly sites = new Array<Site | undefined>(CACHED_SITES).fill(undefined);

  static of(objects: OopReader): FrameReader {
    const known = readers(objects.vm);
    if (known.reader?.objects !== objects) known.reader = new FrameReader(objects);
    return known.reader;
  }

  private constructor(readonly objects: OopReader) {
    this.vm = objects.vm;
    this.layout = frameLayout(this.vm);
    this.interpreter = interpreterCode(this.vm);
  }

  isInterpreted(pc: Address): boolean {
    return contains(this.interpreter, pc);
  }

  isJavaCode(pc: Address): boolean {
    return this.isInterpreted(pc) || codeBlobAt(this.vm, pc)?.isMethod === true;
  }

  /**
   * The frame that a callee will return to, whose return address and saved frame pointer lie just below `sp`. `ownSp` is
   * where that frame really begins, which differs from `sp` if an interpreted callee has extended it.
   */
  returningTo(sp: Address, chunk?: StackChunk, ownSp: Address = sp): MachineFrame {
    const fpSlot = sp - 2 * WORD;
    const pc = returnAddressAt(this.vm.image.core.cpu, this.vm.memory, sp - WORD);
    // Chunks have millions of frames, and no machine frames, so only the interpreter's need their frame pointer.
    const frozenFp = (): Address => (this.isInterpreted(pc) ? framePointerAt(this.vm, fpSlot, fpSlot) : 0);
    // Compiled code keeps any value in that register, so on a stack it is read as a word, of which redaction keeps only a pointer.
    return { sp: ownSp, pc, fp: chunk ? frozenFp() : this.vm.memory.word(fpSlot), fpSlot, chunk };
  }

  callerOf(frame: MachineFrame): MachineFrame {
    const { pc, sp, fp, chunk } = frame;
    // The interpreter makes room for locals by growing its caller's frame, and remembers where that frame began.
    if (this.isInterpreted(pc))
      return this.returningTo(fp + 2 * WORD, chunk, framePointerAt(this.vm, fp + this.layout.interpreter.callerSp, fp));
    const blob = this.framedBlobAt(pc);
    const caller = this.returningTo(sp + blob.frameSize, chunk);
    if (blob.isMethod) return caller;
    // The compiler records nothing for a call that cannot reach a safepoint, so such a frame is treated like a running one.
    const isRunning = frame.isInLeafCall && !this.isInterpreted(caller.pc) && !this.isRecorded(caller.pc);
    return { ...caller, stub: frame, isRunning };
  }

  private isRecorded(pc: Address): boolean {
    const blob = codeBlobAt(this.vm, pc);
    if (!blob?.isMethod) return true;
    const compiled = compiledMethod(this.vm, blob);
    return compiled.deoptHandlers.includes(pc) || compiled.scopesAt(pc) !== undefined;
  }

  /** Innermost first. A stub has none. */
  javaFramesIn(frame: MachineFrame): StackEntry[] {
    const { pc, sp, fp } = frame;
    if (this.isInterpreted(pc)) return [this.interpreted(frame)];
    const known = frame.isRunning ? undefined : this.knownCalls.get(frame.pc);
    if (known) {
      const end = frame.sp + known.frameSize;
      return known.frames.map(({ method, line, kind, monitors, bci, scope }) => ({
        pc,
        sp,
        fp,
        method,
        line,
        kind,
        monitors,
        end,
        bci,
        scope,
        machine: frame,
      }));
    }
    const blob = this.framedBlobAt(frame.pc);
    if (!blob.isMethod) return [];
    const compiled = compiledMethod(this.vm, blob);
    const method = javaMethod(this.objects, compiled.method);
    const end = frame.sp + blob.frameSize;

    const outermost: JavaFrame = {
      pc,
      sp,
      fp,
      method,
      line: undefined,
      kind: 'compiled',
      monitors: blob.isNativeWrapper ? this.wrapperMonitors(method, frame, end) : [],
      end,
      machine: frame,
    };
    if (blob.isNativeWrapper) return [outermost];
    const original = this.originalPc(frame, blob);
    const scopes = frame.isRunning ? undefined : compiled.scopesAt(original);
    if (!scopes && frame.isRunning)
      return [{ gap: 'running compiled code; its line, and what is inlined here, are not recorded' }, outermost];
    if (!scopes)
      throw new ImageError(
        'corrupt',
        `${method.className}.${method.name} has no call that returns to ${hex(original)}`,
        original,
      );
    const frames = scopes.map((scope, index): JavaFrame => {
      const { method: address, bci, monitors } = scope;
      const inScope = javaMethod(this.objects, address);
      const kind = index < scopes.length - 1 ? 'inlined' : 'compiled';
      return {
        pc,
        sp,
        fp,
        method: inScope,
        line: inScope.lineAt(bci),
        kind,
        monitors: monitors.map((place) => this.monitorAt(frame, place)).reverse(),
        end,
        bci,
        scope,
        machine: frame,
      };
    });
    if (original === pc && frames.every(({ monitors }) => monitors.length === 0))
      this.knownCalls.set(pc, { frameSize: blob.frameSize, frames });
    return frames;
  }

  /**
   * The pc that a compiled frame's debug information is recorded for. If the frame was deoptimized, its return address was
   * replaced with a handler's, and the real one is kept in the frame.
   */
  originalPc({ pc, sp }: Frame, blob: CodeBlob): Address {
    if (!this.siteAt(pc).isDeoptHandler) return pc;
    return this.vm.memory.word(sp + compiledMethod(this.vm, blob).originalPcOffset);
  }

  /** Where a compiled frame's value is now. Undefined for a register that nothing has saved. */
  slotOf({ sp, fpSlot, stub }: MachineFrame, location: Location): Address | undefined {
    if ('frameOffset' in location) return sp + location.frameOffset;
    if (location.register === this.layout.framePointerRegister) return fpSlot;
    const blob = stub && codeBlobAt(this.vm, stub.pc);
    const offset = blob && oopMapAt(this.vm, blob, stub.pc)?.savedRegisters.get(location.register);
    return stub && offset !== undefined ? stub.sp + offset : undefined;
  }

  /** The colour of a frame's references on generational ZGC, and 0 on other collectors. */
  colourOf({ chunk, fpSlot, sp }: MachineFrame): number {
    if (!this.objects.references.hasUncolouredRoots) return 0;
    if (chunk) return this.vm.memory.u32(chunk.stack.end);
    // A watermark is the stack pointer as a callee has left it, which an interpreted callee may have lowered.
    return stackColourAt(this.vm, fpSlot === undefined ? sp : fpSlot + 2 * WORD);
  }

  /** Where the object is now that a slot of a frame refers to, or 0 for null. */
  referenceAt(frame: MachineFrame, slot: Address, isNarrow: boolean = false): Address {
    const { references, memory } = this.objects;
    const isCompressed = isNarrow || (references.size < WORD && frame.chunk?.hasBitmap);
    return isCompressed ? references.narrow(memory.u32(slot), slot) : references.inRoot(slot, this.colourOf(frame));
  }

  /** The same for a slot that may hold something else. It gives 0 unless an object is there. */
  objectIn(frame: MachineFrame, slot: Address, isNarrow: boolean = false): Address {
    const object = probe(() => this.referenceAt(frame, slot, isNarrow)) ?? 0;
    return this.objects.plausibleClass(object) ? object : 0;
  }

  /** The object in a slot of the constants of a compiled frame's code, or 0. */
  constantIn({ pc }: MachineFrame, slot: Address): Address {
    return slot && (objectsInConstant(this.objects, this.framedBlobAt(pc), slot).at(0) ?? 0);
  }

  /** What the compiled wrapper of a synchronized native method has locked. It keeps the receiver below its other arguments. */
  private wrapperMonitors(
    { isSynchronized, isStatic, holder }: JavaMethod,
    frame: MachineFrame,
    end: Address,
  ): Address[] {
    if (!isSynchronized || frame.isRunning || !holder) return [];
    if (isStatic) return [holder.mirror];
    for (let slot = frame.sp; slot < end; slot += WORD) {
      const object = this.objectIn(frame, slot);
      if (object !== 0 && this.objects.classOf(object).lineage.includes(holder)) return [object];
    }
    return [0];
  }

  /** The code that a compiled frame, or a stub's, runs. */
  framedBlobAt(pc: Address): CodeBlob {
    return this.siteAt(pc).blob;
  }

  private siteAt(pc: Address): Site {
    // The low bits of an address survive the cut to 32 bits.
    const known = this.sites[pc & (CACHED_SITES - 1)];
    if (known?.pc === pc) return known;
    const blob = codeBlobAt(this.vm, pc);
    if (!blob) throw new ImageError('corrupt', `${hex(pc)} is not in Java code`, pc);
    if (blob.frameSize === 0) throw new ImageError('unsupported', `the frames of ${blob.name} have no known size`, pc);
    const site = {
      pc,
      blob,
      isDeoptHandler: blob.isMethod && compiledMethod(this.vm, blob).deoptHandlers.includes(pc),
    };
    this.sites[pc & (CACHED_SITES - 1)] = site;
    return site;
  }

  /** The method of an interpreted frame, and the index of the instruction that it is at, if that is known. */
  instructionOf({ fp, bytecode }: MachineFrame): { method: JavaMethod; bci: number | undefined } {
    const { memory } = this.vm;
    const slots = this.layout.interpreter;
    const method = javaMethod(this.objects, memory.word(fp + slots.method));
    const pointer = memory.word(fp + slots.bytecode);
    // For as long as a collection lasts, 8 keeps an index in place of the pointer (frame::gc_prologue).
    const saved = pointer < sizeOf(method.bytecodes) ? method.bytecodes.start + pointer : pointer;
    const monitorBytes = fp + slots.monitors - framePointerAt(this.vm, fp + slots.monitors, fp);
    if (
      !(method.isNative || contains(method.bytecodes, saved)) ||
      monitorBytes < 0 ||
      monitorBytes % MONITOR_SIZE !== 0
    )
      throw new ImageError('corrupt', `no interpreted frame is at ${hex(fp)}`, fp);
    bounded(monitorBytes / MONITOR_SIZE, 'members of one class');
    // The saved pointer is that of the last call, and is stale while the frame runs.
    const current = bytecode ?? saved;
    return { method, bci: contains(method.bytecodes, current) ? current - method.bytecodes.start : undefined };
  }

  /** The address of the instruction that a frame is at: a bytecode, or else machine code. */
  placeOf(frame: MachineFrame): Address {
    if (!this.isInterpreted(frame.pc)) {
      const blob = this.framedBlobAt(frame.pc);
      return blob.isMethod ? this.originalPc(frame, blob) : frame.pc;
    }
    const { method, bci = 0 } = this.instructionOf(frame);
    return method.bytecodes.start + bci;
  }

  /** The address just above the first local of an interpreted frame. */
  endOfInterpreted({ fp }: MachineFrame): Address {
    return framePointerAt(this.vm, fp + this.layout.interpreter.locals, fp) + WORD;
  }

  private interpreted(machine: MachineFrame): JavaFrame {
    const { pc, sp, fp } = machine;
    const { method, bci } = this.instructionOf(machine);
    const oldest = fp + this.layout.interpreter.monitors;
    const youngest = framePointerAt(this.vm, oldest, fp);
    const monitors: Address[] = [];
    for (let slot = youngest + WORD; slot < oldest; slot += MONITOR_SIZE)
      if (this.referenceAt(machine, slot) !== 0) monitors.push(this.objectIn(machine, slot));
    return {
      pc,
      sp,
      fp,
      method,
      line: bci === undefined ? undefined : method.lineAt(bci),
      bci,
      machine,
      kind: 'interpreted',
      monitors,
      end: this.endOfInterpreted(machine),
    };
  }

  private monitorAt(frame: MachineFrame, owner: ScopeValue): Address {
    if (owner.kind === 'constant oop') return this.constantIn(frame, owner.slot);
    if (owner.kind !== 'location') return 0;
    const slot = this.slotOf(frame, owner.location);
    return slot === undefined ? 0 : this.objectIn(frame, slot, owner.holds === 'narrow oop');
  }
}
