// Recognises the causes of a crash that the VM does not record, and that only machine frames and registers show: a native
// stack overflow, a signal that another runtime raised again, and JNI's FatalError.

import type { Address, Range } from '../../../base/address.js';
import { alignUp, PAGE, rangeAt } from '../../../base/address.js';
import { probe } from '../../../base/errors.js';
import type { SignalInfo } from '../../../formats/elf/core-notes.js';
import { readSignalInfo, SIGINFO_SIZE } from '../../../formats/elf/core-notes.js';
import { FAULT_SIGNALS } from '../../../hotspot/runtime/errors/vm-error.js';
import type { MachineEntry, MixedEntry } from '../../../hotspot/threads/frames/machine-frames.js';
import { isMachine } from '../../../hotspot/threads/frames/machine-frames.js';
import { isRuntimeLibrary } from '../../../process/libc.js';
import { RegisterState } from '../../../process/registers.js';
import type { Vm } from '../../../typedb/vm.js';

const SIGBUS = 7;
const SIGSEGV = 11;
export const SI_KERNEL = 0x80;
/** A fault counts as a stack overflow if it is within this many bytes of the stack pointer, or of the stack's end. */
const OVERFLOW_REACH = 1 << 16;
/** The guard pages that the VM puts at the end of a Java thread's stack, with room for a signal's frame. */
const GUARD_ZONE = 1 << 15;
const FATAL_ERROR = /^(jni_FatalError|checked_jni_FatalError|ReportJNIFatalError)\b/;
const FATAL_PREFIX = 'FATAL ERROR in native method: ';
const SEARCHED_STACK = 1 << 16;
const LONGEST_MESSAGE = 2000;

/**
 * Whether a fault is a stack overflow. `stack` is known only for a Java thread. If the kernel had no room for the handler's
 * frame, the signal has no address.
 */
export function isStackOverflow(
  { image }: Vm,
  { signal, code, address }: SignalInfo,
  sp: Address,
  stack: Range | undefined,
): boolean {
  if (signal !== SIGSEGV || address === undefined) return false;
  const fault = code === SI_KERNEL ? sp - PAGE : Number(address);
  if (Math.abs(fault - sp) > OVERFLOW_REACH) return false;
  if (stack) return fault < stack.start + GUARD_ZONE && fault > stack.start - OVERFLOW_REACH;
  return image.isOnlyReserved(fault) || !image.isMapped(fault);
}

/** The kernel sends a SIGBUS for a page of a mapped file that it cannot supply, most often because the file was truncated. */
export function mappedFileAt(
  { image }: Vm,
  { signal, address }: SignalInfo,
): { path: string; offset: number } | undefined {
  const mapping =
    signal === SIGBUS && address !== undefined ? rangeAt(image.layout.mappings, Number(address)) : undefined;
  return mapping && { path: mapping.path, offset: mapping.fileOffset + Number(address) - mapping.start };
}

/** The fault that another runtime's handler caught before it raised the signal again, as Python's faulthandler does. */
export function faultBeneathHandler(
  vm: Vm,
  context: Address,
  raised: SignalInfo,
): { signal: SignalInfo; registers: RegisterState } | undefined {
  const { memory, image } = vm;
  const { signalFrame } = image.core.cpu;

  const registers = RegisterState.inSignalFrame(image.core.cpu, memory, context);
  const address = memory.u64(context + signalFrame.faultAddress);
  const info = readSignalInfo(memory.bytes(context + signalFrame.siginfo, SIGINFO_SIZE));
  // The kernel fills in the siginfo only for a handler that asks for it.
  const isFilled =
    FAULT_SIGNALS.includes(info.signal) && (info.address === address || info.address === BigInt(registers.pc));
  if (isFilled) return { signal: info, registers };
  return FAULT_SIGNALS.includes(raised.signal)
    ? { signal: { signal: raised.signal, code: 1, address }, registers }
    : undefined;
}

export const isJniFatalError = ({ place }: MachineEntry): boolean => FATAL_ERROR.test(place.function ?? '');

function printableAt({ memory, image }: Vm, address: Address | undefined): string | undefined {
  const text =
    address !== undefined && image.isMapped(address) ? probe(() => memory.contentString(address)) : undefined;
  return text && text.length < LONGEST_MESSAGE && /^[^\p{Cc}\ufffd]{4,}\n?$/u.test(text) ? text.trim() : undefined;
}

/**
 * The message that was passed to JNI's FatalError. The VM prints it and keeps no copy, so this looks for the formatted text
 * on the stack, and for the argument in a callee-saved register.
 */
export function jniFatalMessage(vm: Vm, { native }: MachineEntry): string | undefined {
  const { memory, image } = vm;
  for (let page = alignUp(native.sp, PAGE); page > native.sp - SEARCHED_STACK; page -= PAGE) {
    const index =
      probe(() => memory.scanning.bytes(page - PAGE, PAGE + FATAL_PREFIX.length))?.indexOf(FATAL_PREFIX) ?? -1;
    const text = index < 0 ? undefined : printableAt(vm, page - PAGE + index + FATAL_PREFIX.length);
    if (text) return text;
  }
  const { dwarfNames, calleeSaved } = image.core.cpu;
  const pointers = calleeSaved.map((name) => native.registers[dwarfNames.indexOf(name)]);
  return pointers
    .filter((pointer) => pointer && image.libraryAt(pointer) !== vm.libjvm)
    .map((pointer) => printableAt(vm, pointer))
    .find(Boolean);
}

/**
 * The innermost library on the stack, skipping the frames that only end the process: the C library's abort, and JNI's
 * FatalError.
 */
export function libraryAtFault(stack: readonly MixedEntry[]): string | undefined {
  const end = stack.findIndex((entry) => !isMachine(entry));
  const frames = stack.slice(0, end < 0 ? undefined : end).filter(isMachine);
  const libraries = frames.slice(frames.findLastIndex(isJniFatalError) + 1).flatMap(({ place }) => place.library ?? []);
  return libraries.find((name) => !isRuntimeLibrary(name)) ?? libraries.at(0);
}
