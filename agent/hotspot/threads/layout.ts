// Where each release keeps the details of a thread that it does not export, and how its jstack prints them.

import { type Address, contains, type Range, WORD } from '../../base/address.js';
import type { JavaClass } from '../../java/classes.js';
import { isFieldOfThread } from '../../java/thread-objects.js';
import { fact } from '../../typedb/fact.js';
import {
  agreesWithConstants,
  isAmong,
  optionalField,
  type Releases,
  releaseOf,
  staticMember,
} from '../../typedb/layout.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import type { VMObject } from '../../typedb/vm-object.js';
import type { OopReader } from '../oops/oop-reader.js';

const WITH_VIRTUAL_THREADS: Releases = { since: 21 };

export const hasVirtualThreads = (vm: Vm): boolean =>
  optionalField(vm, 'JavaThread', '_vthread', WITH_VIRTUAL_THREADS) !== undefined;

const REFERENCE_FIELDS: Readonly<Record<string, Releases>> = {
  _threadObj: {},
  _vthread: WITH_VIRTUAL_THREADS,
  _jvmti_vthread: WITH_VIRTUAL_THREADS,
  _scopedValueCache: WITH_VIRTUAL_THREADS,
  _pending_exception: {},
  _pending_async_exception: { until: 17 },
  _exception_oop: {},
  _vm_result: { until: 21 },
};

/** The fields of a JavaThread that refer to objects. */
export const threadReferenceFields = fact({
  name: "threads' references",
  source: 'exported',
  read: (vm) =>
    Object.keys(REFERENCE_FIELDS).filter((name) => optionalField(vm, 'JavaThread', name, REFERENCE_FIELDS[name])),
});

/** By the value of OSThread::_state, with the name of its constant and jstack's words. */
const OS_STATES = [
  ['ALLOCATED', 'allocated'],
  ['INITIALIZED', 'initialized'],
  ['RUNNABLE', 'runnable'],
  ['MONITOR_WAIT', 'waiting for monitor entry'],
  ['CONDVAR_WAIT', 'waiting on condition'],
  ['OBJECT_WAIT', 'in Object.wait()'],
  ['BREAKPOINTED', 'at breakpoint'],
  ['SLEEPING', 'sleeping'],
  ['ZOMBIE', 'zombie'],
] as const;

/** Gives what an OSThread is doing, in jstack's words. */
export const osThreadStates = fact<(osThread: Address) => string>({
  name: 'OS thread states',
  source: 'assumed',
  check: 'their numbers are the exported ones',
  read(vm) {
    const exported = optionalField(vm, 'OSThread', '_state', { since: 11 });
    // On 8 it is the int before the flag for an interrupt.
    const offset = exported?.offset ?? vm.types.offset('OSThread', '_interrupted') - 4;
    return (osThread) => OS_STATES[vm.memory.i32(osThread + offset)]?.[1] ?? 'unknown state';
  },
  holds: (vm) => agreesWithConstants(vm, Object.fromEntries(OS_STATES.map(([name], value) => [name, value]))),
});

/** How the jstack of this release writes its headings. */
export const jstackStyle = resolver((vm) => ({
  vmName: releaseOf(vm).build.replace(/ \(.*/s, ''),
  titleEnd: isAmong(vm, { since: 26 }) ? '' : ':',
  showsNativeIdAfterName: isAmong(vm, { since: 19 }),
  hasDecimalNativeId: isAmong(vm, { since: 18 }),
  stackPointerIndent: isAmong(vm, { since: 10 }) ? ' ' : '',
}));

/** The innermost continuation that a platform thread is running, or 0. */
export function runningContinuation(objects: OopReader, thread: Address): Address {
  const mayHaveOne = isAmong(objects.vm, WITH_VIRTUAL_THREADS) || isFieldOfThread(objects, thread, 'cont');
  return mayHaveOne ? objects.reference(thread, 'cont') : 0;
}

/** The WatcherThread, which is the only one of the VM's threads that stores no name. Undefined without libjvm's symbols. */
export function watcherThread(vm: Vm): Address | undefined {
  const field = staticMember(vm, 'WatcherThread', '_watcher_thread');
  return field && vm.memory.word(field);
}

/** How many JNI critical regions a JavaThread is in. The count follows the fields for an exception in compiled code. */
export function criticalRegions(vm: Vm, thread: VMObject): number {
  const flag = optionalField(vm, 'JavaThread', '_is_method_handle_return', { until: 25 });
  return vm.memory.i32(
    flag ? thread.address + flag.offset + Int32Array.BYTES_PER_ELEMENT : thread.addressOf('_exception_pc') + 2 * WORD,
  );
}

/** Whether a collection waits for threads to leave their JNI critical regions. Undefined without libjvm's symbols. */
export function isGcLockerWaiting(vm: Vm): boolean | undefined {
  const { memory } = vm;
  // JDK-8192647 rewrote the locker in 25. Generational ZGC has its own, whose count is negative while it waits.
  const flag =
    staticMember(vm, 'GCLocker', '_is_gc_request_pending') ??
    staticMember(vm, 'GCLocker', '_needs_gc') ??
    staticMember(vm, 'GC_locker', '_needs_gc');
  const ofZgc = staticMember(vm, 'ZJNICritical', '_count');
  if (ofZgc !== undefined && memory.i64(ofZgc) < 0n) return true;
  return flag === undefined ? undefined : memory.u8(flag) !== 0;
}

/**
 * From 19 through 22, but for later updates of 21, a thread waits for a class on a VM monitor of the class's own, and not on a
 * Java object. This gives that class. The field that names it is not exported, so it is the word of the JavaThread that
 * leads to a class which another thread is initializing.
 */
export function awaitedClass({ vm, classes }: OopReader, thread: Address): JavaClass | undefined {
  if (!isAmong(vm, { since: 19, until: 22 })) return undefined;
  const { memory, types } = vm;
  const initializer = types.offset('InstanceKlass', '_init_thread');
  // The field lies beyond those for calls into the VM, one of which can keep any class.
  const first = types.offset('JavaThread', '_exception_pc');
  for (let offset = first; offset < types.type('JavaThread').size; offset += WORD) {
    const type = classes.listedAt(memory.word(thread + offset));
    if (type && !type.isArray && ![0, thread].includes(memory.word(type.address + initializer))) return type;
  }
  return undefined;
}

/** The fields that CompilerThread adds to JavaThread. */
const COMPILER_THREAD_WORDS = 9;

/** The CompileTask that a CompilerThread is working on, if any. */
export function compileTaskOf(vm: Vm, thread: Address, stack: Range): VMObject | undefined {
  const { memory, image, types } = vm;
  if (optionalField(vm, 'CompilerThread', '_env', { until: 24 })) {
    const environment = vm.object('CompilerThread', thread).follow('_env');
    const task = contains(stack, environment.address) ? environment.follow('_task') : undefined;
    return task?.address === 0 ? undefined : task;
  }
  // 25 and 25.0.1 do not export that field. It points into the stack, and the task follows it and the log.
  const first = thread + types.type('JavaThread').size;
  for (let slot = first; slot < first + WORD * COMPILER_THREAD_WORDS; slot += WORD) {
    const task = contains(stack, memory.word(slot)) ? memory.word(slot + 2 * WORD) : 0;
    if (image.mayBeMalloced(task)) return vm.object('CompileTask', task);
  }
  return undefined;
}
