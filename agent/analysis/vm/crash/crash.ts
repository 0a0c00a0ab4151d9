// Works out why a JVM died, from the signal, the VM's error record and the stack.

import type { Address } from '../../../base/address.js';
import { forHint, probe } from '../../../base/errors.js';
import { Task } from '../../../base/task.js';
import type { SignalInfo } from '../../../formats/elf/core-notes.js';
import { objectReader } from '../../../hotspot/oops/readers.js';
import { hasErrorRecord } from '../../../hotspot/runtime/errors/layout.js';
import { type VmError, vmError } from '../../../hotspot/runtime/errors/vm-error.js';
import { nativeIdOf } from '../../../hotspot/runtime/thread-list/thread-list.js';
import { type Compilation, compilationOf, describeCompilation } from '../../../hotspot/threads/compilation.js';
import { isMachine, type MixedEntry, oldestSignalContext } from '../../../hotspot/threads/frames/machine-frames.js';
import { javaThreads, nativeThreads } from '../../../hotspot/threads/java-threads.js';
import { describeThread } from '../../../hotspot/threads/running-threads.js';
import type { ThreadInfo } from '../../../hotspot/threads/thread-info.js';
import { abortMessage } from '../../../process/libc.js';
import { RegisterState } from '../../../process/registers.js';
import { NEEDS_SYMBOLS } from '../../../typedb/libjvm-data.js';
import { partialResolver, type Vm } from '../../../typedb/vm.js';
import { functionAt } from '../code.js';
import { mixedStackOf } from '../threads/mixed-stack.js';
import { otherThreadName, otherThreads } from '../threads/other-threads.js';
import {
  faultBeneathHandler,
  isJniFatalError,
  isStackOverflow,
  jniFatalMessage,
  libraryAtFault,
  mappedFileAt,
  SI_KERNEL,
} from './native-causes.js';
import { thrownErrors } from './out-of-memory.js';
import { reportedOutOfMemory } from './reported-out-of-memory.js';

export type CrashReason =
  | 'signal'
  | 'OutOfMemoryError'
  | 'out of native memory'
  | 'internal error'
  | 'abort from outside'
  | 'abort'
  | 'no crash';

export interface Crash {
  readonly reason: CrashReason;
  /** The reason in one line. */
  readonly description: string;
  /** The signal that began the crash, and not the SIGABRT with which the VM ended it. */
  readonly signal?: SignalInfo & { readonly name: string };
  readonly pc?: Address;
  /** The native function or Java method at that pc. */
  readonly function?: string;
  readonly message?: string;
  /** The registers at the fault, or at the abort if there was no fault. */
  readonly registers?: RegisterState;
  /** The file name of the library at fault. */
  readonly library?: string;
  /** For a SIGBUS: the mapped file that the address is in, and the offset in that file. */
  readonly mappedFile?: { readonly path: string; readonly offset: number };
  readonly requestedBytes?: number;
  readonly isStackOverflow?: boolean;
  readonly compiling?: Compilation;
  readonly thread?: { readonly name: string; readonly tid: number; readonly java?: ThreadInfo };
  /** How many of each kind were thrown, caught or not. Absent without libjvm's symbols. */
  readonly outOfMemoryErrors?: Readonly<Record<string, number>>;
}

const SIGNAL_NAMES: Record<number, string> = {
  3: 'QUIT',
  4: 'ILL',
  5: 'TRAP',
  6: 'ABRT',
  7: 'BUS',
  8: 'FPE',
  11: 'SEGV',
  24: 'XCPU',
  25: 'XFSZ',
  31: 'SYS',
};
const SIGABRT = 6;
const SI_TKILL = -6;
const REASONS = {
  signal: 'signal',
  'java heap': 'OutOfMemoryError',
  'native memory': 'out of native memory',
  internal: 'internal error',
} as const;

