// The kernels that read the references of objects. They first list the slots, and then decode them. That way neither loop has a
// branch that depends on an object's class or on a null, which a processor could not predict.

import {
  CLASS_IDS,
  COLOUR_SHIFT,
  COLOURED,
  COLOURS,
  ELEMENTS,
  ENCODING,
  GRANULE_SHIFT,
  HAS_UNDECODED,
  HEAP_BASE,
  HOLDERS,
  LENGTH_OFFSET,
  MOST_CLASSES,
  NULL_BELOW,
  OFFSET_LIMIT,
  OFFSETS,
  OOP_SHIFT,
  PIECE,
  PLAIN,
  POSITIONS,
  REFERENCE_COUNT,
  REFERENCE_SHIFT,
  SIZES,
  SLOT_OFFSETS,
  SLOTS_BY_CLASS,
  STAYED,
  STAYED_MASK,
  TARGETS,
  UNDECODED,
} from './memory-map';

/** A coloured pointer is decoded here only if its object cannot have moved since the pointer was written. */
function uncoloured(value: u64): i64 {
  if (value < load<u64>(NULL_BELOW)) return 0;
  const colour = 16 * u32((value >> load<u64>(COLOUR_SHIFT)) & 15);
  const offset = (value >> u64(load<u32>(colour, COLOURS + 8))) ^ load<u64>(colour, COLOURS);
  const granule = u32(offset >> GRANULE_SHIFT);
  const isThere = load<u32>(colour, COLOURS + 12) | u32(load<u32>(4 * (granule & STAYED_MASK), STAYED) === granule + 1);
  return offset < load<u64>(OFFSET_LIMIT) && isThere !== 0 ? i64(offset + load<u64>(HEAP_BASE)) : UNDECODED;
}

/** The address in the slot at this position, 0 for null, or else a negative number. The last four are the memory's own values. */
export function targetAt(position: u32, encoding: i32, referenceShift: u32, base: u64, shift: u64): i64 {
  const value = referenceShift === 2 ? u64(load<u32>(position)) : load<u64>(position);
  if (encoding === PLAIN) return select<i64>(base + (value << shift), 0, value !== 0);
  if (encoding === COLOURED) return inline.always(uncoloured(value));
  return value === 0 ? 0 : UNDECODED;
}

export function hasSlotList(id: u32): bool {
  return id < u32(MOST_CLASSES) && load<u32>(8 * id, SLOTS_BY_CLASS) !== 0;
}

/** Lists `count` slots that follow each other, from the entry `next` on. Gives the entry after them. */
function listElements(next: u32, holder: u32, position: u32, count: u32): u32 {
  const shift = load<u32>(REFERENCE_SHIFT);
  const holders = i32x4.splat(holder);
  const step = i32x4.splat(4 << shift);
  let positions = i32x4.add(i32x4.splat(i32(position)), i32x4.shl(i32x4(0, 1, 2, 3), shift));
  for (let entry = next; entry < next + count; entry += 4) {
    v128.store(4 * entry, holders, HOLDERS);
    v128.store(4 * entry, positions, POSITIONS);
    positions = i32x4.add(positions, step);
  }
  return next + count;
}

/** Decodes the listed slots from REFERENCE_COUNT up to `end`, and drops the nulls. `bias` is added to their offsets. */
function decodeSlots(end: u32, bias: f64): void {
  const encoding = load<i32>(ENCODING);
  const referenceShift = load<u32>(REFERENCE_SHIFT);
  const base = load<u64>(HEAP_BASE);
  const shift = load<u64>(OOP_SHIFT);
  let count = load<u32>(REFERENCE_COUNT);
  let signs: i64 = 0;
  for (let entry = count; entry < end; entry++) {
    const holder = load<u32>(4 * entry, HOLDERS);
    const position = load<u32>(4 * entry, POSITIONS);
    const target = inline.always(targetAt(position, encoding, referenceShift, base, shift));
    store<u32>(4 * count, holder, HOLDERS);
    store<u32>(4 * count, position, POSITIONS);
    store<f64>(8 * count, f64(i32(position - load<u32>(4 * holder, OFFSETS))) + bias, SLOT_OFFSETS);
    store<f64>(8 * count, f64(target), TARGETS);
    signs |= target;
    count += u32(target !== 0);
  }
  store<u32>(REFERENCE_COUNT, count);
  if (signs < 0) store<u32>(HAS_UNDECODED, 1);
}

/**
 * Adds the references of the objects from `from` up to `end`, which lie in the window. It stops at the first whose class has no
 * list of slots, and gives that one's index.
 */
export function readReferences(from: u32, end: u32): u32 {
  let next = load<u32>(REFERENCE_COUNT);
  let index = from;
  for (; index < end; index++) {
    const id = load<u32>(4 * index, CLASS_IDS);
    if (!hasSlotList(id)) break;
    const list = load<u32>(8 * id, SLOTS_BY_CLASS);
    const count = load<i32>(8 * id, SLOTS_BY_CLASS + 4);
    const at = load<u32>(4 * index, OFFSETS);
    if (count === ELEMENTS) {
      const first = load<u32>(list);
      const room = (u32(load<f64>(8 * index, SIZES)) - first) >> load<u32>(REFERENCE_SHIFT);
      next = listElements(next, index, at + first, min(room, load<u32>(at + load<u32>(LENGTH_OFFSET))));
      continue;
    }
    // Four at a time, and at least once. The next object overwrites what was too much.
    let done: u32 = 0;
    do {
      v128.store(4 * (next + done), i32x4.splat(index), HOLDERS);
      v128.store(4 * (next + done), i32x4.add(v128.load(list + 4 * done), i32x4.splat(i32(at))), POSITIONS);
      done += 4;
    } while (done < u32(count));
    next += count;
  }
  decodeSlots(next, 0);
  return index;
}

/** Adds the `count` references that PIECE has. They are of the object `holder`, from `offset` on. */
export function readPiece(holder: u32, offset: f64, count: u32): void {
  const end = listElements(load<u32>(REFERENCE_COUNT), holder, PIECE, count);
  decodeSlots(end, offset - f64(PIECE - load<i32>(4 * holder, OFFSETS)));
}
