import type { Address } from '../../../base/address.js';
import type { AddressBits } from '../../../base/address-set.js';
import { AddressSet } from '../../../base/address-set.js';
import { type Problem, type ProgressListener, Task } from '../../../base/task.js';
import type { Vm } from '../../../typedb/vm.js';
import type { HeapGap, HeapWalk } from '../java-heap.js';
import { tracedElsewhere, walkRanges } from '../walk/walk-ranges.js';
import { guessStart, type HeapPart, scannerOf } from './heap-parts.js';

/** Work on each part of the heap, which any thread can do. Its input and result are plain data. api/helper.ts lists them all. */
export interface HeapJob<Input, Result, Part extends HeapPart = HeapPart> {
  /** For the progress line, and its name among threads. */
  readonly label: string;
  /** Runs once in each thread. A result must depend on nothing but its part. */
  prepare(vm: Vm, input: Input, task: Task): (walk: HeapWalk, task: Task, part: Part) => Result;
}

/** What a helper thread is told. */
export interface JobOrder<Input = unknown> {
  readonly label: string;
  readonly input: Input;
  readonly parts: readonly HeapPart[];
  /** The objects of a heap that must be traced, which is done once. */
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
  job: HeapJob<Input, Result, Part>,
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

/** In a helper thread. */
export function takeOrder(
  vm: Vm,
  jobs: readonly HeapJob<unknown, unknown>[],
  { label, input, parts, traced }: JobOrder,
  checkStopped: () => void,
): (index: number) => PartOutcome<unknown> {
  tracedElsewhere(vm).found ??= traced && new AddressSet(traced);
  // Before it takes a part, for which the others would have to wait.
  walkRanges(vm, new Task());
  const job = jobs.find((each) => each.label === label) as HeapJob<unknown, unknown>;
  const work = partWorker(vm, job, input, new Task(), checkStopped);
  return (index) => work(parts[index]);
}
