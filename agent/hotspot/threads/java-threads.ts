import { type Address, type Range, WORD } from '../../base/address.js';
import { bounded, ImageError, probe } from '../../base/errors.js';
import { partialResolver, resolver, type Vm } from '../../typedb/vm.js';
import type { VMObject } from '../../typedb/vm-object.js';
import { referenceReader } from '../oops/references.js';
import { vmError } from '../runtime/errors/layout.js';
import { monitorObjectSlot } from './monitors/layout.js';

const nativeThreads = resolver((vm) => new Map(vm.image.core.threads.map((thread) => [thread.tid, thread])));

/** Each state is followed by the number of the transition out of it. */
export const isThreadState = (vm: Vm, value: number, state: string): boolean =>
  (value & ~1) === vm.types.constant(state);

/** The kernel's id for any of the VM's threads, or 0. Older releases export the field under JavaThread, and all threads have it. */
export function nativeIdOf(vm: Vm, thread: Address): number {
  const osThread = vm.object('JavaThread', thread).follow('_osthread');
  return osThread.address === 0 ? 0 : vm.memory.i32(osThread.addressOf('_thread_id'));
}

/** A view of the VM's JavaThread: a thread that can run Java code. */
export class JavaThread {
  readonly fields: VMObject;

  constructor(
    private readonly vm: Vm,
    readonly address: Address,
  ) {
    this.fields = vm.object('JavaThread', address);
  }

  /** The kernel's id for it. */
  get tid(): number {
    return nativeIdOf(this.vm, this.address);
  }

  /** For a thread that crashed, those at the fault and not at the final abort. */
  get registers(): readonly bigint[] | undefined {
    const native = nativeThreads(this.vm).get(this.tid);
    const error = probe(() => vmError(this.vm));
    const hasCrashed = error?.thread ? error.thread === this.address : native === this.vm.image.core.threads[0];
    return (hasCrashed && error?.registers) || native?.registers;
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

  get stack(): Range {
    const end = this.fields.pointer('_stack_base');
    return { start: end - this.fields.number('_stack_size'), end };
  }

  /** Its java.lang.Thread, or 0 while it is being attached. */
  get object(): Address {
    return this.referenceIn('_threadObj');
  }

  /** The virtual thread that is its current thread, or 0. */
  get mountedThread(): Address {
    const current = this.fields.has('_vthread') ? this.referenceIn('_vthread') : 0;
    return current === this.object ? 0 : current;
  }

  referenceIn(name: string): Address {
    return referenceReader(this.vm).inVmField(
      this.fields.addressOf(name),
      this.vm.types.field('JavaThread', name).type === 'OopHandle',
    );
  }

  private isIn(state: string): boolean {
    return isThreadState(this.vm, this.vm.memory.i32(this.fields.addressOf('_thread_state')), state);
  }
}

/** Oldest first. */
export const javaThreads = partialResolver((vm, task): JavaThread[] => {
  const addresses = new Set<Address>();
  const isLinked = vm.types.findField('Threads', '_thread_list') !== undefined;
  task.attempt('the list of threads', () => {
    if (!isLinked) {
      const list = vm.statics('ThreadsSMRSupport').follow('_java_thread_list');
      const count = bounded(list.number('_length'), 'threads');
      for (let index = 0; index < count; index++)
        addresses.add(vm.memory.word(list.pointer('_threads') + WORD * index));
      return;
    }
    for (
      let thread = vm.statics('Threads').follow('_thread_list');
      thread.address !== 0;
      thread = thread.follow('_next')
    ) {
      if (addresses.has(thread.address)) throw new ImageError('corrupt', 'it runs in a circle', thread.address);
      bounded(addresses.add(thread.address).size, 'threads');
    }
  });
  const threads = [...addresses].map((address) => new JavaThread(vm, address));
  return isLinked ? threads.reverse() : threads;
});
