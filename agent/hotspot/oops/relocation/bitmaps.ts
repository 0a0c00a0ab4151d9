// The live objects of the full collections that mark in a bitmap: G1's and Parallel's. See HotSpot's
// gc/g1/g1FullCollector.cpp and gc/parallel/psParallelCompact.cpp.

import { type Address, WORD } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import { fullForwardeeOf, isForwarded } from '../../gc/forwarding/layout.js';
import { g1Bitmaps, type MarkBitmapLayout } from '../../gc/g1/layout.js';
import { heapOf } from '../../gc/heap.js';
import { usedBytes } from '../../gc/heap-model.js';
import { markBitmap } from '../../gc/mark-bitmap.js';
import { parallelBitmaps, SUMMARY_REGION, type SummaryRegion, summaryRegionAt } from '../../gc/parallel/layout.js';
import type { OopReader } from '../oop-reader.js';
import { LiveObjects } from './live-objects.js';

const PROGRESS_EVERY = 1 << 16;

/** Visits each marked object, and returns their count. */
function forEachMarked(
  { vm }: OopReader,
  bitmap: MarkBitmapLayout,
  task: Task,
  visit: (object: Address) => void,
): number {
  const marks = markBitmap(vm.memory, bitmap);
  const { spaces } = heapOf(vm);
  let count = 0;
  spaces.forEach((space, index) => {
    const end = space.start + usedBytes(space);
    for (let object = marks.nextLive(space.start, end); object < end; object = marks.nextLive(object + WORD, end)) {
      if (++count % PROGRESS_EVERY === 0) task.progress("Reading the collector's marks", index, spaces.length);
      visit(object);
    }
  });
  return count;
}

/**
 * The live objects of G1's full collection. Once objects move, a marked address with a plain header may hold another
 * object by now, or the middle of one.
 */
export function g1LiveObjects(objects: OopReader, isMoving: boolean, task: Task): LiveObjects {
  const { vm } = objects;
  const live = new LiveObjects();
  const forwardeeOf = fullForwardeeOf(vm);
  const count = forEachMarked(objects, g1Bitmaps(vm).next, task, (object) => {
    if (!objects.plausibleClass(object)) return;
    if (isForwarded(vm, object)) live.add(object, forwardeeOf(object));
    else if (!isMoving) live.add(object, object);
  });
  live.markedCount = isMoving ? undefined : count;
  return live;
}

/**
 * Where the bytes for an address are. While a region is still occupied, Parallel fills a spare "shadow" region in its
 * place.
 */
export function inShadow(region: SummaryRegion, address: Address): Address {
  return region.shadow === undefined ? address : region.shadow + (address - region.start);
}

/**
 * Where an object can be read. Workers fill whole regions in any order, so it may be at its old address, at its new one, at
 * both, or split between them.
 */
function placeOf(objects: OopReader, origin: Address, destination: Address, size: number): Address | undefined {
  const regionAt = summaryRegionAt(objects.vm);
  const fits = (address: Address): boolean =>
    objects.plausibleClass(address) !== undefined && objects.sizeOf(address) === size;
  const from = regionAt(origin);
  const to = regionAt(destination);
  if (origin === destination) return origin;
  if (to.isCompleted && regionAt(destination + size - 1).isCompleted) return destination;
  if (!from.isCompleted && !(from.isClaimed && to.shadow !== undefined) && fits(origin)) return origin;
  const copy = inShadow(to, destination);
  return (to.isClaimed || to.shadow !== undefined) && fits(copy) ? copy : undefined;
}

/**
 * The live objects of Parallel's full collection, from JDK 23 on. An object whose old header is gone is found by the
 * references to its new address.
 */
export function parallelLiveObjects(objects: OopReader, isMoving: boolean, task: Task): LiveObjects {
  const { vm } = objects;
  const live = new LiveObjects();
  const forwardeeOf = fullForwardeeOf(vm);
  live.markedCount = forEachMarked(objects, parallelBitmaps(vm).starts, task, (object) => {
    if (!objects.plausibleClass(object)) return;
    if (!isForwarded(vm, object)) {
      if (!isMoving) live.add(object, object);
      return;
    }
    const destination = forwardeeOf(object);
    // The bytes that have overwritten a header can look like a forwarding pointer. But they will hardly also have an
    // address that fits the destination which the collector has worked out for that region.
    const pastDestination = destination - summaryRegionAt(vm)(object).destination;
    if (isMoving && !(pastDestination >= 0 && pastDestination < SUMMARY_REGION)) return;
    const place = isMoving ? placeOf(objects, object, destination, objects.sizeOf(object)) : object;
    if (place !== undefined) live.add(object, destination, place);
  });
  return live;
}

/**
 * The live objects of Parallel's full collection through JDK 22, where no object records where it goes. That follows
 * from its region's destination, and from the live words before it in the region.
 */
export function summarizedLiveObjects(objects: OopReader, isMoving: boolean, task: Task): LiveObjects {
  const { vm } = objects;
  const live = new LiveObjects();
  const { starts, ends } = parallelBitmaps(vm);
  const endMarks = markBitmap(vm.memory, ends);
  const heapEnd = heapOf(vm).spaces.at(-1)?.end ?? 0;
  const regionAt = summaryRegionAt(vm);
  let region: SummaryRegion | undefined;
  let next = 0;
  live.markedCount = forEachMarked(objects, starts, task, (object) => {
    if (region !== regionAt(object)) {
      region = regionAt(object);
      next = region.destination + region.partialBytes;
    }
    const size = endMarks.nextLive(object, heapEnd) + ends.bytesPerBit - object;
    const destination = region.isFull ? region.destination + (object - region.start) : next;
    next += size;
    const place = isMoving ? placeOf(objects, object, destination, size) : object;
    if (place !== undefined) live.add(object, destination, place);
  });
  return live;
}
