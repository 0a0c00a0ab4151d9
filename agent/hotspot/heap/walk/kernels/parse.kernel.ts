// The kernels that parse a window of the heap into objects. They take an object only if its class is cached and it lies in the
// window, and give the offset after the last one that they took. scanner.ts deals with what stopped them.

import { classIdIn, entryAt, fits, sizeAt } from './class-cache.kernel';
import {
  CLASS_IDS,
  KLASS_MASK,
  KLASS_OFFSET,
  LANE_SIZE,
  LENGTH_OFFSET,
  MARKS,
  MARKS_SIZE,
  OBJECT_COUNT,
  OFFSETS,
  PADDING,
  SIZES,
} from './memory-map';

/** So much is parsed in one lane first. Where objects for TypeScript are close together, that saves guessing at lanes. */
const FIRST_STRETCH: u32 = 1 << 10;
/** How far a lane's first object is looked for. */
const GUESS_BYTES: u32 = 1 << 10;
const LEAST_LANE: u32 = 4 * GUESS_BYTES;
const HEADERS_IN_A_RUN = 3;

/** Takes the objects that start below `stop` and end by `length`, one after another. */
function parseLane(from: u32, stop: u32, length: u32): u32 {
  const klassOffset = load<u32>(KLASS_OFFSET);
  const klassMask = load<u64>(KLASS_MASK);
  const lengthOffset = load<u32>(LENGTH_OFFSET);
  const padding = load<u64>(PADDING);
  let next = 4 * load<u32>(OBJECT_COUNT);
  let at = from;
  while (at < stop) {
    const entry = inline.always(entryAt(at, klassOffset, klassMask));
    const size = sizeAt(entry, at + lengthOffset, padding);
    if (!fits(size, length - at)) break;
    store<u32>(next, at, OFFSETS);
    store<u32>(next, classIdIn(entry), CLASS_IDS);
    next += 4;
    at += u32(size);
  }
  store<u32>(OBJECT_COUNT, next >> 2);
  return at;
}

/** The end of the first run of headers after `from`, or 0. A false header soon leads to a true one, so the end is the better guess. */
function guessObject(from: u32, limit: u32): u32 {
  for (let start = from; start < from + GUESS_BYTES; start += 8) {
    let at = start;
    for (let found = 1; ; found++) {
      const entry = entryAt(at, load<u32>(KLASS_OFFSET), load<u64>(KLASS_MASK));
      const size = sizeAt(entry, at + load<u32>(LENGTH_OFFSET), load<u64>(PADDING));
      if (!fits(size, limit - at)) break;
      at += u32(size);
      if (found === HEADERS_IN_A_RUN) return at;
    }
  }
  return 0;
}

/** Moves `bytes` of a lane's lists, from `first` on, to the end of the first lane's. */
function joinLane(lane: u32, first: u32, bytes: u32): void {
  const end = 4 * load<u32>(OBJECT_COUNT);
  memory.copy(OFFSETS + end, OFFSETS + lane * LANE_SIZE + first, bytes);
  memory.copy(CLASS_IDS + end, CLASS_IDS + lane * LANE_SIZE + first, bytes);
  store<u32>(OBJECT_COUNT, (end + bytes) >> 2);
}

/**
 * Each object's place depends on the size of the last, so one lane leaves the processor waiting for loads. This parses four
 * quarters in step. Three of them start at a guess, and count only if the lane before them ends exactly there.
 */
