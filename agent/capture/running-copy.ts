// Copies a JVM without pausing it, for --no-stop. The copy is of no single moment, so its order is chosen to keep it
// readable.

import { type Range, rangeAt } from '../base/address.js';
import { probe } from '../base/errors.js';
import { EVERYWHERE, intersect, mergeRanges, pagesOf, subtract } from '../base/ranges.js';
import { NO_PROGRESS, Task } from '../base/task.js';
import { waitUntil } from '../base/waiting.js';
import { type Heap, heapOf } from '../hotspot/gc/heap.js';
import type { Space } from '../hotspot/gc/heap-model.js';
import { classTable } from '../hotspot/oops/readers.js';
import { javaThreads } from '../hotspot/threads/java-threads.js';
import { tlabReader } from '../hotspot/threads/tlab/layout.js';
import { tlabGaps } from '../hotspot/threads/tlab/tlab-gaps.js';
import type { Vm } from '../typedb/vm.js';
import { type Attempt, type Copied, MOST_ATTEMPTS, TORN } from './attempt.js';
import { Copy } from './copy.js';
import { heapPages, usedHeap } from './heap-ranges.js';
import type { LiveJvm, View } from './live-jvm.js';
import { type Choice, planPieces } from './pieces.js';

const LONGEST_PAUSE_MS = 10_000;

/**
 * The state of the heap that a collection changes, and that allocation does not. If it differs after a copy, objects have
 * moved.
 */
interface Epoch {
  readonly collections: number;
  readonly isCollecting: boolean;
  readonly heap: Heap | undefined;
}

function epochOf(jvm: LiveJvm, { vm }: View): Epoch {
  const { collections, isInPause } = jvm;
  const heap = probe(() => heapOf(vm));
  return { collections, heap, isCollecting: isInPause || !heap || heap.collecting !== undefined };
}

/** Concurrent collectors move objects and free spaces without counting a collection. */
function hasMovedObjects(before: Epoch, after: Epoch): boolean {
  if (before.isCollecting || after.isCollecting || before.collections !== after.collections) return true;
  const isStillThere = ({ start, top, role, sequence }: Space): boolean => {
    const now = rangeAt(after.heap?.spaces ?? [], start);
    return now?.start === start && now.top >= top && now.role === role && now.sequence === sequence;
  };
  return !before.heap?.spaces.every((space) => space.top === space.start || isStillThere(space));
}

/** The pages whose objects were all there already: those in use, less the buffers that threads are filling. */
function filledHeap({ vm, mappings }: View): Range[] {
  const used = usedHeap(vm, mappings);
  const tops = heapOf(vm).spaces.flatMap(({ top, end }) => (top < end ? [{ start: top, end: top }] : []));
  const buffers = javaThreads(vm, Task.forGuess()).flatMap(
    (thread) => probe(() => tlabReader(vm)(thread.fields)) ?? [],
  );
  const open = [...tops, ...buffers.filter(({ start }) => start !== 0)];
  return subtract(used, heapPages(vm, open, mappings));
}

function threadPages({ vm }: View, pageSize: number): Range[] {
  const { size } = vm.types.type('JavaThread');
  const threads = javaThreads(vm, Task.forGuess()).map(({ address }) => ({ start: address, end: address + size }));
  return pagesOf(threads, pageSize);
}

/**
 * Copies in an order that keeps the heap parsable. First come the objects that already exist, then the VM's data with the
 * top of each space, then the threads with their allocation buffers, and last the objects that were made meanwhile.
 */
function copyInOrder({ jvm, spool, number, isFull }: Attempt): Copied | undefined {
  const { target } = jvm;
  const { memory } = target;
  const isLast = number === MOST_ATTEMPTS;
  waitUntil(() => !jvm.isInPause, LONGEST_PAUSE_MS);
  const takenAt = Date.now();
  const copy = new Copy(memory, spool);
  const take = (view: View, choice: Choice, within: readonly Range[]): void =>
    copy.take(planPieces(memory, view.mappings, choice, within))();

  const first = jvm.view();
  const before = epochOf(jvm, first);
  if (before.isCollecting && !isLast) return undefined;
  const filled = probe(() => filledHeap(first)) ?? [];
  take(first, jvm.choose(first, true), filled);
  if (jvm.collections !== before.collections && !isLast) return undefined;

  const second = jvm.view();
  const whole = jvm.choose(second, true);
  const outsideHeap = subtract([EVERYWHERE], mergeRanges([...whole.heap, ...filled]));
  const ofThreads = intersect(threadPages(second, memory.pageSize), outsideHeap);
  take(second, whole, subtract(outsideHeap, ofThreads));
  take(second, whole, ofThreads);
  const threads = target.untracedThreads();

  // The top of a space only rises between collections, so this third view covers everything below the tops that were just
  // copied.
  const third = jvm.view();

  const rest = subtract(whole.heap, filled);
  const isMoving = jvm.collections !== before.collections;
  take(third, jvm.choose(third, isFull || isMoving), rest);

  const hasMoved = hasMovedObjects(before, epochOf(jvm, jvm.view()));
  const cause = `a collection moved objects during each of ${number} attempts, so references can lead to the wrong objects`;
  const flaw = hasMoved ? { kind: TORN, message: `${cause}; take another with the JVM stopped` } : undefined;
  return { core: target.asCore(second.mappings, threads, copy.stored()), takenAt, wasRunning: true, flaw };
}

/**
 * Whether the copied lists of threads and classes can be followed. They can change between the copy of one page and the
 * next.
 */
function hasSoundLists(vm: Vm): boolean {
  const task = new Task(NO_PROGRESS);
  try {
    task.attempt('the lists', () => [heapOf(vm), tlabGaps(vm, task), classTable(vm, task)]);
    return !task.problems.some(({ kind }) => kind === 'corrupt' || kind === 'not-dumped');
  } finally {
    vm.close();
  }
}

/** Copies a JVM while it runs. Undefined if another attempt is called for. */
export function copyRunning(attempt: Attempt): Copied | undefined {
  const isLast = attempt.number === MOST_ATTEMPTS;
  const copied = isLast ? copyInOrder(attempt) : probe(() => copyInOrder(attempt));
  if (!copied || copied.flaw || probe(() => hasSoundLists(attempt.jvm.open(copied.core)))) return copied;
  const cause = `the VM's lists of threads, classes or regions changed during the last of ${attempt.number} attempts`;
  return {
    ...copied,
    flaw: { kind: TORN, message: `${cause}, so some cannot be read; take another with the JVM stopped` },
  };
}
