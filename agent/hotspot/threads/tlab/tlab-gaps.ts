// Finds the unused end of each thread's allocation buffer, which has no objects and which a walk of the heap must step
// over. See HotSpot's gc/shared/threadLocalAllocBuffer.hpp.

import { type Address, hex, type Range, rangeAt } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import type { Vm } from '../../../typedb/vm.js';
import { heapOf } from '../../gc/heap.js';
import { flagIsOn } from '../../runtime/flags/flags.js';
import { type JavaThread, javaThreads } from '../java-threads.js';
import { tlabReader } from './layout.js';

export interface UnusedRange extends Range {
  /** A running thread was allocating just before it. */
  readonly isInFlight?: boolean;
  /** The start of the buffer, if its thread was in the VM, which clears a large object before it writes the header. */
  readonly clearingFrom?: Address;
}

function gapOf(vm: Vm, thread: JavaThread): UnusedRange[] {
  const { address, start, top, end } = tlabReader(vm)(thread.fields);
  if (top === 0) return [];
  const { spaces, collecting, decodeColoured } = heapOf(vm);
  const isInSpace = decodeColoured !== undefined || end <= (rangeAt(spaces, start)?.top ?? 0);
  // A running thread, or a collection, sets the bounds one after another.
  const isRunning = thread.isRunning || vm.image.wasRunning;
  if (!isRunning && !collecting && !(start <= top && top <= end && isInSpace))
    throw new ImageError('corrupt', `its bounds at ${hex(address)} are impossible`, address);
  return [{ start: top, end, isInFlight: isRunning, clearingFrom: thread.isInVm ? start : undefined }];
}

/** The unused part of each thread's allocation buffer. With the buffers turned off, early releases leave their fields unset. */
export const tlabGaps = (vm: Vm, task: Task): UnusedRange[] =>
  (flagIsOn(vm, 'UseTLAB') ? javaThreads(vm, task) : []).flatMap(
    (thread) => task.attempt("a thread's allocation buffer", () => gapOf(vm, thread)) ?? [],
  );
