// Where everything is in the memory of a walk's kernels. The kernels and TypeScript both import this, so it has only what both
// languages understand. The addresses are constants, which take no registers. Pages that are never written take no memory.

/** Small enough to stay in the processor's cache between being read and being parsed. It is at the address 0. */
export const WINDOW = 1 << 18;
/** With compact headers an object can be as small as 8 bytes. */
export const MOST_OBJECTS = WINDOW >> 3;
/** A window's worth, and as much again for an object that runs past it. */
export const MOST_REFERENCES = WINDOW >> 1;
/** The kernels leave the objects of classes with higher ids to TypeScript. */
export const MOST_CLASSES = 1 << 20;
/** Follows each array. A header is read before its size is known, and vectors are read and written whole. */
export const OVERHANG = 192;

/** A piece of an object that runs past the window. A "position" is an address in the window or in this. */
export const PIECE = WINDOW + OVERHANG;
export const PIECE_SIZE = 4 * WINDOW;

// The layout of this JVM's objects, in 64-bit integers.
export const KLASS_OFFSET = PIECE + PIECE_SIZE + OVERHANG;
/** The bits of the word at KLASS_OFFSET that name the class. */
export const KLASS_MASK = KLASS_OFFSET + 8;
export const LENGTH_OFFSET = KLASS_MASK + 8;
/** The alignment of objects, less 1. */
export const PADDING = LENGTH_OFFSET + 8;
export const REFERENCE_SHIFT = PADDING + 8;
/** One of the three below. */
export const ENCODING = REFERENCE_SHIFT + 8;
/** What is added to a compressed reference after its shift, or to the offset in a coloured one. */
export const HEAP_BASE = ENCODING + 8;
export const OOP_SHIFT = HEAP_BASE + 8;
/** These three are as in PointerColours. */
export const COLOUR_SHIFT = OOP_SHIFT + 8;
export const NULL_BELOW = COLOUR_SHIFT + 8;
export const OFFSET_LIMIT = NULL_BELOW + 8;

export const PLAIN = 0;
export const COLOURED = 1;
/** Objects are being moved, so TypeScript decodes every reference. */
export const FORWARDED = 2;
/** Stands for the target of a reference that TypeScript must decode. */
export const UNDECODED = -1;

// What the kernels count, in 32-bit integers.
export const OBJECT_COUNT = OFFSET_LIMIT + 8;
export const REFERENCE_COUNT = OBJECT_COUNT + 4;
/** Not 0 if some target is UNDECODED. */
export const HAS_UNDECODED = REFERENCE_COUNT + 4;
export const PENDING_COUNT = HAS_UNDECODED + 4;
export const UNVISITED_COUNT = PENDING_COUNT + 4;
export const VISITED_COUNT = UNVISITED_COUNT + 4;
export const VISITED_BYTES = VISITED_COUNT + 4;

/** For each of the 16 colours: its `bits` in 8 bytes, then its `shift` and `isGood` in 4 each. */
export const COLOURS = KLASS_OFFSET + 256;
/** The granules whose objects have not moved. Each has its number plus 1, at the index of its low 16 bits. */
export const STAYED = COLOURS + 256;
export const STAYED_MASK = 0xffff;
export const GRANULE_SHIFT = 21;

/** A bit for each place in the window where an object can start. */
export const MARKS = STAYED + 4 * (STAYED_MASK + 1);
export const MARKS_SIZE = (MOST_OBJECTS >> 3) + OVERHANG;

/** The window is parsed in four lanes at once. Each has its own list of offsets and of class ids, and the first gets them all. */
export const LANE_SIZE = 4 * MOST_OBJECTS + OVERHANG;
export const OFFSETS = MARKS + MARKS_SIZE;
export const CLASS_IDS = OFFSETS + 4 * LANE_SIZE;
export const SIZES = CLASS_IDS + 4 * LANE_SIZE;

/** For each reference: the index of its object, its position, its offset in the object, and its target. */
export const HOLDERS = SIZES + 8 * MOST_OBJECTS + OVERHANG;
export const POSITIONS = HOLDERS + 4 * MOST_REFERENCES + OVERHANG;
export const SLOT_OFFSETS = POSITIONS + 4 * MOST_REFERENCES + OVERHANG;
export const TARGETS = SLOT_OFFSETS + 8 * MOST_REFERENCES + OVERHANG;

/** For a trace: the offsets of the objects that it has yet to visit, and of those that the kernel has left to TypeScript. */
export const PENDING = TARGETS + 8 * MOST_REFERENCES + OVERHANG;
export const UNVISITED = PENDING + 4 * MOST_OBJECTS + OVERHANG;

/** A hash table from the class bits of a header to the class's id and size. */
export const CLASS_CACHE = UNVISITED + 4 * MOST_OBJECTS + OVERHANG;
export const CACHE_BITS = 16;
export const CACHE_SIZE = 16 << CACHE_BITS;

/**
 * By class id, two 32-bit integers: the address of a list of the offsets of its references, or 0 if the kernels do not know the
 * class, and the length of that list. An array of objects has the length ELEMENTS, and lists the offset of its first element.
 */
export const SLOTS_BY_CLASS = CLASS_CACHE + CACHE_SIZE;
export const ELEMENTS = -1;
export const SLOT_LISTS = SLOTS_BY_CLASS + 8 * MOST_CLASSES;
export const SLOT_LISTS_SIZE = 1 << 22;

/** For the kernels of whoever takes the batch, such as the writer of hprof. */
export const GUEST = SLOT_LISTS + SLOT_LISTS_SIZE + OVERHANG;
export const GUEST_SIZE = 1 << 24;
