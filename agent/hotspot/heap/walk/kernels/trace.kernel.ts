// The kernel that follows references within one window. MARKS has a bit for each object there that has been found.

import { classIdIn, entryAt, fits, sizeAt } from './class-cache.kernel';
import {
  CLASS_IDS,
  KLASS_MASK,
  KLASS_OFFSET,
  LENGTH_OFFSET,
  MARKS,
  OFFSETS,
  PADDING,
  PENDING,
  PENDING_COUNT,
  POSITIONS,
  REFERENCE_COUNT,
  SIZES,
  TARGETS,
  UNVISITED,
  UNVISITED_COUNT,
  VISITED_BYTES,
  VISITED_COUNT,
  WINDOW,
} from './memory-map';
import { hasSlotList, readReferences } from './references.kernel';

/** Moves pending objects to the batch's lists, or to UNVISITED if they are not ordinary. Gives how many the batch has. */
function takePending(length: u32): u32 {
  const klassOffset = load<u32>(KLASS_OFFSET);
  const klassMask = load<u64>(KLASS_MASK);
  const lengthOffset = load<u32>(LENGTH_OFFSET);
  const padding = load<u64>(PADDING);
  let pending = load<u32>(PENDING_COUNT);
  let count: u32 = 0;
  // In a damaged heap objects can overlap, and so have more references than a window can.
  let room: u32 = WINDOW;
  for (; pending > 0; pending--) {
    const at = load<u32>(4 * pending, PENDING - 4);
    const entry = inline.always(entryAt(at, klassOffset, klassMask));
    const size = sizeAt(entry, at + lengthOffset, padding);
    const id = classIdIn(entry);
    if (at < length && fits(size, length - at) && hasSlotList(id)) {
      if (u32(size) > room) break;
      room -= u32(size);
      store<u32>(4 * count, at, OFFSETS);
      store<u32>(4 * count, id, CLASS_IDS);
      store<f64>(8 * count++, f64(i32(size)), SIZES);
    } else {
      store<u32>(4 * load<u32>(UNVISITED_COUNT), at, UNVISITED);
      store<u32>(UNVISITED_COUNT, load<u32>(UNVISITED_COUNT) + 1);
    }
  }
  store<u32>(PENDING_COUNT, pending);
  store<u32>(VISITED_COUNT, load<u32>(VISITED_COUNT) + count);
  store<u32>(VISITED_BYTES, load<u32>(VISITED_BYTES) + WINDOW - room);
  return count;
}

/** Of the references from `first` on, follows those to an aligned place in the `followed` bytes after `base`, and keeps the others. */
function followNearby(first: u32, base: i64, followed: u64): void {
  const end = load<u32>(REFERENCE_COUNT);
  const padding = load<u64>(PADDING);
  let pending = load<u32>(PENDING_COUNT);
  let kept = first;
  for (let index = first; index < end; index++) {
    const target = load<f64>(8 * index, TARGETS);
    const at = u64(i64(target) - base);
    if (at < followed && (at & padding) === 0) {
      const word = u32(at >> 8) << 2;
      const marks = load<u32>(word, MARKS);
      const bit = u32(1) << u32(at >> 3);
      store<u32>(word, marks | bit, MARKS);
      store<u32>(4 * pending, u32(at), PENDING);
      pending += u32((marks & bit) === 0);
    } else {
      store<u32>(4 * kept, load<u32>(4 * index, POSITIONS), POSITIONS);
      store<f64>(8 * kept++, target, TARGETS);
    }
  }
  store<u32>(PENDING_COUNT, pending);
  store<u32>(REFERENCE_COUNT, kept);
}

/**
 * Visits the PENDING objects of the window at `base`, and those that they lead to in its first `followed` bytes. It lists the
 * references that it has not followed, and returns early if that list might overflow.
 */
export function traceWindow(base: f64, length: u32, followed: u32): void {
  store<u32>(REFERENCE_COUNT, 0);
  store<u32>(UNVISITED_COUNT, 0);
  store<u32>(VISITED_COUNT, 0);
  store<u32>(VISITED_BYTES, 0);
  while (load<u32>(PENDING_COUNT) > 0 && load<u32>(REFERENCE_COUNT) <= u32(WINDOW >> 2)) {
    const first = load<u32>(REFERENCE_COUNT);
    readReferences(0, takePending(length));
    followNearby(first, i64(base), u64(followed));
  }
}
