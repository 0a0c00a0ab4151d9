// Whether a wait that two images of one process show is one and the same, with no progress between them.

import { heapOf } from '../../../hotspot/gc/heap.js';
import { tlabReader } from '../../../hotspot/oops/tlab/layout.js';
import { safepointCounter } from '../../../hotspot/runtime/errors/layout.js';
import { flagIsOn } from '../../../hotspot/runtime/flags/layout.js';
import { isFrame } from '../../../hotspot/threads/frames/frame-reader.js';
import type { JavaThread } from '../../../hotspot/threads/java-threads.js';
import type { Vm } from '../../../typedb/vm.js';
import type { Stall } from './stalls.js';
import { callsOf, type ThreadInfo } from './thread-info.js';

/** Names can be shared, and ids cannot. */
export const isSameThread = (a: ThreadInfo, b: ThreadInfo): boolean =>
  a.facts ? a.facts.id === b.facts?.id : (a.platform?.tid ?? a.nativeId) === (b.platform?.tid ?? b.nativeId);

/** A stall ends when its safepoint is reached, or its collection has run. */
export const isSameStall = (earlier: Vm, later: Vm, kind: Stall['kind']): boolean =>
  kind === 'safepoint'
    ? safepointCounter(earlier) === safepointCounter(later)
    : heapOf(earlier).collections === heapOf(later).collections;

/** All that a thread has ever allocated. A collection moves its buffer's share into its total, and leaves the sum. */
function allocatedBytes(vm: Vm, { fields }: JavaThread): number {
  const { start = 0, top = 0 } = flagIsOn(vm, 'UseTLAB') ? tlabReader(vm)(fields) : {};
  return fields.number('_allocated_bytes') + top - start;
}

const placeOf = (vm: Vm, thread: ThreadInfo): string =>
  [
    ...callsOf(thread).map((entry) => isFrame(entry) && `${entry.method.address}@${entry.bci}`),
    // A carrier also allocates for other virtual threads.
    thread.platform && !thread.isVirtual && allocatedBytes(vm, thread.platform),
  ].join();

/** It is at the same instruction of each frame, and has allocated nothing. */
export const hasNotMoved = (earlier: Vm, before: ThreadInfo, later: Vm, now: ThreadInfo): boolean =>
  isSameThread(before, now) && placeOf(earlier, before) === placeOf(later, now);
