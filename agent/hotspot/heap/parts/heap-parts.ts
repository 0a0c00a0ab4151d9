// Cuts a heap into parts that threads can walk at the same time. The cuts depend only on the heap, so answers are the same
// for any number of threads.

import { type Address, firstEndingAfter, type Range, rangeAt } from '../../../base/address.js';
import { probe } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import type { Vm } from '../../../typedb/vm.js';
import { objectReader } from '../../oops/readers.js';
import { startsRun } from '../walk/resynchronise.js';
import { HeapScanner } from '../walk/scanner.js';
import type { WalkRange } from '../walk/walk-range.js';
import { walkRanges } from '../walk/walk-ranges.js';

/**
 * Large enough that the message about a part costs little beside its walk, and small enough that its results stay small.
 */
export const PART_BYTES = 1 << 22;
/** How far into a part its first object is looked for. */
const GUESS_BYTES = 1 << 15;

/** The objects that start in a stretch of heap. It is plain data, and means the same to every thread. */
export interface HeapPart extends Range {
  /**
   * Set if the part starts at an arbitrary address inside a space. Where its first object starts is then only a guess,
   * until the part before it has been walked.
   */
  readonly isCut?: boolean;
  /**
   * How many unfinished allocations the parts before it have. A heap can have no more of those than it has running threads.
   */
  readonly allocationsBefore?: number;
}

export function heapParts(vm: Vm, task: Task): HeapPart[] {
  // Trying a wrong address could add a false class to the list of classes, if that list is damaged. So there are no guesses
  // then.
  const mayGuess = objectReader(vm, task).classes.isWhole;
  const parts: { start: Address; end: Address; isCut?: boolean }[] = [];
  for (const { start, end, space, liveness } of walkRanges(vm, task)) {
    const last = parts.at(-1);
    if (mayGuess && end - start > 2 * PART_BYTES && !space.humongous && !liveness) {
      for (let cut = start; cut < end; cut += PART_BYTES)
        parts.push({ start: cut, end: Math.min(end, cut + PART_BYTES), isCut: cut > start });
    } else if (last && !last.isCut && end - last.start <= PART_BYTES) last.end = end;
    else parts.push({ start, end });
  }
  return parts;
}

/** Where the first object of a part that is cut seems to start, or undefined if none is near. */
export function guessStart(vm: Vm, { start }: HeapPart, task: Task): Address | undefined {
  const range = rangeAt(walkRanges(vm, task), start) as WalkRange;
  const objects = objectReader(vm, task);
  for (let address = start; address < Math.min(range.end, start + GUESS_BYTES); address += objects.layout.alignment) {
    const isStart = probe(() => startsRun(objects, address, range));
    if (isStart !== false) return isStart && address;
  }
  return undefined;
}

/** The part must start with an object. */
export function scannerOf(vm: Vm, part: HeapPart, task: Task, label: string): HeapScanner {
  const all = walkRanges(vm, task);
  const ranges: WalkRange[] = [];
  for (let index = firstEndingAfter(all, part.start); index < all.length && all[index].start < part.end; index++)
    ranges.push(all[index].start < part.start ? { ...all[index], start: part.start } : all[index]);
  const scanner = new HeapScanner(objectReader(vm, task), ranges, task, label, part.end);
  scanner.allocationsInFlight = part.allocationsBefore ?? 0;
  scanner.stoppedAt = part.start;
  return scanner;
}
