// The kernel that counts objects and bytes by class. tally.ts lays out its memory.
//
// Objects of one class often follow each other, and each addition would wait for the last. So a class has four sums, used in turn.

/** A count in 32 bits, and after 8 bytes a double for the bytes. A class's four take 64 bytes. */
const SUM_SIZE: u32 = 16;

function addToSum(sums: u32, offset: u32, size: u32, listEnd: u32): u32 {
  const count = load<u32>(sums + offset);
  store<u32>(sums + offset, count + 1);
  store<f64>(sums + offset, load<f64>(sums + offset, 8) + load<f64>(size), 8);
  if (count !== 0) return listEnd;
  store<u32>(listEnd, offset);
  return listEnd + 4;
}

/** Adds `count` objects. It lists the offset of each sum that was empty from `listEnd` on, and gives the new end of that list. */
export function addToTally(classIds: u32, sizes: u32, count: u32, sums: u32, listEnd: u32): u32 {
  let end = listEnd;
  let id = classIds;
  let size = sizes;
  for (const last = classIds + 4 * (count & ~3); id < last; id += 16, size += 32) {
    const offsets = i32x4.add(i32x4.shl(v128.load(id), 6), i32x4(0, SUM_SIZE, 2 * SUM_SIZE, 3 * SUM_SIZE));
    end = inline.always(addToSum(sums, i32x4.extract_lane(offsets, 0), size, end));
    end = inline.always(addToSum(sums, i32x4.extract_lane(offsets, 1), size + 8, end));
    end = inline.always(addToSum(sums, i32x4.extract_lane(offsets, 2), size + 16, end));
    end = inline.always(addToSum(sums, i32x4.extract_lane(offsets, 3), size + 24, end));
  }
  for (; id < classIds + 4 * count; id += 4, size += 8) end = addToSum(sums, load<u32>(id) << 6, size, end);
  return end;
}
