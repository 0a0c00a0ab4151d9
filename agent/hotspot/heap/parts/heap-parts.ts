import { type Address, firstEndingAfter, type Range, rangeAt } from '../../../base/address.js';
import { probe } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import type { Vm } from '../../../typedb/vm.js';
import { objectReader } from '../../oops/readers.js';
import { startsRun } from '../walk/resynchronise.js';
import { HeapScanner } from '../walk/scanner.js';
import type { WalkRange } from '../walk/walk-range.js';
import { walkRanges } from '../walk/walk-ranges.js';

// How a heap is cut for threads. The cuts follow from the heap alone, so the answers do not depend on who walks what.

/** Enough to make a message cheap beside it, and few enough for its results to stay small. */
export const PART_BYTES = 1 << 22;
/** How far into a part its first object is looked for. */
const GUESS_BYTES = 1 << 15;

/** The objects that start in a stretch of heap. It is plain data, and means the same to every thread. */
export interface HeapPart extends Range {
  /** It starts somewhere in a contiguous space, where only the walk of the part before can tell where an object does. */
  readonly isCut?: boolean;
  /** The allocations under way that the parts before it have. */
  readonly allocationsBefore?: number;
}

export function heapParts(vm: Vm, task: Task): HeapPart[] {
  // Where the list of classes is damaged, a guess could add to it.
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
