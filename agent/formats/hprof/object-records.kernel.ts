// The kernel that parses the records of objects. It either lists them, or only counts them by class. object-records.ts lays out its
// memory, and says what the arrays hold.
//
// The loop is bound by its number of instructions. So it is compiled once for each size of id and each mode, and its arrays are at
// constant addresses, which take no registers.

const INSTANCE: u32 = 0x21;
const OBJECT_ARRAY: u32 = 0x22;
const PRIMITIVE_ARRAY: u32 = 0x23;

/** Why the loop has stopped: see STOP. */
const WINDOW_ENDS: i32 = 0;
const OTHER_RECORD: i32 = 1;
const DAMAGE: i32 = 2;

/** The doubles of STATE. */
const NEXT: usize = 0;
const COUNT: usize = 8;
const BAD_IDS: usize = 16;
const LIMIT: usize = 24;
const ARRAY_LIMIT: usize = 32;
const LOWEST_ALLOWED: usize = 40;
const HIGHEST_ALLOWED: usize = 48;
const LOWEST: usize = 56;
const HIGHEST: usize = 64;
const CHUNK_COUNT: usize = 72;

/** The arrays that have a fixed size. */
const PRIMITIVE_CLASSES: usize = 1 << 7;
const WINDOW: usize = PRIMITIVE_CLASSES + (1 << 10);
const MOST_RECORDS: usize = 20480;
const CLASSES: usize = WINDOW + (1 << 18);
const LENGTHS: usize = CLASSES + 4 * MOST_RECORDS;
const OFFSETS: usize = LENGTHS + 4 * MOST_RECORDS;
const ADDRESSES: usize = OFFSETS + 4 * MOST_RECORDS;
/** A hash table. An entry has a class's id as the file has it, its index, and the tag of its objects' records. */
const TABLE: usize = ADDRESSES + 8 * MOST_RECORDS;
const ENTRY_SIZE: usize = 16;
const ENTRY_INDEX: usize = TABLE + 8;
const ENTRY_TAG: usize = TABLE + 12;

/** The 64-bit integers of a TALLY. */
const OBJECTS: usize = 0;
const LENGTH_SUM: usize = 8;
const LEAST_ROOM: usize = 16;
const WITH_LEAST_ROOM: usize = 24;
const TALLY_SIZE: usize = 32;
const CHUNK_BITS: i64 = 20;

/** For JavaScript to check that it has laid the fixed arrays out in the same way. */
export function tableAddress(): usize {
  return TABLE;
}

/** An id, with its bytes as they are in the file, and without the two that `idAt` drops. */
function rawId<Id>(at: usize): u64 {
  return sizeof<Id>() === 8 ? load<u64>(at, WINDOW) >> 16 : u64(load<u32>(at, WINDOW)) << 16;
}

/** The offset of the entry that has an id, or else of the empty one where it would go. An empty entry has no tag. */
function entryOf(mask: u32, id: u64): usize {
  // The middle bits of a product depend on all the bits of its factors.
  let entry = usize(((id >> 16) * 0x6e3779b1) >> 25) & mask;
  while (load<u64>(entry, TABLE) !== id && load<u32>(entry, ENTRY_TAG) !== 0) entry = (entry + ENTRY_SIZE) & mask;
  return entry;
}

/** `mask` is the offset of the table's last entry. */
export function addClass(mask: u32, id: f64, index: i32, tag: u32): void {
  const raw = bswap<u64>(u64(id)) >> 16;
  const entry = entryOf(mask, raw);
  store<u64>(entry, raw, TABLE);
  store<i32>(entry, index, ENTRY_INDEX);
  store<u32>(entry, tag, ENTRY_TAG);
}

/** -1 if no class has this id. */
export function findClass(mask: u32, id: f64): i32 {
  const entry = entryOf(mask, bswap<u64>(u64(id)) >> 16);
  return load<u32>(entry, ENTRY_TAG) === 0 ? -1 : load<i32>(entry, ENTRY_INDEX);
}

function increase(at: usize, amount: i64): void {
  store<i64>(at, load<i64>(at) + amount);
}

