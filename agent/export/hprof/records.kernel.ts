// The kernel that writes the objects of a walk's window as hprof records, which are big-endian. objects.ts runs it.

import {
  CLASS_IDS,
  ENCODING,
  FORWARDED,
  GUEST,
  HEAP_BASE,
  LENGTH_OFFSET,
  OFFSETS,
  OOP_SHIFT,
  PIECE,
  REFERENCE_SHIFT,
} from '../../hotspot/heap/walk/kernels/memory-map';
import { targetAt } from '../../hotspot/heap/walk/kernels/references.kernel';
import {
  DEFERS_ALL,
  ENOUGH_RECORDS,
  FIELD_SIZE,
  FIXUP_COUNT,
  FIXUPS,
  PLAN_ASKS,
  PLAN_BASE_SIZE,
  PLAN_BY_CLASS,
  PLAN_CLASS,
  PLAN_ELEMENT_CODE,
  PLAN_ELEMENT_SHIFT,
  PLAN_FIELD_BYTES,
  PLAN_FIELDS,
  PLAN_ID,
  PLAN_MASK,
  PLAN_PRIMITIVE_COUNT,
  PLAN_REFERENCE_COUNT,
  PLAN_TAG,
  RECORDS,
  RECORDS_END,
} from './memory-map';

const INSTANCE: u32 = 0x21;
const OBJECT_ARRAY: u32 = 0x22;
/** The serial number 1, of the empty stack trace. */
const NO_TRACE: u32 = 1 << 24;
const OUT: u32 = GUEST + RECORDS;

/** Reverses the bytes of a vector's first half, which one instruction does. WebAssembly has none for a plain integer. */
function storeBigEndian(to: u32, value: u64): void {
  const reversed = i8x16.swizzle(i64x2.splat(value), i8x16(7, 6, 5, 4, 3, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0));
  v128.store64_lane(to + OUT, reversed, 0);
}

function encoding(): i32 {
  return load<u32>(GUEST + DEFERS_ALL) === 0 ? load<i32>(ENCODING) : FORWARDED;
}

function writeReference(to: u32, position: u32, encoding: i32): void {
  const target = inline.always(
    targetAt(position, encoding, load<u32>(REFERENCE_SHIFT), load<u64>(HEAP_BASE), load<u64>(OOP_SHIFT)),
  );
  inline.always(storeBigEndian(to, target));
  if (target >= 0) return;
  const count = load<u32>(GUEST + FIXUP_COUNT);
  store<u32>(8 * count, to, GUEST + FIXUPS);
  store<u32>(8 * count, position, GUEST + FIXUPS + 4);
  store<u32>(GUEST + FIXUP_COUNT, count + 1);
}

/** Each of these writes at `to` in RECORDS, and gives the place after what it wrote. They may overwrite a few bytes there. */
function writeHead(to: u32, plan: u32, address: u64): u32 {
  store<u8>(to, load<u8>(plan, PLAN_TAG), OUT);
  inline.always(storeBigEndian(to + 1, address));
  store<u32>(to, NO_TRACE, OUT + 9);
  return to + 13;
}

function writeFields(to: u32, plan: u32, at: u32, encoding: i32): u32 {
  const bytes = load<u32>(plan, PLAN_FIELD_BYTES);
  store<u64>(to, load<u64>(plan, PLAN_ID), OUT);
  inline.always(storeBigEndian(to + 8, u64(bytes) << 32));
  const first = to + 12;
  let field = plan + PLAN_FIELDS;
  // Each primitive is written as 8 bytes, whatever its width. What is too much is overwritten by the fields after it.
  for (let left = load<u32>(plan, PLAN_PRIMITIVE_COUNT); left > 0; left--, field += FIELD_SIZE) {
    const value = load<u64>(at + load<u32>(field)) << u64(64 - 8 * load<u32>(field, 8));
    inline.always(storeBigEndian(first + load<u32>(field, 4), value));
  }
  for (let left = load<u32>(plan, PLAN_REFERENCE_COUNT); left > 0; left--, field += FIELD_SIZE)
    inline.always(writeReference(first + load<u32>(field, 4), at + load<u32>(field), encoding));
  return first + bytes;
}

function writeElements(to: u32, plan: u32, at: u32, count: u32, encoding: i32): u32 {
  if (load<u32>(plan, PLAN_TAG) === OBJECT_ARRAY) {
    for (let index: u32 = 0; index < count; index++)
      inline.always(writeReference(to + 8 * index, at + (index << load<u32>(REFERENCE_SHIFT)), encoding));
    return to + 8 * count;
  }
  const shift = load<u32>(plan, PLAN_ELEMENT_SHIFT);
  const bytes = count << shift;
  const order = v128.xor(
    i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
    i8x16.splat(i8((u32(1) << shift) - 1)),
  );
  let done: u32 = 0;
  do {
    v128.store(to + done, i8x16.swizzle(v128.load(at + done), order), OUT);
    v128.store(to + done, i8x16.swizzle(v128.load(at + done, 16), order), OUT + 16);
    done += 32;
  } while (done < bytes);
  return to + bytes;
}

/**
 * Writes the objects from `from` up to `end`, which lie in the window at `base`, and gives the index after the last one written.
 * It stops once it has enough, at an object whose class has no plan, and at one that it should ask about, unless that is `allowed`.
 */
export function writeRecords(from: u32, end: u32, base: f64, allowed: u32): u32 {
  const ownEncoding = encoding();
  const first = u64(base);
  let to = load<u32>(GUEST + RECORDS_END);
  let index = from;
  for (; index < end && to < u32(ENOUGH_RECORDS); index++) {
    const id = load<u32>(4 * index, CLASS_IDS);
    const plan = load<u32>(4 * (id & PLAN_MASK), GUEST + PLAN_BY_CLASS);
    if (plan === 0 || load<u32>(plan, PLAN_CLASS) !== id || (load<u32>(plan, PLAN_ASKS) !== 0 && index !== allowed))
      break;
    const at = load<u32>(4 * index, OFFSETS);
    const tag = load<u32>(plan, PLAN_TAG);
    to = inline.always(writeHead(to, plan, first + at));
    if (tag === INSTANCE) {
      to = inline.always(writeFields(to, plan, at, ownEncoding));
      continue;
    }
    const count = load<u32>(at + load<u32>(LENGTH_OFFSET));
    inline.always(storeBigEndian(to, u64(count) << 32));
    store<u64>(to, tag === OBJECT_ARRAY ? load<u64>(plan, PLAN_ID) : u64(load<u32>(plan, PLAN_ELEMENT_CODE)), OUT + 4);
    to += tag === OBJECT_ARRAY ? 12 : 5;
    to = inline.always(writeElements(to, plan, at + load<u32>(plan, PLAN_BASE_SIZE), count, ownEncoding));
  }
  store<u32>(GUEST + RECORDS_END, to);
  return index;
}

/** Writes the record of the instance that PIECE has. */
export function writeInstanceInPiece(plan: u32, address: f64): void {
  const to = writeHead(load<u32>(GUEST + RECORDS_END), plan, u64(address));
  store<u32>(GUEST + RECORDS_END, writeFields(to, plan, PIECE, encoding()));
}

/** Writes the `count` elements that PIECE has. */
export function writeElementsInPiece(plan: u32, count: u32): void {
  store<u32>(GUEST + RECORDS_END, writeElements(load<u32>(GUEST + RECORDS_END), plan, PIECE, count, encoding()));
}
