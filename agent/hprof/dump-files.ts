// Turns the files of a heap dump into bytes that can be read by position, whether they are plain, compressed or in parts.

import { ImageError } from '../base/errors.js';
import { Cursor, type DumpBytes } from '../formats/hprof/cursor.js';
import { HEADER_SIZE, readHeader } from '../formats/hprof/header.js';
import { RECORD, RECORD_HEADER_SIZE } from '../formats/hprof/records.js';
import { type ByteSource, readBytes } from '../io/byte-source.js';
import { type MemberTable, membersSource } from '../io/gzip-members.js';
import { type OpenedFile, sourceOf, unpackedBytes } from '../io/image-file.js';

/** What a helper thread needs to read one of a dump's files. */
export interface DumpFile extends OpenedFile {
  /** Set for a gzip file that is read in place. */
  readonly members?: MemberTable;
}

/** The positions of each file start at a multiple of this, so a read that runs off one file never gets the bytes of the next. */
const FILE_SPACING = 2 ** 42;
export const MOST_FILES = 2 ** 11;

/** The main file comes first, and then the parts that a JVM had not yet appended to it. */
export function joinedBytes(sources: readonly ByteSource[]): DumpBytes {
  return {
    files: sources.map(({ size }, index) => ({ start: index * FILE_SPACING, end: index * FILE_SPACING + size })),
    readInto: (position, target) =>
      sources[Math.floor(position / FILE_SPACING)].readInto(position % FILE_SPACING, target),
  };
}

/** The size that the start of a dump promises: the end of its last record there. It throws if that is no dump that we read. */
export function sizeInRecords(start: ByteSource): number {
  const { idSize } = readHeader(readBytes(start, 0, Math.min(HEADER_SIZE, start.size)));
  const cursor = new Cursor(joinedBytes([start]), idSize);
  let position = HEADER_SIZE;
  while (position + RECORD_HEADER_SIZE <= start.size) {
    const [tag, length] = [cursor.moveTo(position).u8(), cursor.skip(4).u32()];
    if (tag === 0) break;
    // After an unfinished segment, or a second file's header, the records cannot be followed from here.
    if ((tag === RECORD.segment && length === 0) || tag > RECORD.end) return position + 2 ** 32;
    position += RECORD_HEADER_SIZE + length;
  }
  return position;
}

export const unpackedSource = (file: DumpFile): ByteSource =>
  file.members ? membersSource(sourceOf(file), file.members) : unpackedBytes(file, sizeInRecords);

/** The error for a question that needs more than a heap dump has. */
export class NeedsVm extends ImageError {
  constructor(what: string = "the VM's own memory") {
    super(
      'unsupported',
      `a heap dump lacks ${what}; use a core, or run "coldspot snapshot PID -o FILE" while the JVM runs`,
    );
  }
}