/** The signal that made the kernel write the core. A debugger's core names only the one that stopped the process. */
function finalSignal({ image: { core } }: Vm): SignalInfo | undefined {
  const signal = core.threads[0]?.signal ?? 0;
  if (!(signal in SIGNAL_NAMES)) return undefined;
  return core.signalInfo?.signal === signal ? core.signalInfo : { signal, code: 0 };
}

function dyingThread(vm: Vm, error: VmError | undefined, task: Task): Crash['thread'] {
  const tid = error?.tid ?? vm.image.core.threads[0]?.tid ?? 0;
  const platform = javaThreads(vm, task).find((each) =>
    error?.thread ? each.address === error.thread : task.attempt("a thread's id", () => each.tid) === tid,
  );
  if (platform) {
    const carrier = describeThread(vm, platform, task);
    const java = carrier.carries ?? carrier;
    return { name: java.name, tid: platform.tid, java };
  }
  if (!error?.thread)
    return {
      name: otherThreads(vm, task).find(({ nativeId }) => nativeId === tid)?.name ?? `native thread ${tid}`,
      tid,
    };
  // The core's first thread is the one that aborted, or that a debugger chose, and need not be the one that failed.
  const ownId = nativeIdOf(vm, error.thread);
  return { name: otherThreadName(vm, ownId, error.thread), tid: ownId };
}

function sentence(
  vm: Vm,
  { reason, signal, thread, message, function: where, isStackOverflow }: Omit<Crash, 'description'>,
): string {
  const { pid } = vm.image.core;
  const inThread = thread ? ` in thread "${thread.name}"` : '';
  if (reason === 'no crash') return 'no crash: the JVM was running when the image was taken';
  if (!signal) return `${reason}${inThread}: ${message}`;
  if (reason === 'abort')
    return `${signal.name}: the process aborted itself${inThread}${message ? `: ${message}` : ''}`;
  if (isStackOverflow) return `${signal.name}: native stack overflow${inThread}, in ${where}`;
  if (signal.address === undefined && signal.sender === pid) {
    // A signal for the whole process goes to any thread, not only to the one that sent it.
    const receiver = signal.code === SI_TKILL || !thread ? inThread : `, and thread "${thread.name}" received it`;
    return `${signal.name}: the process sent it to itself${receiver}`;
  }
  if (signal.address === undefined)
    return `${signal.name} from outside${signal.sender ? `, sent by process ${signal.sender}` : ''}`;
  // For a pointer outside the address space the kernel gives 0, which would read as a null pointer.
  const place =
    signal.code === SI_KERNEL
      ? 'an address that the kernel does not give'
      : `address ${vm.image.addressText(signal.address)}`;
  return `${signal.name} at ${place}${inThread}, in ${where}`;
}

function reasonForSignal(info: SignalInfo | undefined, isFromOutside: boolean): CrashReason {
  if (!info) return 'no crash';
  if (info.signal !== SIGABRT) return 'signal';
  return isFromOutside ? 'abort from outside' : 'abort';
}

/** The crashing thread's stack with its machine frames, starting at the fault. */
export function crashStack(
  vm: Vm,
  { thread, registers }: Pick<Crash, 'thread' | 'registers'>,
  task: Task,
): readonly MixedEntry[] {
  if (!thread) return [];
  const info = thread.java ?? { name: thread.name, object: 0, isVirtual: false, nativeId: thread.tid, stack: [] };
  return mixedStackOf(vm, info, task, registers);
}

function abortMessageOf(vm: Vm, stack: readonly MixedEntry[], task: Task): string | undefined {
  const fatal = stack.filter(isMachine).find(isJniFatalError);
  if (!fatal) return task.attempt("the C library's message", () => abortMessage(vm.image));
  return jniFatalMessage(vm, fatal) ?? "JNI's FatalError was called, and its message is only in the JVM's output";
}