/** `Mode` is `u8` to list the objects, and `u16` to count them. */
function parse<Id, Mode>(
  windowLength: u32,
  idShift: i64,
  mask: u32,
  tallies: usize,
  remainders: usize,
  alignment: u32,
): i32 {
  const idSize = u32(sizeof<Id>());
  let at = u32(load<f64>(NEXT));
  let count = u32(load<f64>(COUNT));
  let stop = WINDOW_ENDS;
  /** Where a record that runs past the window ends. */
  let farEnd: f64 = 0;
  // Most objects are in the same chunk of the address space as the last one, which spares them some checks.
  let chunk: i64 = -1;
  // The last object's tally, and its address plus the bytes of its elements.
  let lastTally: usize = 0;
  let last: i64 = i64.MAX_VALUE;
  let lastEnd: i64 = 0;
  let lowest = i64(load<f64>(LOWEST));
  let highest = i64(load<f64>(HIGHEST));
  while (at < windowLength) {
    const tag = u32(load<u8>(at, WINDOW));
    // The object's id and the serial number of a trace follow the tag.
    const body = at + 5 + idSize;
    let index: i32 = -1;
    let length: u32 = 0;
    let offset = at + 9 + 2 * idSize;
    let bytes: u64 = 0;
    let elementBytes: i64 = 0;
    if (tag === INSTANCE) {
      const entry = entryOf(mask, rawId<Id>(body));
      if (load<u32>(entry, ENTRY_TAG) === INSTANCE) index = load<i32>(entry, ENTRY_INDEX);
      length = bswap<u32>(load<u32>(body + idSize, WINDOW));
      bytes = u64(length);
    } else if (tag === PRIMITIVE_ARRAY) {
      offset = at + 10 + idSize;
      length = bswap<u32>(load<u32>(body, WINDOW));
      const type = u32(load<u8>(body + 4, WINDOW));
      // The codes from 4 to 7 are those of types of 1, 2, 4 and 8 bytes, and so are those from 8 to 11.
      bytes = u64(length) << u64(type & 3);
      elementBytes = i64(bytes);
      index = load<i32>(4 * type, PRIMITIVE_CLASSES);
    } else if (tag === OBJECT_ARRAY) {
      const entry = entryOf(mask, rawId<Id>(body + 4));
      if (load<u32>(entry, ENTRY_TAG) === OBJECT_ARRAY) index = load<i32>(entry, ENTRY_INDEX);
      length = bswap<u32>(load<u32>(body, WINDOW));
      bytes = u64(length) * u64(idSize);
    } else {
      stop = OTHER_RECORD;
      break;
    }
    let next = offset + u32(bytes);
    if (u64(offset) + bytes > u64(windowLength) || index < 0) {
      // Only a record that starts a window may run past it.
      if (offset > windowLength || (index >= 0 && at > 0)) break;
      const end = f64(i64(offset) + i64(bytes));
      if (index < 0 || length > 0x7fffffff || end > load<f64>(tag === INSTANCE ? LIMIT : ARRAY_LIMIT)) {
        stop = DAMAGE;
        break;
      }
      farEnd = end;
      next = windowLength;
    }
    const low = i64(bswap<u32>(load<u32>(at + idSize - 3, WINDOW)));
    const high = idSize === 8 ? (i64(load<u8>(at + 3, WINDOW)) << 40) | (i64(load<u8>(at + 4, WINDOW)) << 32) : 0;
    const address = (high | low) << idShift;
    at = next;
    if (address >> CHUNK_BITS !== chunk || (address & 7) !== 0 || address === 0) {
      if (
        f64(address) < load<f64>(LOWEST_ALLOWED) ||
        f64(address) >= load<f64>(HIGHEST_ALLOWED) ||
        (address & 7) !== 0
      ) {
        store<f64>(BAD_IDS, load<f64>(BAD_IDS) + 1);
        continue;
      }
      chunk = address >> CHUNK_BITS;
      if (sizeof<Mode>() === 2) {
        // Counting lists no addresses, so that array is free for the chunks.
        store<f64>(8 * u32(load<f64>(CHUNK_COUNT)), f64(chunk), ADDRESSES);
        store<f64>(CHUNK_COUNT, load<f64>(CHUNK_COUNT) + 1);
      }
    }
    if (sizeof<Mode>() === 1) {
      store<i32>(4 * count, index, CLASSES);
      store<u32>(4 * count, length, LENGTHS);
      store<u32>(4 * count, offset, OFFSETS);
      store<f64>(8 * count, f64(address), ADDRESSES);
    } else {
      if (address >= last) {
        const excess = address - lastEnd - load<i64>(lastTally, LEAST_ROOM);
        if (excess === 0) increase(lastTally + WITH_LEAST_ROOM, 1);
        else if (excess < 0) {
          store<i64>(lastTally, address - lastEnd, LEAST_ROOM);
          store<i64>(lastTally, 1, WITH_LEAST_ROOM);
        }
      } else {
        // The highest address so far is the last one of a rising run, and the lowest is the first.
        if (address < lowest) lowest = address;
        if (lastTally !== 0 && last > highest) highest = last;
      }
      last = address;
      lastEnd = address + elementBytes;
      lastTally = tallies + TALLY_SIZE * index;
      increase(lastTally + OBJECTS, 1);
      increase(lastTally + LENGTH_SUM, i64(length));
      if (tag !== INSTANCE) increase(remainders + 8 * (index * alignment + (length & (alignment - 1))), 1);
    }
    count++;
  }
  store<f64>(NEXT, farEnd > 0 ? farEnd : f64(at));
  store<f64>(COUNT, f64(count));
  store<f64>(LOWEST, f64(lowest));
  store<f64>(HIGHEST, f64(lastTally !== 0 && last > highest ? last : highest));
  return stop;
}

/** Lists the objects until the window ends, or a record is no object. It reads and updates STATE. */
export function listObjects(idSize: u32, windowLength: u32, idShift: i32, mask: u32): i32 {
  return idSize === 8
    ? parse<u64, u8>(windowLength, idShift, mask, 0, 0, 0)
    : parse<u32, u8>(windowLength, idShift, mask, 0, 0, 0);
}

/** The same, but it adds the objects to the tallies. */
export function countObjects(
  idSize: u32,
  windowLength: u32,
  idShift: i32,
  mask: u32,
  tallies: usize,
  remainders: usize,
  alignment: u32,
): i32 {
  return idSize === 8
    ? parse<u64, u16>(windowLength, idShift, mask, tallies, remainders, alignment)
    : parse<u32, u16>(windowLength, idShift, mask, tallies, remainders, alignment);
}
