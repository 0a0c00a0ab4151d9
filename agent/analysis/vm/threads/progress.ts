// Whether a wait that two images of one process show is one and the same, with no progress between them.

import type { Address } from '../../../base/address.js';
import { forHint } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import { objectReader } from '../../../hotspot/oops/readers.js';
import { flagIsOn } from '../../../hotspot/runtime/flags/flags.js';
import { perfCounters } from '../../../hotspot/runtime/perf-data.js';
import { runTimeCounters, safepointCounter } from '../../../hotspot/runtime/safepoints/layout.js';
import { FrameReader } from '../../../hotspot/threads/frames/frame-reader.js';
import { visitReferences } from '../../../hotspot/threads/frames/frame-references.js';
import type { JavaThread } from '../../../hotspot/threads/java-threads.js';
import type { ThreadInfo } from '../../../hotspot/threads/thread-info.js';
import { tlabReader } from '../../../hotspot/threads/tlab/layout.js';
import { callsOf, isFrame } from '../../../java/threads.js';
import type { Vm } from '../../../typedb/vm.js';
import { uptimeOf } from '../process.js';
import type { Stall } from './stalls.js';

/** Names can be shared, and ids cannot. */
export const isSameThread = (a: ThreadInfo, b: ThreadInfo): boolean =>
  a.facts ? a.facts.id === b.facts?.id : (a.platform?.tid ?? a.nativeId) === (b.platform?.tid ?? b.nativeId);

/** A stall ends when its safepoint is reached, or its collection has run. */
export const isSameStall = (earlier: Vm, later: Vm, kind: Stall['kind']): boolean =>
  kind === 'safepoint'
    ? safepointCounter(earlier) === safepointCounter(later)
    : heapOf(earlier).collections === heapOf(later).collections;

/**
 * For how many seconds the VM has been reaching its safepoint, to within a few tenths. Its counters of the time between
 * safepoints and in them stand still meanwhile. Undefined without those, or without a clock.
 */
export function secondsOfStall(vm: Vm, task: Task): number | undefined {
  const uptime = uptimeOf(vm, task);
  const counters = forHint(() => perfCounters(vm));
  const counter = (name: string): number => Number(counters?.get(`sun.${name}`));
  const start = (counter('rt.vmInitDoneTime') - counter('rt.createVmBeginTime')) / 1000;
  const ticks = runTimeCounters(vm).reduce((sum, name) => sum + counter(name), 0);
  const counted = ticks / counter('os.hrt.frequency');
  return uptime && !uptime.isAtLeast && counters ? uptime.seconds - start - counted : undefined;
}

/** All that a thread has ever allocated. A collection moves its buffer's share into its total, and leaves the sum. */
function allocatedBytes(vm: Vm, { fields }: JavaThread): number {
  const { start = 0, top = 0 } = flagIsOn(vm, 'UseTLAB') ? tlabReader(vm)(fields) : {};
  return fields.number('_allocated_bytes') + top - start;
}

/** Among them is the node with which it queued for a lock, and each wait has a new one. */
function referencesInFrames(vm: Vm, thread: ThreadInfo, task: Task): Address[] {
  const reader = FrameReader.of(objectReader(vm, task));
  const references: Address[] = [];
  for (const { machine, kind } of thread.stack.filter(isFrame))
    if (kind !== 'inlined') visitReferences(reader, machine, (object) => references.push(object));
  return references;
}

const placeOf = (vm: Vm, thread: ThreadInfo, task: Task): string =>
  [
    ...callsOf(thread).map((entry) => isFrame(entry) && `${entry.method.address}@${entry.bci}`),
    // What a virtual thread allocates is counted with its carrier's.
    thread.isVirtual ? referencesInFrames(vm, thread, task) : thread.platform && allocatedBytes(vm, thread.platform),
  ].join();

/** It is at the same instruction of each frame, and has allocated nothing or, if it is virtual, holds the same addresses. */
export const hasNotMoved = (earlier: Vm, before: ThreadInfo, later: Vm, now: ThreadInfo, task: Task): boolean =>
  isSameThread(before, now) && placeOf(earlier, before, task) === placeOf(later, now, task);
