// Where the writer of records keeps its data. The addresses count from GUEST, the part of a walk's memory that is left for it.
// Its kernel and TypeScript both import this.

/** Where the next record goes in RECORDS, and how many FIXUPS there are. Both have 32 bits. */
export const RECORDS_END = 0;
export const FIXUP_COUNT = 4;
/** Not 0 if every reference is to be a fixup. */
export const DEFERS_ALL = 8;

/** The address of a class's plan, or 0, at the index of the low bits of its id. */
export const PLAN_BY_CLASS = 64;
export const PLAN_MASK = (1 << 18) - 1;
export const PLANS = PLAN_BY_CLASS + 4 * (PLAN_MASK + 1);
export const PLANS_SIZE = 1 << 22;

export const RECORDS = PLANS + PLANS_SIZE;
/** The kernel starts no record after so many bytes. They stay in the processor's cache until they are passed on. */
export const ENOUGH_RECORDS = 1 << 19;
export const LONGEST_INSTANCE = 1 << 21;
export const RECORDS_SIZE = 1 << 22;

/** For each reference that TypeScript must write: its place in RECORDS, and the position of its slot. */
export const FIXUPS = RECORDS + RECORDS_SIZE;

// A plan says how the objects of one class are written. These are the offsets of its 32-bit fields.
export const PLAN_CLASS = 0;
export const PLAN_TAG = 4;
/** The id of the class in the file, in 8 bytes of the file's order. */
export const PLAN_ID = 8;
/** Not 0 for a class whose objects TypeScript must look at first. */
export const PLAN_ASKS = 16;
// Those of an array:
export const PLAN_BASE_SIZE = 20;
export const PLAN_ELEMENT_SHIFT = 24;
export const PLAN_ELEMENT_CODE = 28;
// Those of an instance:
export const PLAN_FIELD_BYTES = 20;
export const PLAN_PRIMITIVE_COUNT = 24;
export const PLAN_REFERENCE_COUNT = 28;
/** The primitives in order, and then the references. Each has its offset in the object, its place among the fields, and its width. */
export const PLAN_FIELDS = 32;
export const FIELD_SIZE = 12;
