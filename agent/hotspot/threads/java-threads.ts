// Reads the VM's JavaThreads: their states, stacks, registers and thread objects. See runtime/javaThread.hpp.

import { type Address, byStart, type Range, rangeAt } from '../../base/address.js';
import { reportedElsewhere } from '../../base/errors.js';
import { Task } from '../../base/task.js';
import { RegisterState } from '../../process/registers.js';
import { partialResolver, resolver, type Vm } from '../../typedb/vm.js';
import type { VMObject } from '../../typedb/vm-object.js';
import { type ColourWatermark, colourWatermarks } from '../gc/zgc/layout.js';
import { referenceReader } from '../oops/readers.js';
import { vmError } from '../runtime/errors/vm-error.js';
import { isHandle } from '../runtime/layout.js';
import { nativeIdOf, threadAddresses } from '../runtime/thread-list/thread-list.js';
import { hasVirtualThreads, osThreadStates } from './layout.js';
import { monitorObjectSlot } from './monitors/layout.js';

/** The kernel's threads, by their ids. */
export const nativeThreads = resolver((vm) => new Map(vm.image.core.threads.map((thread) => [thread.tid, thread])));

/** Whether a thread is in a JavaThreadState, or in the transition out of it, whose number is one higher. */
const isThreadState = (vm: Vm, value: number, state: string): boolean => (value & ~1) === vm.types.constant(state);

/** A view of the VM's JavaThread: a thread that can run Java code. */
export class JavaThread {
  readonly fields: VMObject;
  // Fields are kept once they are read. With thousands of threads, their pages would leave the memory cache between two
  // passes.
  private readonly known: {
    tid?: number;
    state?: number;
    lastJavaSp?: Address;
    osState?: string;
    stack?: Range;
    object?: Address;
    watermarks?: readonly ColourWatermark[];
  } = {};

  constructor(
    private readonly vm: Vm,
    readonly address: Address,
  ) {
    this.fields = vm.object('JavaThread', address);
  }

  /** The kernel's id for it. */
  get tid(): number {
    this.known.tid ??= nativeIdOf(this.vm, this.address);
    return this.known.tid;
  }

  /** For a thread that crashed, those at the fault and not at the final abort. */
  get registerState(): RegisterState {
    const native = nativeThreads(this.vm).get(this.tid);
    const error = reportedElsewhere(() => vmError(this.vm));
    const hasCrashed = error?.thread ? error.thread === this.address : native === this.vm.image.core.threads[0];
    return (hasCrashed && error?.registers) || new RegisterState(this.vm.image.core.cpu, native?.registers);
  }

  /** The same, in the order of a core's. Undefined if the image has none. */
  get registers(): readonly bigint[] | undefined {
    const { values } = this.registerState;
    return values.length > 0 ? values : undefined;
  }

  /** The ObjectMonitor that it is trying to enter, or is waiting on, or 0. */
  monitor(kind: 'pending' | 'waiting'): Address {
    return this.fields.pointer(`_current_${kind}_monitor`);
  }

  /** The object of that monitor, or 0. */
  monitorObject(kind: 'pending' | 'waiting'): Address {
    const monitor = this.monitor(kind);
    return monitor === 0 ? 0 : referenceReader(this.vm).outsideHeap(monitorObjectSlot(this.vm, monitor));
  }

  get isInJava(): boolean {
    return this.isIn('_thread_in_Java');
  }

  get isInVm(): boolean {
    return this.isIn('_thread_in_vm');
  }

  /** Whether it was running Java or VM code, and so may have been halfway through changing the heap. */
  get isRunning(): boolean {
    return this.isInJava || this.isInVm;
  }

  /** Whether it was waiting inside the VM: for a lock, a safepoint or a collection, or in a sleep. */
  get isBlocked(): boolean {
    return this.isIn('_thread_blocked');
  }

  /** The stack pointer of its last Java frame, or 0 while it runs Java code or has run none. */
  get lastJavaSp(): Address {
    this.known.lastJavaSp ??= this.fields.struct('_anchor').pointer('_last_Java_sp');
    return this.known.lastJavaSp;
  }

  /** What the kernel's thread is doing, in jstack's words. Undefined before it has one. */
  get osState(): string | undefined {
    const osThread = this.known.osState ? 0 : this.fields.pointer('_osthread');
    if (osThread !== 0) this.known.osState = osThreadStates(this.vm)(osThread);
    return this.known.osState;
  }

  get stack(): Range {
    if (this.known.stack) return this.known.stack;
    const end = this.fields.pointer('_stack_base');
    this.known.stack = { start: end - this.fields.number('_stack_size'), end };
    return this.known.stack;
  }

  /** Its java.lang.Thread, or 0 while it is being attached. */
  get object(): Address {
    this.known.object ??= this.referenceIn('_threadObj');
    return this.known.object;
  }

  /** The virtual thread that is its current thread, or 0. */
  get mountedThread(): Address {
    const current = hasVirtualThreads(this.vm) ? this.referenceIn('_vthread') : 0;
    return current === this.object ? 0 : current;
  }

  /** The colours that generational ZGC has given to the parts of its stack, innermost first. None on other collectors. */
  get watermarks(): readonly ColourWatermark[] {
    this.known.watermarks ??= referenceReader(this.vm).hasUncolouredRoots
      ? colourWatermarks(this.vm, this.address)
      : [];
    return this.known.watermarks;
  }

  /** The object in a slot that the thread has outside its frames, such as a handle or an entry of its lock stack. */
  rootIn(slot: Address): Address {
    return referenceReader(this.vm).inRoot(slot, this.watermarks.at(0)?.colour ?? 0);
  }

  referenceIn(name: string): Address {
    const field = this.fields.addressOf(name);
    return isHandle(this.vm, this.vm.types.field('JavaThread', name))
      ? referenceReader(this.vm).inVmField(field, true)
      : this.rootIn(field);
  }

  private isIn(state: string): boolean {
    this.known.state ??= this.vm.memory.i32(this.fields.addressOf('_thread_state'));
    return isThreadState(this.vm, this.known.state, state);
  }
}

/** Oldest first. */
export const javaThreads = partialResolver((vm, task): JavaThread[] =>
  (task.attempt('the list of threads', () => threadAddresses(vm, task)) ?? []).map(
    (address) => new JavaThread(vm, address),
  ),
);

/** Whoever walks a stack reports the threads that cannot be read. */
const stacks = resolver((vm) =>
  javaThreads(vm, Task.reportedElsewhere())
    .flatMap((thread) => reportedElsewhere(() => ({ ...thread.stack, thread })) ?? [])
    .sort(byStart),
);

/** The colour that generational ZGC has given to the references of the frame with this stack pointer. */
export const stackColourAt = (vm: Vm, sp: Address): number =>
  rangeAt(stacks(vm), sp)?.thread.watermarks.find(({ limit }) => sp <= limit)?.colour ?? 0;

/**
 * Whether the core's thread ids are those that the VM knows. They are not if a debugger outside the JVM's container wrote
 * the core.
 */
const idsAgree = resolver((vm) =>
  javaThreads(vm, Task.reportedElsewhere()).some((thread) =>
    nativeThreads(vm).has(reportedElsewhere(() => thread.tid) ?? 0),
  ),
);

/** Whether the kernel no longer had the thread of this id. */
export const hasExited = (vm: Vm, tid: number): boolean =>
  tid !== 0 && !nativeThreads(vm).has(tid) && idsAgree(vm) && !vm.image.wasRunning;