/** The signal and registers that began it. A signal that the process sent itself may repeat one that a handler caught. */
function firstFault(
  vm: Vm,
  error: VmError | undefined,
  tid: number | undefined,
): { signal?: SignalInfo; registers?: RegisterState } {
  const { core } = vm.image;
  const signal = error ? error.signal : finalSignal(vm);
  const last = nativeThreads(vm).get(tid ?? 0)?.registers;
  const registers = error?.registers ?? (last && new RegisterState(core.cpu, last));
  const isOwn = signal && signal.address === undefined && signal.sender === core.pid;
  const context = isOwn && registers ? oldestSignalContext(vm, registers) : undefined;
  return (
    (signal && context !== undefined && probe(() => faultBeneathHandler(vm, context, signal))) || { signal, registers }
  );
}

/** Why the process ended. */
export const crashOf = partialResolver((vm, task): Crash => {
  const { core } = vm.image;
  const error = task.attempt("the VM's record of a fatal error", () => vmError(vm));
  const last = error ? error.signal : finalSignal(vm);
  const isFromOutside = last !== undefined && last.address === undefined && last.sender !== core.pid;
  // A signal from outside goes to any thread.
  const hasThread = (error ?? last) !== undefined && !isFromOutside;
  const thread = hasThread ? task.attempt('the crashing thread', () => dyingThread(vm, error, task)) : undefined;
  const { signal, registers } = hasThread
    ? firstFault(vm, error, thread?.tid ?? core.threads[0]?.tid)
    : { signal: last, registers: undefined };
  const reason = error ? REASONS[error.kind] : reasonForSignal(signal, isFromOutside);
  if (reason === 'abort' && task.attempt("the VM's record of a fatal error", () => hasErrorRecord(vm)) === false)
    task.report({
      kind: 'file-missing',
      message: `an internal error of the VM cannot be told from an abort by native code: ${NEEDS_SYMBOLS}`,
    });

  // A stack that ends early says so in its last entry, and the rest of this report is still right. So that is no problem of
  // the whole answer.
  const stack = forHint(() => crashStack(vm, { thread, registers }, Task.forHint())) ?? [];
  const platform = thread?.java?.platform;
  const pc = signal && registers?.pc;
  const ofVm = error?.place ? `${error.message} (${error.place})` : error?.message;
  const crash = {
    reason,
    signal: signal && { ...signal, name: `SIG${SIGNAL_NAMES[signal.signal] ?? signal.signal}` },
    pc,
    function:
      pc === undefined
        ? undefined
        : (task.attempt('the faulting code', () => functionAt(vm, pc, task)) ?? vm.image.addressText(pc)),
    message: reason === 'abort' ? abortMessageOf(vm, stack, task) : ofVm,
    thread,
    registers,
    library: libraryAtFault(stack),
    mappedFile: signal && mappedFileAt(vm, signal),
    requestedBytes: error?.requestedBytes,
    isStackOverflow: signal && registers && isStackOverflow(vm, signal, registers.sp, platform?.stack),
    compiling:
      platform && task.attempt('the compilation', () => compilationOf(objectReader(vm, task), platform, thread.name)),
    outOfMemoryErrors: task.attempt('the counts of OutOfMemoryErrors', () => thrownErrors(vm)),
  };
  const thrown = Object.entries(crash.outOfMemoryErrors ?? {}).map(([kind, count]) => `${kind}: ${count}`);
  const reported = task.attempt('-XX:OnOutOfMemoryError', () => reportedOutOfMemory(vm, task));
  const remarks = [
    reported && `thread "${reported.thread.name}" was about to throw OutOfMemoryError (${reported.message})`,
    crash.compiling && `it was compiling ${describeCompilation(crash.compiling)}`,
    thrown.length > 0 && `it had thrown OutOfMemoryError (${thrown.join(', ')})`,
  ];
  return { ...crash, description: [sentence(vm, crash), ...remarks].filter(Boolean).join('; ') };
});
