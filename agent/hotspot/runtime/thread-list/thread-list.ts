// Lists the VM's JavaThreads by address, without reading any Java object. See HotSpot's runtime/threadSMR.hpp.

import { type Address, WORD } from '../../../base/address.js';
import { bounded, ImageError } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import type { Vm } from '../../../typedb/vm.js';
import { hasLinkedThreadList } from './layout.js';

/** The addresses of the JavaThreads, oldest first. If the list is damaged, the task is told, and some are missing. */
export function threadAddresses(vm: Vm, task: Task): Address[] {
  const addresses = new Set<Address>();
  const isLinked = hasLinkedThreadList(vm);
  task.attempt('the list of threads', () => (isLinked ? addLinked : addListed)(vm, addresses));
  return isLinked ? [...addresses].reverse() : [...addresses];
}

function addListed(vm: Vm, addresses: Set<Address>): void {
  const list = vm.statics('ThreadsSMRSupport').follow('_java_thread_list');
  const count = bounded(list.number('_length'), 'threads');
  for (let index = 0; index < count; index++) addresses.add(vm.memory.word(list.pointer('_threads') + WORD * index));
}

function addLinked(vm: Vm, addresses: Set<Address>): void {
  for (
    let thread = vm.statics('Threads').follow('_thread_list');
    thread.address !== 0;
    thread = thread.follow('_next')
  ) {
    if (addresses.has(thread.address)) throw new ImageError('corrupt', 'it runs in a circle', thread.address);
    bounded(addresses.add(thread.address).size, 'threads');
  }
}

/** The kernel's id for any of the VM's threads, or 0. Older releases export the field under JavaThread, and all threads have it. */
export function nativeIdOf(vm: Vm, thread: Address): number {
  const osThread = vm.object('JavaThread', thread).follow('_osthread');
  return osThread.address === 0 ? 0 : vm.memory.i32(osThread.addressOf('_thread_id'));
}
