// Decides which soft references have expired, as gc/shared/referencePolicy.cpp does.

import type { Address } from '../../base/address.js';
import { MIB } from '../../base/figures.js';
import { agesByCurrentHeap, sizesAtLastCollection } from '../gc/layout.js';
import type { OopReader } from '../oops/oop-reader.js';
import { numericFlag, readFlag } from '../runtime/flags/flags.js';
import { collectorOf } from '../runtime/layout.js';

/**
 * Tells whether the next collection clears a SoftReference, however much memory is free. It does
 * once the reference has gone unused for -XX:SoftRefLRUPolicyMSPerMB for each free MB of the heap.
 */
export function expiryTest(objects: OopReader): (reference: Address) => boolean {
  const { vm } = objects;
  if (collectorOf(vm).name === 'Shenandoah' && readFlag(vm, 'ShenandoahAlwaysClearSoftRefs')?.value) return () => true;
  const type = objects.classes.loaded.find(({ internalName }) => internalName === 'java/lang/ref/SoftReference');
  const field = type?.fields.find(({ name }) => name === 'clock');
  if (!type || !field || type.mirror === 0) return () => false;
  // It is the time of the last collection, and get() copies it into the reference.
  const clock = Number(objects.primitiveAt(type.mirror + field.offset, 'J'));
  const last = sizesAtLastCollection(vm);
  const size = (agesByCurrentHeap(vm) && last?.capacity) || numericFlag(vm, 'MaxHeapSize');
  const freeMegabytes = Math.floor((size - (last?.used ?? 0)) / MIB);
  const longestIdle = freeMegabytes * numericFlag(vm, 'SoftRefLRUPolicyMSPerMB');
  return (reference) => clock - Number(objects.primitive(reference, 'timestamp')) > longestIdle;
}
