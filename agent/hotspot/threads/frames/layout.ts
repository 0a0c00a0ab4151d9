import { type Address, WORD } from '../../../base/address.js';
import { resolver, type Vm } from '../../../typedb/vm.js';
import { releaseOf } from '../../runtime/layout.js';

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
  /** The register in which a running interpreter has its bytecode pointer, as an index into a core's registers. */
  readonly bytecodeRegister: number;
  /** HotSpot's number for the frame pointer, the one register that a callee preserves for compiled code. */
  readonly framePointerRegister: number;
  /** Java code that the VM called returns here. */
  readonly callStubReturn: Address;
  /** Where that call's frame points to the anchor of the Java frames before it. */
  readonly callWrapper: number;
}

export const frameLayout = resolver((vm): FrameLayout => {
  const isX86 = vm.image.core.cpu.name === 'x86-64';
  // 9 added a slot for the class's mirror, and on aarch64 one more for alignment.
  const locals = -6 - (releaseOf(vm).major < 9 ? 0 : isX86 ? 1 : 2);
  return {
    interpreter: {
      callerSp: -WORD,
      method: -3 * WORD,
      locals: locals * WORD,
      bytecode: (locals - 1) * WORD,
      monitors: (locals - 2) * WORD,
    },
    bytecodeRegister: isX86 ? 2 : 22,
    framePointerRegister: isX86 ? 5 : 29,
    callStubReturn: vm.statics('StubRoutines').pointer('_call_stub_return_address'),
    callWrapper: WORD * (vm.types.findConstant('frame::entry_frame_call_wrapper_offset') ?? -8),
  };
});

/** A pointer into a frame. In a stack chunk, and for some slots from 21 on, it is a count of words from `base`. */
export function framePointerAt({ memory }: Vm, slot: Address, base: Address): Address {
  const low = memory.i32(slot);
  const high = memory.i32(slot + 4);
  return high === low >> 31 && Math.abs(low) < 1 << 20 ? base + WORD * low : memory.word(slot);
}

/** Where x86-64's safepoint stub has saved a register of the frame whose stack pointer this is. */
export function savedRegisterSlot(vm: Vm, sp: Address, register: number): Address | undefined {
  // It pushes them in order, after the return address, the frame pointer, the flags and a word for alignment.
  return vm.image.core.cpu.name === 'x86-64' ? sp - WORD * (5 + register) : undefined;
}
