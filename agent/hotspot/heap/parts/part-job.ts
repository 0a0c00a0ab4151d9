// Runs one job on one part of the heap, in the main thread or in a helper.

import type { Address } from '../../../base/address.js';
import { type AddressBits, AddressSet } from '../../../base/address-set.js';
import { type Problem, type ProgressListener, Task } from '../../../base/task.js';
import type { Vm } from '../../../typedb/vm.js';
import type { OopWalk } from '../walk/batch.js';
import type { HeapGap } from '../walk/walk-range.js';
import { tracedElsewhere, walkRanges } from '../walk/walk-ranges.js';
import { guessStart, type HeapPart, scannerOf } from './heap-parts.js';

/** Like a HeapJob, but it is given the VM and the part, for work that depends on how HotSpot lays the heap out. */
export interface PartJob<Input, Result, Part extends HeapPart = HeapPart> {
  /** A helper thread finds the job by this, in the list in api/heap-thread.ts. */
  readonly id: string;
  /** For the progress line. */
  readonly label: string;
  /** As in a HeapJob. */
  readonly isLight?: boolean;
  /** Runs once in each thread. A result must depend on nothing but its part. */
  prepare(vm: Vm, input: Input, task: Task): (walk: OopWalk, task: Task, part: Part) => Result;
}

/** What a helper thread is told. */
export interface JobOrder<Input = unknown> {
  readonly id: string;
  readonly input: Input;
  readonly parts: readonly HeapPart[];
  /**
   * The addresses of all objects, if the heap must be traced to find them. The main thread traces it once, for all helpers.
   */
  readonly traced?: AddressBits;
}

export interface PartOutcome<Result> {
  /** Absent if the part's first object was not found. */
  readonly walked?: {
    readonly start: Address;
    readonly stoppedAt: Address;
    readonly result: Result;
    readonly gaps: readonly HeapGap[];
    readonly unfinishedBytes: number;
    readonly allocationsInFlight: number;
    readonly problems: readonly Problem[];
  };
}

export function partWorker<Input, Result, Part extends HeapPart>(
  vm: Vm,
  job: PartJob<Input, Result, Part>,
  input: Input,
  task: Task,
  progress: ProgressListener,
): (part: Part) => PartOutcome<Result> {
  const work = job.prepare(vm, input, task);
  return (part) => {
    const own = new Task(progress);
    const start = part.isCut ? guessStart(vm, part, own) : part.start;
    if (start === undefined) return {};
    const scanner = scannerOf(vm, { ...part, start }, own, job.label);
    const result = work(scanner, own, { ...part, start });
    const { stoppedAt, gaps, unfinishedBytes } = scanner;
    const allocationsInFlight = scanner.allocationsInFlight - (part.allocationsBefore ?? 0);
    return {
      walked: { start, stoppedAt, result, gaps, unfinishedBytes, allocationsInFlight, problems: own.everyProblem },
    };
  };
}

/** Prepares a job in a helper thread, and gives the function that does one part of it. */
export function takeOrder(
  vm: Vm,
  jobs: readonly PartJob<unknown, unknown>[],
  { id, input, parts, traced }: JobOrder,
  checkStopped: () => void,
): (index: number) => PartOutcome<unknown> {
  tracedElsewhere(vm).found ??= traced && new AddressSet(traced);
  // This is slow the first time. It is done now, so that other threads do not wait for it while this one holds a part.
  walkRanges(vm, Task.reportedElsewhere());
  const job = jobs.find((each) => each.id === id) as PartJob<unknown, unknown>;
  const work = partWorker(vm, job, input, Task.reportedElsewhere(), checkStopped);
  return (index) => work(parts[index]);
}
