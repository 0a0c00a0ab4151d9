// The heap walk of `verify`, which runs on several threads and passes on only the references that need a closer look.

import type { Address } from '../../../base/address.js';
import { AddressList } from '../../../base/address-list.js';
import { AddressSet } from '../../../base/address-set.js';
import { reportedElsewhere } from '../../../base/errors.js';
import { Task } from '../../../base/task.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import { mayBeLeftOut, type NumberedPart, type SharedStarts } from '../../../hotspot/heap/parts/object-starts.js';
import type { PartJob } from '../../../hotspot/heap/parts/part-job.js';
import type { Batch } from '../../../hotspot/heap/walk/batch.js';
import { objectReader } from '../../../hotspot/oops/readers.js';
import type { ReferenceBatch } from '../../../java/heap-walk.js';
import type { Vm } from '../../../typedb/vm.js';
import { youngTest } from '../cards/young.js';
import { RemsetCheck } from './remsets.js';

export interface CheckedReferences {
  readonly count: number;
  /**
   * `bad` has the references that lead to no object, and the other array those that the collector must know of. Each
   * reference takes REFERENCE.numbers entries.
   */
  readonly bad: Float64Array;
  readonly tracked: Float64Array;
}

/** The index of each of a reference's numbers in those arrays. */
export const REFERENCE = { object: 0, slot: 1, target: 2, classId: 3, numbers: 4 } as const;

/** Whether the collector must know of a reference from an old object. */
function trackingTest(vm: Vm): (object: Address, target: Address) => boolean {
  const isYoung = youngTest(vm);
  // CardCheck reports sets that cannot be read.
  const remsets =
    heapOf(vm).collector.name === 'G1'
      ? reportedElsewhere(() => new RemsetCheck(vm, Task.reportedElsewhere()))
      : undefined;
  return (object, target) => remsets?.isTracked(object, target) || isYoung(target);
}

/** Picks out the few references that need a closer look. */
export const CHECK_REFERENCES: PartJob<
  SharedStarts & { readonly checksCards: boolean },
  CheckedReferences,
  NumberedPart
> = {
  id: 'check-references',
  label: 'Checking references',
  prepare(vm, { gaps, checksCards, ...shared }, task) {
    const objects = objectReader(vm, task);
    const starts = new AddressSet(shared.starts);
    const isTracked = checksCards ? trackingTest(vm) : undefined;
    const bad = new AddressList();
    const tracked = new AddressList();
    const sift = (batch: Batch, { holders, offsets, targets, count }: ReferenceBatch): void => {
      const test = batch.space.generation === 'old' ? isTracked : undefined;
      for (let each = 0; each < count; each++) {
        const target = targets[each];
        const object = batch.base + batch.offsets[holders[each]];
        const isStart = starts.has(target);
        if (isStart ? !test?.(object, target) : mayBeLeftOut(objects, gaps, target)) continue;
        for (const number of [object, object + offsets[each], target, batch.classIds[holders[each]]])
          (isStart ? tracked : bad).push(number);
      }
    };
    return (walk) => {
      let count = 0;
      bad.length = 0;
      tracked.length = 0;
      for (const batch of walk) {
        walk.readReferences(batch, (references) => {
          count += references.count;
          sift(batch, references);
        });
      }
      return { count, bad: bad.toArray(), tracked: tracked.toArray() };
    };
  },
};
