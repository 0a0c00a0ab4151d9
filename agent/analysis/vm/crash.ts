import { type Address, hex } from '../../base/address.js';
import { probe } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import type { SignalInfo } from '../../formats/elf/core-notes.js';
import { hasErrorRecord, outOfMemoryErrors, type VmError, vmError } from '../../hotspot/runtime/errors/layout.js';
import { javaThreads, nativeIdOf } from '../../hotspot/threads/java-threads.js';
import { RegisterState } from '../../process/registers.js';
import { NEEDS_SYMBOLS } from '../../typedb/libjvm-data.js';
import { partialResolver, type Vm } from '../../typedb/vm.js';
import { functionAt } from './code.js';
import { describeThread, type ThreadInfo } from './threads/thread-dump.js';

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
  /** The one that began the crash, and not the VM's final abort. */
  readonly signal?: SignalInfo & { readonly name: string };
  readonly pc?: Address;
  /** The native function or Java method at that pc. */
  readonly function?: string;
  readonly message?: string;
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
const SI_KERNEL = 0x80;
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
  const tid = vm.image.core.threads[0]?.tid ?? 0;
  const platform = javaThreads(vm, task).find((each) =>
    error?.thread ? each.address === error.thread : task.attempt("a thread's id", () => each.tid) === tid,
  );
  if (platform) {
    const carrier = describeThread(vm, platform, task);
    const java = carrier.carries ?? carrier;
    return { name: java.name, tid: platform.tid, java };
  }
  if (!error?.thread) return { name: `native thread ${tid}`, tid };
  // The core's first thread is the one that aborted, or that a debugger chose, and need not be the one that failed.
  const ownId = nativeIdOf(vm, error.thread);
  const name = probe(() => vm.object('NamedThread', error.thread ?? 0).cString('_name'));
  return { name: name && /^[ -~]{3,}$/.test(name) ? name : `native thread ${ownId}`, tid: ownId };
}

function sentence(
  { reason, signal, thread, message, function: where }: Omit<Crash, 'description'>,
  pid?: number,
): string {
  const inThread = thread ? ` in thread "${thread.name}"` : '';
  if (reason === 'no crash') return 'no crash: the JVM was running when the image was taken';
  if (!signal) return `${reason}${inThread}: ${message}`;
  if (reason === 'abort') return `${signal.name}: the process aborted itself${inThread}`;
  if (signal.address === undefined && signal.sender === pid) {
    // A signal for the whole process goes to any thread, not only to the one that sent it.
    const receiver = signal.code === SI_TKILL || !thread ? inThread : `, and thread "${thread.name}" received it`;
    return `${signal.name}: the process sent it to itself${receiver}`;
  }
  if (signal.address === undefined)
    return `${signal.name} from outside${signal.sender ? `, sent by process ${signal.sender}` : ''}`;
  // For a pointer outside the address space the kernel gives 0, which would read as a null pointer.
  const place =
    signal.code === SI_KERNEL ? 'an address that the kernel does not give' : `address ${hex(signal.address)}`;
  return `${signal.name} at ${place}${inThread}, in ${where}`;
}

function reasonForSignal(info: SignalInfo | undefined, isFromOutside: boolean): CrashReason {
  if (!info) return 'no crash';
  if (info.signal !== SIGABRT) return 'signal';
  return isFromOutside ? 'abort from outside' : 'abort';
}

/** Why the process ended. */
export const crashOf = partialResolver((vm, task): Crash => {
  const { core } = vm.image;
  const error = task.attempt("the VM's record of a fatal error", () => vmError(vm));
  const info = error ? error.signal : finalSignal(vm);
  const isFromOutside = info !== undefined && info.address === undefined && info.sender !== core.pid;
  const reason = error ? REASONS[error.kind] : reasonForSignal(info, isFromOutside);
  if (reason === 'abort' && task.attempt("the VM's record of a fatal error", () => hasErrorRecord(vm)) === false)
    task.report({
      kind: 'file-missing',
      message: `an internal error of the VM cannot be told from an abort by native code: ${NEEDS_SYMBOLS}`,
    });

  // A signal from outside goes to any thread.
  const thread =
    reason === 'no crash' || isFromOutside
      ? undefined
      : task.attempt('the crashing thread', () => dyingThread(vm, error, task));
  const registers = error ? error.registers : core.threads[0] && new RegisterState(core.cpu, core.threads[0].registers);
  const pc = info && registers && !isFromOutside ? registers.pc : undefined;
  const crash = {
    reason,
    signal: info && { ...info, name: `SIG${SIGNAL_NAMES[info.signal] ?? info.signal}` },
    pc,
    function:
      pc === undefined ? undefined : (task.attempt('the faulting code', () => functionAt(vm, pc, task)) ?? hex(pc)),
    message: error?.place ? `${error.message} (${error.place})` : error?.message,
    thread,
    outOfMemoryErrors: task.attempt('the counts of OutOfMemoryErrors', () => outOfMemoryErrors(vm)),
  };
  const thrown = Object.entries(crash.outOfMemoryErrors ?? {}).map(([kind, count]) => `${kind}: ${count}`);
  return {
    ...crash,
    description:
      sentence(crash, core.pid) + (thrown.length > 0 ? `; it had thrown OutOfMemoryError (${thrown.join(', ')})` : ''),
  };
});
