// An ObjectMonitor is what the VM makes for an object that threads contend for, or wait on. This reads its owner in each
// release. See runtime/objectMonitor.hpp.

import { type Address, alignUp, WORD } from '../../../base/address.js';
import { bounded } from '../../../base/errors.js';
import { fact } from '../../../typedb/fact.js';
import { agreesWithConstants, isAmong, optionalField } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import type { OopReader } from '../../oops/oop-reader.js';

/** The slot that holds an ObjectMonitor's object. From 16 on the monitor has only a weak handle to it. */
export function monitorObjectSlot(vm: Vm, monitor: Address): Address {
  const field = monitor + vm.types.offset('ObjectMonitor', '_object');
  const handle = monitorsAreRoots(vm) ? field : vm.memory.word(field);
  return handle - (handle % 4);
}

export const monitorsAreRoots = (vm: Vm): boolean => isAmong(vm, { until: 15 });

export type MonitorOwner =
  | { readonly kind: 'none' }
  /** A JavaThread, or the BasicLock on its stack by which it took the lock before that was inflated. */
  | { readonly kind: 'address'; readonly address: Address }
  /** The id of a java.lang.Thread. From 24 on, so that a virtual thread can own a monitor while it is unmounted. */
  | { readonly kind: 'id'; readonly id: bigint }
  /** Another thread inflated it, and the owner has the object on its lock stack. */
  | { readonly kind: 'anonymous' };

const ANONYMOUS_OWNER = 1n;
/** DEFLATER_MARKER, which was -1 before it was 2. */
const BEING_DEFLATED = [2n, -1n];

export const monitorLayout = fact({
  name: 'monitor owners',
  source: 'assumed',
  check: 'the special owners have their exported values',
  read: (vm) => ({
    owner: vm.types.offset('ObjectMonitor', '_owner'),
    // JEP 491.
    ownerIsId: isAmong(vm, { since: 24 }),
    stackLocker: optionalField(vm, 'ObjectMonitor', '_stack_locker', { since: 25, until: 25 })?.offset,
  }),
  holds: (vm, { ownerIsId }) =>
    ownerIsId === (vm.types.field('ObjectMonitor', '_owner').type === 'int64_t') &&
    agreesWithConstants(vm, {
      'ObjectMonitor::NO_OWNER': 0,
      'ObjectMonitor::ANONYMOUS_OWNER': Number(ANONYMOUS_OWNER),
      'ObjectMonitor::DEFLATER_MARKER': Number(BEING_DEFLATED[0]),
    }),
});

export function monitorOwner(vm: Vm, monitor: Address): MonitorOwner {
  const layout = monitorLayout(vm);
  const owner = vm.memory.i64(monitor + layout.owner);
  if (owner === 0n || BEING_DEFLATED.includes(owner)) return { kind: 'none' };
  if (owner === ANONYMOUS_OWNER) {
    const basicLock = layout.stackLocker === undefined ? 0 : vm.memory.word(monitor + layout.stackLocker);
    return basicLock === 0 ? { kind: 'anonymous' } : { kind: 'address', address: basicLock };
  }
  return layout.ownerIsId ? { kind: 'id', id: owner } : { kind: 'address', address: Number(owner) };
}

/** The slots of the objects that a thread has locked without a monitor. None before 21. */
export function lockStackSlots(vm: Vm, thread: VMObject): Address[] {
  if (!optionalField(vm, 'JavaThread', '_lock_stack', { since: 21 })) return [];
  const stack = thread.struct('_lock_stack');
  const base = stack.addressOf('_base[0]');
  // The top is an offset from the thread.
  const count = bounded((thread.address + stack.number('_top') - base) / WORD, 'members of one class');
  return Array.from({ length: count }, (_, index) => base + WORD * index);
}

/** The ObjectMonitors that are in use and, where they come in blocks, the free ones too. */
export function* allMonitors(vm: Vm): Generator<Address> {
  const { types } = vm;
  const lists = vm.statics('ObjectSynchronizer');
  const next = types.offset('ObjectMonitor', ['_next_om', 'FreeNext']);
  const isList = optionalField(vm, 'ObjectSynchronizer', '_in_use_list', { since: 17 }) !== undefined;
  const first = isList ? lists.struct('_in_use_list').pointer('_head') : lists.pointer(['gBlockList', 'g_block_list']);
  // From 9 the monitors of a block are padded to whole cache lines.
  const padding = isList || isAmong(vm, { until: 8 }) ? 1 : types.constant('DEFAULT_CACHE_LINE_SIZE');
  const stride = alignUp(types.type('ObjectMonitor').size, padding);
  const blockSize = isList ? 0 : types.constant('ObjectSynchronizer::_BLOCKSIZE');
  for (let link = first, count = 0; link !== 0; link = vm.memory.word(link + next)) {
    bounded(++count, 'monitors');
    if (isList) yield link;
    // The first monitor of a block only links it to the next.
    for (let index = 1; index < blockSize; index++) yield link + stride * index;
  }
}

/** ObjectWaiter::_monitor follows two links, the thread and the virtual thread. */
const MONITOR_IN_WAITER = 4 * WORD;

/** The ObjectMonitor at which an unmounted virtual thread is queued (JEP 491), or 0. The caller checks that it is one. */
export function queuedMonitor(objects: OopReader, virtualThread: Address): Address {
  if (isAmong(objects.vm, { until: 23 })) return 0;
  const waiter = Number(objects.primitive(virtualThread, 'objectWaiter'));
  return waiter === 0 ? 0 : objects.memory.word(waiter + MONITOR_IN_WAITER);
}
