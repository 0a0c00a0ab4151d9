// Tells a dead object's dangling references from damage.

import { type Address, rangeAt } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import type { Vm } from '../../typedb/vm.js';
import { heapOf } from '../gc/heap.js';
import { REGISTERS_MISSING } from '../threads/missing-registers.js';
import { tracedObjects } from './walk/trace.js';

/**
 * Whether a failure to read what an object refers to is a sign of its death, and not of damage. ZGC and Shenandoah leave
 * dead objects in place while they free what those refer to, and an old word on a stack can still lead to one.
 */
export function isStaleRead(vm: Vm, holder: Address, error: unknown, task: Task): boolean {
  const { spaces, mustBeTraced } = heapOf(vm);
  if (!mustBeTraced || !(error instanceof ImageError) || error.address === undefined) return false;
  const isInUse = error.address < (rangeAt(spaces, error.address)?.top ?? 0);
  // Memory that is in use and cannot be read is a gap in the image, whoever refers to it.
  if (isInUse && error.kind !== 'corrupt') return false;
  const { found, guessed } = task.disregarding(REGISTERS_MISSING, (own) => tracedObjects(vm, own));
  return guessed.has(holder) || !found.has(holder);
}