function parseInLanes(from: u32, stop: u32, length: u32): u32 {
  const quarter = ((stop - from) >> 2) & ~7;
  const startB = guessObject(from + quarter, from + 2 * quarter);
  const startC = guessObject(from + 2 * quarter, from + 3 * quarter);
  const startD = guessObject(from + 3 * quarter, stop);
  if (startB === 0 || startC === 0 || startD === 0) return from;

  const klassOffset = load<u32>(KLASS_OFFSET);
  const klassMask = load<u64>(KLASS_MASK);
  const lengthOffset = load<u32>(LENGTH_OFFSET);
  const padding = load<u64>(PADDING);
  const first = 4 * load<u32>(OBJECT_COUNT);
  let next = first;
  let a = from;
  let b = startB;
  let c = startC;
  let d = startD;
  for (; ; next += 4) {
    // A lane's offset is stored before the lane moves on, so the loop can end anywhere, and each lane resumes at its last entry.
    store<u32>(next, a, OFFSETS);
    store<u32>(next, b, OFFSETS + LANE_SIZE);
    store<u32>(next, c, OFFSETS + 2 * LANE_SIZE);
    store<u32>(next, d, OFFSETS + 3 * LANE_SIZE);

    let entry = inline.always(entryAt(a, klassOffset, klassMask));
    let size = sizeAt(entry, a + lengthOffset, padding);
    if (!fits(size, startB - a)) break;
    store<u32>(next, classIdIn(entry), CLASS_IDS);
    a += u32(size);

    entry = inline.always(entryAt(b, klassOffset, klassMask));
    size = sizeAt(entry, b + lengthOffset, padding);
    if (!fits(size, startC - b)) break;
    store<u32>(next, classIdIn(entry), CLASS_IDS + LANE_SIZE);
    b += u32(size);

    entry = inline.always(entryAt(c, klassOffset, klassMask));
    size = sizeAt(entry, c + lengthOffset, padding);
    if (!fits(size, startD - c)) break;
    store<u32>(next, classIdIn(entry), CLASS_IDS + 2 * LANE_SIZE);
    c += u32(size);

    entry = inline.always(entryAt(d, klassOffset, klassMask));
    size = sizeAt(entry, d + lengthOffset, padding);
    if (!fits(size, stop - d)) break;
    store<u32>(next, classIdIn(entry), CLASS_IDS + 3 * LANE_SIZE);
    d += u32(size);
  }

  store<u32>(OBJECT_COUNT, next >> 2);
  let at = load<u32>(next, OFFSETS);
  for (let lane: u32 = 1; lane < 4; lane++) {
    const start = load<u32>(lane * LANE_SIZE + first, OFFSETS);
    at = parseLane(at, start, length);
    if (at !== start) break;
    joinLane(lane, first, next - first);
    at = load<u32>(lane * LANE_SIZE + next, OFFSETS);
  }
  return at;
}

/** Adds to the OBJECT_COUNT objects that the lists have. */
export function parseObjects(from: u32, stop: u32, length: u32): u32 {
  const first = load<u32>(OBJECT_COUNT);
  let at = parseLane(from, min(stop, from + FIRST_STRETCH), length);
  if (at >= from + FIRST_STRETCH) {
    if (at + 4 * LEAST_LANE < stop) at = parseInLanes(at, stop, length);
    at = parseLane(at, stop, length);
  }
  // Each of these objects ends where the next starts.
  const count = load<u32>(OBJECT_COUNT);
  store<u32>(4 * count, at, OFFSETS);
  for (let index = first; index < count; index += 2) {
    const sizes = i32x4.sub(v128.load(4 * index, OFFSETS + 4), v128.load(4 * index, OFFSETS));
    v128.store(8 * index, f64x2.convert_low_i32x4_s(sizes), SIZES);
  }
  return at;
}

/** Takes only the objects that have a bit in MARKS. The first bit stands for `firstMark`, and each for `1 << shift` bytes. */
export function parseMarked(from: i32, stop: i32, length: u32, firstMark: i32, shift: i32): i32 {
  const klassOffset = load<u32>(KLASS_OFFSET);
  const klassMask = load<u64>(KLASS_MASK);
  const lengthOffset = load<u32>(LENGTH_OFFSET);
  const padding = load<u64>(PADDING);
  let count = load<u32>(OBJECT_COUNT);
  let end = from;
  let rest: u64 = 0;
  for (let word = (from - firstMark) >> (shift + 6); rest === 0; word++) {
    const first = firstMark + (word << (shift + 6));
    if (first >= stop) break;
    for (rest = load<u64>(8 * word, MARKS); rest !== 0; rest &= rest - 1) {
      const at = first + (i32(ctz(rest)) << shift);
      if (at < end) continue;
      if (at >= stop) break;
      const entry = inline.always(entryAt(at, klassOffset, klassMask));
      const size = sizeAt(entry, at + lengthOffset, padding);
      if (!fits(size, length - at)) break;
      store<i32>(4 * count, at, OFFSETS);
      store<u32>(4 * count, classIdIn(entry), CLASS_IDS);
      store<f64>(8 * count++, f64(i32(size)), SIZES);
      end = at + i32(size);
    }
  }
  store<u32>(OBJECT_COUNT, count);
  return end;
}

/** Makes MARKS have a bit for each of the first `count` objects, where the window starts `shift` bytes after the first bit. */
export function markObjects(count: u32, shift: u32): void {
  memory.fill(MARKS, 0, MARKS_SIZE);
  let bits: u64 = 0;
  let last: u32 = 0;
  for (let index: u32 = 0; index < count; index++) {
    const bit = (load<u32>(4 * index, OFFSETS) + shift) >> 3;
    // The objects are in order, so a word is built in a register, and need not be read back.
    bits = select<u64>(bits, 0, bit >> 6 === last) | (u64(1) << u64(bit));
    last = bit >> 6;
    store<u64>(8 * last, bits, MARKS);
  }
}
