// The kernel that counts objects and bytes by class. tally.ts lays out its memory.
//
// Objects of one class often follow each other, and each addition would wait for the last. So a class has four sums, used in turn.

const SUM_SIZE: u32 = 16;

/** Adds `count` objects. It lists the offset of each sum that was empty, after the `listed` ones, and gives their new number. */
export function addToTally(
  classIds: u32,
  sizes: u32,
  count: u32,
  sums: u32,
  list: u32,
  listed: u32,
): u32 {
  const one = f64x2.splat(1);
  let end = listed;
  for (let index: u32 = 0; index < count; index++) {
    const offset = SUM_SIZE * (4 * load<u32>(classIds + 4 * index) + (index & 3));
    if (load<u64>(sums + offset) === 0) store<u32>(list + 4 * end++, offset);
    v128.store(sums + offset, f64x2.add(v128.load(sums + offset), v128.load64_lane(sizes + 8 * index, one, 1)));
  }
  return end;
}
