// Where everything is in the memory of the kernels that make edges. They and TypeScript both import this.

/** So many references are copied in at a time, which stay in the processor's cache. */
export const AT_ONCE = 1 << 12;
/** The edges are passed on before there are more than this. */
export const MOST_EDGES = 2 * AT_ONCE;

// Counts, in 32-bit integers.
export const EDGE_COUNT = 0;
export const SPECIAL_COUNT = 4;
export const LARGE_COUNT = 8;

/** For each reference: the index of its object, its offset there, and the node that it leads to, or -1. */
export const HOLDERS = 64;
export const OFFSETS = HOLDERS + 4 * AT_ONCE + 64;
export const NODES = OFFSETS + 8 * AT_ONCE + 64;
/** For each edge. */
export const TARGETS = NODES + 4 * AT_ONCE + 64;
export const LABELS = TARGETS + 4 * MOST_EDGES + 64;
/** The arrays that follow have an entry for each object or class, so their addresses are arguments. */
export const FIXED_END = LABELS + 2 * MOST_EDGES;

/** A class's rule is the offset of its referent or else NO_REFERENT, shifted left by this, with these flags below it. */
export const RULE_SHIFT = 2;
export const IS_ARRAY = 1;
export const IS_SPECIAL = 2;
export const NO_REFERENT = -1;

/** An object of this many words or more has this value in `words`, and its real size in `largeWords`. */
export const LARGE_WORDS = 0xff;
/** A field beyond this label is labelled as an element. */
export const LARGEST_LABEL = 0xffff;
