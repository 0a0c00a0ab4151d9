// The kernels that turn a batch of objects and references into nodes and edges. edge-buffer.ts runs them.

import {
  EDGE_COUNT,
  HOLDERS,
  IS_ARRAY,
  IS_SPECIAL,
  LABELS,
  LARGE_COUNT,
  LARGE_WORDS,
  LARGEST_LABEL,
  NODES,
  OFFSETS,
  RULE_SHIFT,
  SPECIAL_COUNT,
  TARGETS,
} from './memory-map';

function append(list: u32, counter: u32, index: u32): void {
  store<u32>(list + 4 * load<u32>(counter), index);
  store<u32>(counter, load<u32>(counter) + 1);
}

/** Gives each object its class's rule, and lists the special ones. */
export function applyRules(count: u32, classIds: u32, classRules: u32, rules: u32, specials: u32): void {
  store<u32>(SPECIAL_COUNT, 0);
  for (let at: u32 = 0; at < 4 * count; at += 4) {
    const rule = load<i32>(classRules + 4 * load<u32>(classIds + at));
    store<i32>(rules + at, rule);
    if (rule & IS_SPECIAL) append(specials, SPECIAL_COUNT, at >> 2);
  }
}

/** Turns sizes in bytes into words that fit a byte, four at a time, and lists the objects that are too large for that. */
export function narrowSizes(count: u32, sizes: u32, words: u32, large: u32): void {
  store<u32>(LARGE_COUNT, 0);
  for (let index: u32 = 0; index < count; index += 4) {
    const low = f32x4.demote_f64x2_zero(v128.load(sizes + 8 * index));
    const high = f32x4.demote_f64x2_zero(v128.load(sizes + 8 * index, 16));
    const most = f32x4.splat(8 * f32(LARGE_WORDS));
    const bytes = f32x4.pmin(i64x2.shuffle(low, high, 0, 2), most);
    // Beside 2^26, the last bit of a float stands for 8. So the sum has the number of words in its lowest byte.
    const sum = f32x4.add(bytes, f32x4.splat(f32(1 << 26)));
    v128.store32_lane(words + index, i8x16.swizzle(sum, i8x16(0, 4, 8, 12, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)), 0);
    for (let rest = i32x4.bitmask(f32x4.eq(bytes, most)); rest !== 0; rest &= rest - 1)
      if (index + ctz(rest) < count) append(large, LARGE_COUNT, index + ctz(rest));
  }
}

/**
 * Adds an edge for each reference from `from` on, and counts it in `degrees`. It stops at `end`, at the object `stop`, at a
 * referent and at a reference that leads to no node, and gives the index of that reference.
 */
export function addEdges(from: u32, end: u32, stop: u32, rules: u32, degrees: u32): u32 {
  const shift = load<u32>(EDGE_COUNT) - from;
  let each = from;
  for (; each < end; each++) {
    const holder = load<u32>(4 * each, HOLDERS);
    const node = load<i32>(4 * each, NODES);
    if (holder >= stop || node < 0) break;
    const rule = load<i32>(rules + 4 * holder);
    const offset = i64(load<f64>(8 * each, OFFSETS));
    if (offset === i64(rule >> RULE_SHIFT)) break;
    const isElement = (rule & IS_ARRAY) | i32(offset > 4 * LARGEST_LABEL);
    store<i32>(4 * (each + shift), node, TARGETS);
    store<u16>(2 * (each + shift), select<u32>(0, u32(offset) >> 2, isElement), LABELS);
    store<u32>(degrees + 4 * holder, load<u32>(degrees + 4 * holder) + 1);
  }
  store<u32>(EDGE_COUNT, each + shift);
  return each;
}

/** Turns each object's number of edges into the number of its first edge, counted on from `first`. */
export function accumulateDegrees(count: u32, degrees: u32, first: u32): void {
  let next = first;
  for (let at = degrees; at < degrees + 4 * count; at += 4) {
    const degree = load<u32>(at);
    store<u32>(at, next);
    next += degree;
  }
}
