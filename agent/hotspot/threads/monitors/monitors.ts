// Goes from an object to its ObjectMonitor, and from a waiting virtual thread to that object. See HotSpot's
// runtime/synchronizer.cpp.

import { type Address, contains } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import { resolver, type Vm } from '../../../typedb/vm.js';
import type { OopReader } from '../../oops/oop-reader.js';
import { referenceReader } from '../../oops/readers.js';
import type { JavaThread } from '../java-threads.js';
import { allMonitors, monitorObjectSlot, monitorOwner, queuedMonitor } from './layout.js';

export const monitorsByObject = resolver((vm): Map<Address, Address> => {
  const monitors = new Map<Address, Address>();
  for (const monitor of allMonitors(vm)) {
    const slot = monitorObjectSlot(vm, monitor);
    // The list has the newest first, and one that is being deflated may have had the same object.
    const object = slot === 0 ? 0 : referenceReader(vm).outsideHeap(slot);
    if (!monitors.has(object)) monitors.set(object, monitor);
  }
  return monitors;
});

/** Whether the monitor of an object names this thread, or the java.lang.Thread of this id, as its owner. */
export function ownsMonitor(vm: Vm, thread: JavaThread, id: bigint | undefined, object: Address): boolean {
  const monitor = monitorsByObject(vm).get(object);
  const owner = monitor === undefined ? undefined : monitorOwner(vm, monitor);
  if (owner?.kind === 'id') return owner.id === id;
  return owner?.kind === 'address' && (owner.address === thread.address || contains(thread.stack, owner.address));
}

/** The object at whose monitor an unmounted virtual thread is queued, or 0. */
export function queuedObject(objects: OopReader, virtualThread: Address): Address {
  const monitor = queuedMonitor(objects, virtualThread);
  if (monitor === 0) return 0;
  const object = objects.references.outsideHeap(monitorObjectSlot(objects.vm, monitor));
  if (monitorsByObject(objects.vm).get(object) === monitor) return object;
  throw new ImageError(
    'unsupported',
    'its ObjectWaiter leads to no monitor; coldspot does not know this build',
    monitor,
  );
}
