import { type Address, contains, type Range, rangeAt, sizeOf, WORD } from '../../../base/address.js';
import { ImageError, probe } from '../../../base/errors.js';
import { readSignalInfo, SIGINFO_SIZE, type SignalInfo } from '../../../formats/elf/core-notes.js';
import { demangle } from '../../../formats/elf/demangle.js';
import { RegisterState } from '../../../process/registers.js';
import { isAmong, staticMember } from '../../../typedb/layout.js';
import { libjvmWords } from '../../../typedb/libjvm-data.js';
import { resolver, type Vm } from '../../../typedb/vm.js';

/** The first fatal error that the VM handled. It ends every one by aborting, which is all that the core's notes show. */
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
}

/** Through 8 these are fields of an object, a word each and in this order. Later they are static. */
const FIELDS = [
  '_id',
  '_message',
  '_detail_msg',
  '_thread',
  '_pc',
  '_siginfo',
  '_context',
  '_filename',
  '_lineno',
] as const;
/** In that object, after the fields of the report's progress. */
const SIZE_IN_OBJECT = 11 * WORD;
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

function staticField(vm: Vm, name: string): Address {
  const address = staticMember(vm, 'VMError', name);
  if (address === undefined)
    throw new ImageError('unsupported', `libjvm has no VMError::${name}; coldspot does not know this build`);
  return address;
}

function recordedError(vm: Vm): VmError | undefined {
  const { memory } = vm;
  const pointer = staticMember(vm, 'VMError', 'first_error');
  const object =
    staticMember(vm, 'VMError', '_id') === undefined && pointer !== undefined ? memory.word(pointer) : undefined;
  const field = (name: (typeof FIELDS)[number]): Address =>
    object === undefined ? staticField(vm, name) : object + WORD * FIELDS.indexOf(name);
  const id = object === 0 ? 0 : memory.u32(field('_id'));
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

/** Without symbols: a signal frame on the dying thread's stack that libjvm points to, or the text of a full heap. */
function searchedError(vm: Vm, stack: Range): VmError | undefined {
  const { memory } = vm;
  const { cpu } = vm.image.core;
  const pointers = libjvmWords(vm)
    .map(({ value }) => value)
    .filter((value) => contains(stack, value));
  const inObjects = pointers.map((object) => probe(() => memory.word(object + WORD * FIELDS.indexOf('_context'))) ?? 0);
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
    const message = JAVA_HEAP_MESSAGE.exec(
      probe(() => memory.bytes(range.start, sizeOf(range)).toString('latin1')) ?? '',
    )?.[1];
    if (message) return { kind: 'java heap', message };
  }
  return undefined;
}

export const hasErrorRecord = resolver((vm): boolean =>
  ['_id', 'first_error'].some((name) => staticMember(vm, 'VMError', name) !== undefined),
);

export const vmError = resolver((vm): VmError | undefined => {
  if (hasErrorRecord(vm)) return recordedError(vm);
  const { threads, cpu } = vm.image.core;
  const sp = threads[0]?.signal ? new RegisterState(cpu, threads[0].registers).sp : 0;
  const segment = rangeAt(vm.image.layout.segments, sp);
  return segment && searchedError(vm, { start: sp, end: segment.end });
});

const OUT_OF_MEMORY_COUNTERS = {
  java_heap: 'Java heap space',
  metaspace: 'Metaspace',
  class_metaspace: 'Compressed class space',
};

/** How many OutOfMemoryErrors of each kind the VM has thrown, caught or not. Undefined without libjvm's symbols. */
export function outOfMemoryErrors(vm: Vm): Record<string, number> | undefined {
  const counts = Object.entries(OUT_OF_MEMORY_COUNTERS).flatMap(([key, name]): [string, number][] => {
    const address = staticMember(vm, 'Exceptions', `_out_of_memory_error_${key}_errors`);
    return address === undefined ? [] : [[name, vm.memory.i32(address)]];
  });
  return counts.length === 0 ? undefined : Object.fromEntries(counts.filter(([, count]) => count > 0));
}

/**
 * Through 19, the VM counts its first two OutOfMemoryErrors as the heap's, whatever their kind. It compares each with its
 * shared errors for metaspace, but throws preallocated ones with stack traces for as long as it has any.
 */
export const miscountedErrors = (vm: Vm): number => (isAmong(vm, { until: 19 }) ? 2 : 0);

const SAFEPOINT_STATES = ['none', 'being reached', 'reached'] as const;

/** Undefined without libjvm's symbols. */
export function safepointState(vm: Vm): (typeof SAFEPOINT_STATES)[number] | undefined {
  const address = staticMember(vm, 'SafepointSynchronize', '_state');
  return address === undefined ? undefined : SAFEPOINT_STATES[vm.memory.i32(address)];
}

/** Changes with each safepoint. Undefined without libjvm's symbols. */
export function safepointCounter(vm: Vm): number | undefined {
  const address = staticMember(vm, 'SafepointSynchronize', '_safepoint_counter');
  return address === undefined ? undefined : vm.memory.u32(address);
}

/** The counters whose sum is the time up to the latest safepoint. From 13, the time in safepoints leaves out reaching them. */
export const runTimeCounters = (vm: Vm): string[] => [
  'rt.applicationTime',
  'rt.safepointTime',
  ...(isAmong(vm, { since: 13 }) ? ['rt.safepointSyncTime'] : []),
];

const VIRTUAL_FUNCTIONS = 16;

/** The VM thread's operation, as its class is named. Null if there is none, and undefined without libjvm's symbols. */
export function vmOperation(vm: Vm): string | null | undefined {
  const { memory, libjvm } = vm;
  const field = staticMember(vm, 'VMThread', '_cur_vm_operation');
  if (field === undefined) return undefined;
  if (memory.word(field) === 0) return null;
  const vtable = memory.word(memory.word(field));
  // Some builds have no symbols for vtables, but each operation has its own `type`.
  const places = [
    vtable,
    ...Array.from({ length: VIRTUAL_FUNCTIONS }, (_, index) => memory.word(vtable + WORD * index)),
  ];
  for (const place of places) {
    const name = /^vtable for (?:VM_)?(\w+)$|^(?:VM_)?(\w+)::type$/.exec(demangle(libjvm.symbolAt(place)?.name ?? ''));
    if (name) return name[1] ?? name[2];
  }
  return undefined;
}
