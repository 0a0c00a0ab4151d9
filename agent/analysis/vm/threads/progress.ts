// Decides whether a thread made progress between two images of one process, or is still in the very same wait.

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
export const isSameThread = (a: Omit<ThreadInfo, 'stack' | 'carries'>, b: typeof a): boolean =>
  a.facts ? a.facts.id === b.facts?.id : (a.platform?.tid ?? a.nativeId) === (b.platform?.tid ?? b.nativeId);

/** A stall ends when its safepoint is reached, or its collection has run. */
export const isSameStall = (earlier: Vm, later: Vm, kind: Stall['kind']): boolean =>
  kind === 'safepoint'
    ? safepointCounter(earlier) === safepointCounter(later)
    : heapOf(earlier).collections === heapOf(later).collections;

/**
 * For how many seconds the VM has been trying to reach a safepoint, to within a few tenths. Its counters of the time in and
 * between safepoints both stand still meanwhile, so this is the uptime less their sum. Undefined without those counters, or
 * without a clock.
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
export function allocatedBytes(vm: Vm, { fields }: JavaThread): number {
  const { start = 0, top = 0 } = flagIsOn(vm, 'UseTLAB') ? tlabReader(vm)(fields) : {};
  return fields.number('_allocated_bytes') + top - start;
}

/**
 * The addresses that a thread's frames hold. They include the node with which it queued for a lock, and each wait allocates
 * a new node.
 */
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
    // A virtual thread's allocations are counted as its carrier's, so its frames are compared instead.
    thread.isVirtual ? referencesInFrames(vm, thread, task) : thread.platform && allocatedBytes(vm, thread.platform),
  ].join();

/**
 * Whether a thread is at the same instruction in each frame, and has allocated nothing. A virtual thread must hold the same
 * addresses instead.
 */
export const hasNotMoved = (earlier: Vm, before: ThreadInfo, later: Vm, now: ThreadInfo, task: Task): boolean =>
  isSameThread(before, now) && placeOf(earlier, before, task) === placeOf(later, now, task);
