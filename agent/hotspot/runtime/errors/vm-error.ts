// Reads the VM's own record of the fatal error that it died of, which has what an hs_err file would start with. See
// HotSpot's utilities/vmError.hpp.

import { type Address, contains, type Range, rangeAt, sizeOf, WORD } from '../../../base/address.js';
import { probe } from '../../../base/errors.js';
import { type NativeThread, readSignalInfo, SIGINFO_SIZE, type SignalInfo } from '../../../formats/elf/core-notes.js';
import { RegisterState } from '../../../process/registers.js';
import { libjvmWords } from '../../../typedb/libjvm-data.js';
import { resolver, type Vm } from '../../../typedb/vm.js';
import { readFlag } from '../flags/flags.js';
import { ERROR_FIELDS, errorObject, hasErrorRecord, SIZE_IN_OBJECT, staticField } from './layout.js';

/**
 * The first fatal error that the VM handled. The VM always ends by calling abort, so the core's own notes show only that
 * SIGABRT.
 */
export interface VmError {
  readonly kind: 'signal' | 'java heap' | 'native memory' | 'internal';
  readonly signal?: SignalInfo;
  /** At the fault. */
  readonly registers?: RegisterState;
  readonly message?: string;
  /** A file and line of HotSpot's source. */
  readonly place?: string;
  /** What the allocation that failed had asked for. */
  readonly requestedBytes?: number;
  /** The VM's Thread. */
  readonly thread?: Address;
  /** The kernel's id for that thread, where the VM's record of it was not found. */
  readonly tid?: number;
}
/** VMErrorType's OOM_MALLOC_ERROR, OOM_MMAP_ERROR and OOM_MPROTECT_ERROR. A smaller id is a signal's number. */
const NATIVE_MEMORY_IDS = [0xe0000001, 0xe0000002, 0xe0000003];
const JAVA_HEAP_MESSAGE = /OutOfMemory encountered: ([ -~]+)/;
/** ILL, TRAP, BUS, FPE and SEGV. */
export const FAULT_SIGNALS = [4, 5, 7, 8, 11];

const LARGEST_SIGNAL_FRAME = 1 << 16;

function faultAt({ image, memory }: Vm, context: Address, info: Address): VmError {
  return {
    kind: 'signal',
    signal: readSignalInfo(memory.bytes(info, SIGINFO_SIZE)),
    registers: RegisterState.inSignalFrame(image.core.cpu, memory, context),
  };
}

function recordedError(vm: Vm): VmError | undefined {
  const { memory } = vm;
  const object = errorObject(vm);
  const field = (name: (typeof ERROR_FIELDS)[number]): Address =>
    object === undefined ? staticField(vm, name) : object + WORD * ERROR_FIELDS.indexOf(name);
  const id = object === 0 ? 0 : memory.i32(field('_id')) >>> 0;
  if (id === 0) return undefined;
  const [thread, info, context] = (['_thread', '_siginfo', '_context'] as const).map((name) =>
    memory.word(field(name)),
  );
  if (id < 2 ** 31 && info !== 0 && context !== 0) return { ...faultAt(vm, context, info), thread };

  const detail = object === undefined ? memory.cString(field('_detail_msg')) : memory.cStringAt(field('_detail_msg'));
  const message = [memory.cStringAt(field('_message')), detail].filter(Boolean).join(': ');
  const exhausted = JAVA_HEAP_MESSAGE.exec(message)?.[1];
  if (exhausted) return { kind: 'java heap', message: exhausted, thread };
  const file = memory.cStringAt(field('_filename'))?.replace(/.*\//, '');
  const place = file && `${file}:${memory.i32(field('_lineno'))}`;
  if (!NATIVE_MEMORY_IDS.includes(id)) return { kind: 'internal', message, place, thread };
  const requestedBytes = memory.word(object === undefined ? staticField(vm, '_size') : object + SIZE_IN_OBJECT);
  return { kind: 'native memory', message, place, thread, requestedBytes: requestedBytes || undefined };
}

/**
 * For a libjvm without symbols. It looks for a signal frame on the dying thread's stack that a variable of libjvm points
 * to, and then for the message of an OutOfMemoryError.
 */
function searchedError(vm: Vm, stack: Range): VmError | undefined {
  const { memory } = vm;
  const { cpu } = vm.image.core;
  const pointers = libjvmWords(vm)
    .map(({ value }) => value)
    .filter((value) => contains(stack, value));
  const inObjects = pointers.map(
    (object) => probe(() => memory.word(object + WORD * ERROR_FIELDS.indexOf('_context'))) ?? 0,
  );
  for (const context of [...pointers, ...inObjects].filter((value) => contains(stack, value))) {
    const fault = probe(() => faultAt(vm, context, context + cpu.signalFrame.siginfo));
    const distance = (fault?.registers?.sp ?? 0) - context;
    if (distance > 0 && distance < LARGEST_SIGNAL_FRAME && FAULT_SIGNALS.includes(fault?.signal?.signal ?? 0))
      return fault;
  }
  for (const range of [
    ...vm.libjvm.writableRanges,
    { start: stack.start, end: Math.min(stack.end, stack.start + LARGEST_SIGNAL_FRAME) },
  ]) {
    const match = JAVA_HEAP_MESSAGE.exec(
      probe(() => memory.scanning.bytes(range.start, sizeOf(range)).toString('latin1')) ?? '',
    );
    // It is read again, outside the scan, so that redaction keeps it.
    const message =
      match &&
      memory
        .bytes(range.start + match.index, match[0].length)
        .toString('latin1')
        .slice(-match[1].length);
    if (message) return { kind: 'java heap', message };
  }
  return undefined;
}

/** A thread that has taken the last signal or, in a snapshot from -XX:OnError, one that waits for that command. */
function suspectThreads(vm: Vm): readonly NativeThread[] {
  const { threads, cpu } = vm.image.core;
  if (threads[0]?.signal) return threads.slice(0, 1);
  if (!readFlag(vm, 'OnError')?.value) return [];
  const number = cpu.registerNames.indexOf(cpu.systemCall.number);
  return threads.filter(({ registers }) => Number(registers[number]) === cpu.systemCall.wait4);
}

export const vmError = resolver((vm): VmError | undefined => {
  if (hasErrorRecord(vm)) return recordedError(vm);
  for (const { tid, registers } of suspectThreads(vm)) {
    const { sp } = new RegisterState(vm.image.core.cpu, registers);
    const segment = rangeAt(vm.image.layout.segments, sp);
    const error = segment && searchedError(vm, { start: sp, end: segment.end });
    if (error) return { ...error, tid };
  }
  return undefined;
});
