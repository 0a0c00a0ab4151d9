// The layout of Java frames and stack chunks, for each CPU and release.

import { type Address, hex, type Range, WORD } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import { fact } from '../../../typedb/fact.js';
import { agreesWithConstants, isAmong, optionalField } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import type { CodeBlob } from '../../code/code-cache.js';
import type { OopReader } from '../../oops/oop-reader.js';

/** Where an interpreted frame keeps things, in bytes from its frame pointer. Few of these are exported. */
export interface InterpreterSlots {
  readonly callerSp: number;
  readonly method: number;
  readonly locals: number;
  readonly bytecode: number;
  /** Holds the address of the youngest monitor. The oldest lies just below this slot. */
  readonly monitors: number;
}

export interface FrameLayout {
  readonly interpreter: InterpreterSlots;
  /** The register in which a running interpreter has its bytecode pointer. */
  readonly bytecodeRegister: string;
  /** HotSpot's number for the frame pointer, which counts half registers. It is the one register that a callee preserves for compiled code. */
  readonly framePointerRegister: number;
  /** Java code that the VM called returns here. */
  readonly callStubReturn: Address;
  /**
   * Where a call stub's frame points to its JavaCallWrapper, which has the anchor of the Java frames before the call. An
   * anchor is the saved stack pointer, frame pointer and pc of a thread's last Java frame.
   */
  readonly callWrapper: number;
}

/** From frame_x86.hpp and frame_aarch64.hpp. Slots are words from the frame pointer. */
const BY_ARCH = {
  'x86-64': { mirrorSlots: 1, bytecodeRegister: 'r13', framePointerRegister: 10 },
  // The mirror has a second slot, for alignment.
  aarch64: { mirrorSlots: 2, bytecodeRegister: 'x22', framePointerRegister: 58 },
} as const;
const SLOT = { callerSp: -1, lastSp: -2, method: -3, localsWithoutMirror: -6, aarch64CallWrapper: -8 } as const;

function callWrapperSlot(vm: Vm): number {
  const name = 'frame::entry_frame_call_wrapper_offset';
  return vm.image.core.cpu.name === 'x86-64'
    ? vm.types.constant(name)
    : (vm.types.findConstant(name) ?? SLOT.aarch64CallWrapper);
}

export const frameLayout = fact<FrameLayout>({
  name: 'interpreted frames',
  source: 'assumed',
  check: "the exported slots agree, and each frame's bytecode pointer lies in its method",
  read(vm) {
    const { mirrorSlots, ...registers } = BY_ARCH[vm.image.core.cpu.name];
    // From 9 a frame keeps its class's mirror alive.
    const locals = SLOT.localsWithoutMirror - (isAmong(vm, { since: 9 }) ? mirrorSlots : 0);
    return {
      interpreter: {
        callerSp: SLOT.callerSp * WORD,
        method: SLOT.method * WORD,
        locals: locals * WORD,
        bytecode: (locals - 1) * WORD,
        monitors: (locals - 2) * WORD,
      },
      ...registers,
      callStubReturn: vm.statics('StubRoutines').pointer('_call_stub_return_address'),
      callWrapper: WORD * callWrapperSlot(vm),
    };
  },
  holds: (vm) =>
    agreesWithConstants(vm, {
      'frame::interpreter_frame_sender_sp_offset': SLOT.callerSp,
      'frame::interpreter_frame_last_sp_offset': SLOT.lastSp,
    }),
});

const LARGEST_RELATIVE = 1 << 20;

/** A pointer into a frame. In a stack chunk, and for some slots from 21 on, it is a count of words from `base`. */
export function framePointerAt({ memory }: Vm, slot: Address, base: Address): Address {
  const low = memory.i32(slot);
  const high = memory.i32(slot + 4);
  const isRelative = high === low >> 31 && Math.abs(low) < LARGEST_RELATIVE;
  return isRelative ? base + WORD * low : memory.word(slot);
}

/** In the frame of an upcall stub (JEP 454), the anchor of the Java frames before it. Undefined for other code. */
export function upcallAnchor(vm: Vm, blob: CodeBlob, sp: Address): VMObject | undefined {
  if (!blob.name.startsWith('upcall_stub')) return undefined;
  const frameData = optionalField(vm, 'UpcallStub', '_frame_data_offset', { since: 25 });
  return frameData && vm.object('JavaFrameAnchor', sp + vm.memory.i32(blob.address + frameData.offset));
}

/** Whether this is the blob that has the return barrier of continuations. */
export const isContinuationStub = (blob: CodeBlob | undefined): boolean =>
  /^Stub.*\(?continuation|^StubRoutines \(2\)/i.test(blob?.name ?? '');

/** stackChunkOopDesc::FLAG_HAS_BITMAP. */
const HAS_BITMAP = 1 << 4;

/** A StackChunk: the frames that a virtual thread has frozen into the heap. */
export interface StackChunk {
  readonly address: Address;
  /** The stack pointer of its innermost frame, whose return address and frame pointer lie just below. */
  readonly sp: Address;
  /** Where its frames end. The outermost frame's arguments lie after that. */
  readonly bottom: Address;
  /** Its whole stack. The collector's data follows: a bitmap, or generational ZGC's colour. */
  readonly stack: Range;
  /** A collection has marked its references in the bitmap, and compressed them if the heap's are compressed. */
  readonly hasBitmap: boolean;
  /** Its innermost frame waits for a class to be initialized, with the arguments of a call on its operand stack. */
  readonly hasArgumentsAtTop: boolean;
  /** How many words at the start of its stack are its thread's lock stack (JEP 491). */
  readonly lockStackSize: number;
}

export function readChunk(objects: OopReader, address: Address): StackChunk {
  const type = objects.classOf(address);
  const fieldValue = (name: string): number | undefined => {
    const field = type.field(name);
    return field && Number(objects.primitiveAt(address + field.offset, field.signature));
  };
  const start = address + type.baseSize;
  const [size, sp, flags] = [fieldValue('size') ?? -1, fieldValue('sp') ?? -1, fieldValue('flags')];
  // Through 22, but for late updates of 21, a chunk has the size of those arguments instead.
  const bottom = fieldValue('bottom') ?? size - (fieldValue('argsize') ?? Number.NaN);
  if (flags === undefined || !(sp >= 0 && sp <= size && bottom >= 0 && bottom <= size))
    throw new ImageError('corrupt', `the stack chunk at ${hex(address)} has impossible bounds`, address);
  return {
    address,
    sp: start + WORD * sp,
    bottom: start + WORD * bottom,
    stack: { start, end: start + WORD * size },
    hasBitmap: (flags & HAS_BITMAP) !== 0,
    hasArgumentsAtTop: fieldValue('hasArgsAtTop') === 1,
    lockStackSize: fieldValue('lockStackSize') ?? 0,
  };
}

/** The top of an interpreted frame's operands while it calls Java code, or else 0. */
export function lastOperandOf(vm: Vm, fp: Address): Address {
  const slot = fp + WORD * SLOT.lastSp;
  return vm.memory.word(slot) === 0 ? 0 : framePointerAt(vm, slot, fp);
}
