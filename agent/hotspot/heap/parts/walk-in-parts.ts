// Walks the parts of a heap on every core, and joins their results as if one thread had walked it all.

import type { Address } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import { eachResult, type SharedWork } from '../../../io/shared-work.js';
import type { Vm } from '../../../typedb/vm.js';
import { heapOf } from '../../gc/heap.js';
import { usedHeapBytes } from '../../gc/heap-model.js';
import { objectReader } from '../../oops/readers.js';
import { tracedObjects } from '../walk/trace.js';
import type { HeapGap } from '../walk/walk-range.js';
import { type HeapPart, heapParts } from './heap-parts.js';
import { type JobOrder, type PartJob, type PartOutcome, partWorker } from './part-job.js';

/** A light job takes about this share of the time of the others. */
const LIGHT_SHARE = 1 / 10;

/** Starts the helper threads that this heap is worth. Undefined if this thread should work alone. */
function startHelpers(vm: Vm, isLight: boolean | undefined): SharedWork | undefined {
  const { file } = vm.image;
  const { spaces, pause } = heapOf(vm);
  // In a pause, each thread would have to work out anew where every object has gone.
  return pause ? undefined : file?.startHelpers(usedHeapBytes(spaces) * (isLight ? LIGHT_SHARE : 1));
}

export interface WalkedPart<Result, Part = HeapPart> {
  /** With its true start. */
  readonly part: Part;
  readonly result: Result;
  readonly stoppedAt: Address;
  readonly gaps: readonly HeapGap[];
  /** Memory that was taken for allocations which have no header yet. Damage can look the same, so answers state it. */
  readonly unfinishedBytes: number;
}

/**
 * Does a job on each part of the heap, on every core, and gives the results and problems in address order. A second walk
 * can use the `known` parts of the first.
 */
export function* walkInParts<Input, Result, Part extends HeapPart>(
  vm: Vm,
  job: PartJob<Input, Result, Part>,
  input: Input,
  task: Task,
  known?: readonly Part[],
): Generator<WalkedPart<Result, Part>> {
  const helpers = startHelpers(vm, job.isLight);
  const parts = known ?? (heapParts(vm, task) as Part[]);
  let index = 0;
  const progress = (): void => task.progress(job.label, index, parts.length);
  const work = partWorker(vm, job, input, task, progress);
  const workOn = (each: number): PartOutcome<Result> => work(parts[each]);
  // If the list of classes is damaged, the missing classes get their ids in the order in which a thread meets them. Threads
  // would then disagree, so there are no helpers.
  const isShared = helpers !== undefined && objectReader(vm, task).classes.isWhole;
  const traced = isShared && heapOf(vm).mustBeTraced ? tracedObjects(vm, task).found.data : undefined;
  const order: JobOrder = { id: job.id, input, parts, traced };
  let stoppedAt = 0;
  let allocations = 0;
  for (const outcome of eachResult(isShared ? helpers : undefined, order, parts.length, workOn, progress)) {
    progress();
    const planned = parts[index++];
    const part = {
      ...planned,
      start: planned.isCut ? stoppedAt : planned.start,
      isCut: false,
      allocationsBefore: allocations,
    };
    let { walked } = outcome;
    // A part is walked again if its start was guessed wrongly, or if it met an unfinished allocation without knowing how
    // many the earlier parts had.
    const isMiscounted = !known && allocations > 0 && walked?.allocationsInFlight !== 0;
    if (walked?.start !== part.start || isMiscounted) walked = work(part).walked as NonNullable<typeof walked>;
    for (const problem of walked.problems) task.report(problem);
    stoppedAt = walked.stoppedAt;
    allocations += walked.allocationsInFlight;
    yield { ...walked, part };
  }
}
