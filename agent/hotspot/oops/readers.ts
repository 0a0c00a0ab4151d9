// The readers of references, classes and objects, one of each for a VM. They are made in one file because they need each other:
// while a collection is moving objects, a reference can be resolved only with the collector's records, and finding those
// records takes reading objects.

import { Task } from '../../base/task.js';
import { partialResolver, resolver } from '../../typedb/vm.js';
import { ClassTable } from '../classes/class-table.js';
import { heapOf } from '../gc/heap.js';
import { isUnsettled } from '../gc/pause/pause.js';
import { OopReader } from './oop-reader.js';
import { ReferenceReader } from './references.js';
import { findRelocation, type Relocation, UNMOVED } from './relocation/relocation.js';

export const referenceReader = resolver(
  // The walk of the heap reports what could not be read of those records.
  (vm): ReferenceReader => new ReferenceReader(vm, () => relocationOf(vm, Task.reportedElsewhere()).forward),
);

export const classTable = partialResolver(
  (vm, task): ClassTable =>
    new ClassTable(vm, (field, isHandle) => referenceReader(vm).inVmField(field, isHandle), task),
);

export const objectReader = partialResolver((vm, task): OopReader => {
  const { pause, collecting } = heapOf(vm);
  if (isUnsettled(pause)) {
    const doing = pause?.stage === 'unknown' ? 'its phase was not found' : 'references were being rewritten';
    const message = `${collecting}, and ${doing}, so a reference may be read as leading to another object`;
    task.report({ kind: 'in-collection', message });
  }
  return new OopReader(vm, classTable(vm, task), referenceReader(vm));
});

/** Where the objects are, if the image was taken while a collection was moving them. */
export const relocationOf = partialResolver((vm, task): Relocation => {
  const { pause } = heapOf(vm);
  if (!pause || pause.stage === 'marking' || pause.stage === 'settling') return UNMOVED;
  return findRelocation(objectReader(vm, task), pause, task);
});
