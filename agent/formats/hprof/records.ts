// The tags and sizes of the hprof format, which is big-endian. HotSpot's services/heapDumper.cpp describes it.

/** The records of the file itself. Each has a tag, a time and a length. */
export const RECORD = {
  string: 0x01,
  loadClass: 0x02,
  frame: 0x04,
  trace: 0x05,
  /** A whole heap in one record, as version 1.0.1 has it. */
  dump: 0x0c,
  segment: 0x1c,
  end: 0x2c,
} as const;
export const RECORD_HEADER_SIZE = 9;
/** A record's length has 32 bits. */
export const LONGEST_RECORD = 2 ** 32 - 1;

/** The records inside a heap dump segment. They have no length, so one that is not understood hides those after it. */
export const DUMP = {
  unknownRoot: 0xff,
  jniGlobal: 0x01,
  jniLocal: 0x02,
  frameRoot: 0x03,
  nativeStackRoot: 0x04,
  classRoot: 0x05,
  threadBlockRoot: 0x06,
  monitorRoot: 0x07,
  threadRoot: 0x08,
  class: 0x20,
  instance: 0x21,
  objectArray: 0x22,
  primitiveArray: 0x23,
} as const;

/** The code of each primitive type, by its signature. */
export const TYPE_CODES: Readonly<Record<string, number>> = { Z: 4, C: 5, F: 6, D: 7, B: 8, S: 9, I: 10, J: 11 };
export const OBJECT_TYPE = 2;
export const typeCodeOf = (signature: string): number => TYPE_CODES[signature] ?? OBJECT_TYPE;
/** The bytes that a primitive takes, at the index of its type's code. Any other code has 0. */
export const TYPE_WIDTHS = Uint8Array.from(
  { length: 256 },
  (_, code) => [1, 2, 4, 8, 1, 2, 4, 8][code - TYPE_CODES.Z] ?? 0,
);

/** What a frame has in place of a line number. */
export const LINE = { unknown: -1, native: -3 } as const;
/** What a root has in place of a frame's depth. */
export const NO_FRAME = -1;

export type IdSize = 4 | 8;

/** The bytes of an object's record before its fields or elements, with the tag. */
export const objectHeaderSize = (tag: number, idSize: IdSize): number =>
  tag === DUMP.primitiveArray ? 10 + idSize : 9 + 2 * idSize;

/**
 * Reads an id. Its top 16 bits are dropped, so that it fits a number exactly. They are 0 on Linux, Windows and macOS, and the
 * same in all ids on AIX and Solaris.
 */
export const idAt = (view: DataView, at: number, idSize: IdSize): number =>
  idSize === 8 ? view.getUint16(at + 2) * 0x1_0000_0000 + view.getUint32(at + 4) : view.getUint32(at);
