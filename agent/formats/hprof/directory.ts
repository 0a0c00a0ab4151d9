// Reads the top-level records of an hprof file: where its strings, frames and traces are, the names of its classes, and the
// segments that have the objects. It jumps over the contents of those.

import type { Range } from '../../base/address.js';
import { badInput, ImageError, LIMITS, probe } from '../../base/errors.js';
import { grouped } from '../../base/figures.js';
import { NumberTable } from '../../base/number-table.js';
import type { Problem, ProgressListener } from '../../base/task.js';
import { Cursor, type DumpBytes } from './cursor.js';
import { HEADER_SIZE, type Header, MAGIC, readHeader } from './header.js';
import { DUMP, type IdSize, idAt, RECORD, RECORD_HEADER_SIZE } from './records.js';

/** The contents of one record that has objects. */
export interface Segment extends Range {
  /** The file ends before the record does. */
  readonly isCut: boolean;
}

/** What the records outside the segments say. Each position is that of a record's tag. */
export class Names {
  /** These two are by id. Even the smallest program has tens of thousands of strings. */
  readonly stringPositions = new NumberTable(1 << 16);
  readonly framePositions = new NumberTable();
  /** By serial number. */
  readonly tracePositions = new NumberTable();
  readonly classIds = new Map<number, number>();
  /** For each class id, the id of its name. */
  readonly classNames = new Map<number, number>();
}

/** One dump of a heap. A file can have several. */
export interface Directory {
  readonly header: Header;
  readonly names: Names;
  readonly segments: Segment[];
  /** Whether its last record is there. */
  isFinished: boolean;
  readonly problems: Problem[];
}

/** The records of the hprof agent's profiles, which say nothing about the heap. */
const IGNORED_TAGS = [0x03, 0x06, 0x07, 0x0a, 0x0b, 0x0d, 0x0e];
const LONGEST_STRING = 0xffff;
const HEAP_TAGS: readonly number[] = Object.values(DUMP);
/** Up to JDK 8 a length could overflow. So many multiples of 2^32 are tried in order to repair it. */
const MOST_OVERFLOWS = 64;
/** After damage, reading goes on where this many records follow each other. */
const CONVINCING_CHAIN = 3;
const MOST_PROBLEMS = 1000;
const SEARCH_STEP = 1 << 16;
/** Two segments are the same if they agree in so many bytes, since those have the id of an object. */
const COMPARED_BYTES = 32;

const isSegment = (tag: number): boolean => tag === RECORD.segment || tag === RECORD.dump;

function isPlausible(tag: number, length: number, idSize: IdSize): boolean {
  if (tag === RECORD.string) return length >= idSize && length <= idSize + LONGEST_STRING;
  if (tag === RECORD.loadClass) return length === 8 + 2 * idSize;
  if (tag === RECORD.frame) return length === 8 + 4 * idSize;
  if (tag === RECORD.trace) return length >= 12 && (length - 12) % idSize === 0;
  return tag === RECORD.end ? length === 0 : isSegment(tag) || IGNORED_TAGS.includes(tag);
}

class DirectoryReader {
  readonly dumps: Directory[] = [];
  private cursor!: Cursor;
  private current!: Directory;

  constructor(
    private readonly source: DumpBytes,
    private readonly progress: ProgressListener,
  ) {}

  read(): void {
    const [main, ...parts] = this.source.files;
    for (let position = main.start; position < main.end; )
      position = this.readFrom(this.startFile(position, main), main);
    for (const part of parts) {
      this.dropMerged(part);
      this.readFrom(part.start, part);
    }
  }

  /** Reads a header. There is a second one where two files were joined. */
  private startFile(position: number, { end }: Range): number {
    const header = readHeader(new Cursor(this.source, 8).moveTo(position).bytes(Math.min(HEADER_SIZE, end - position)));
    this.cursor = new Cursor(this.source, header.idSize);
    this.startDump(header, new Names());
    return position + HEADER_SIZE;
  }

  private startDump(header: Header, names: Names): void {
    this.current = { header, names, segments: [], isFinished: false, problems: [] };
    const most = LIMITS['dumps in one file'];
    if (this.dumps.push(this.current) > most) throw badInput(`it has more than ${most} heap dumps; split it`);
  }

  /** Gives the position of the next file's header, or the end. */
  private readFrom(start: number, file: Range): number {
    const { cursor } = this;
    let position = start;
    for (let count = 0; position < file.end; count++) {
      if (count % 1024 === 0) this.progress('Reading the dump', position - file.start, file.end - file.start);
      try {
        position = this.readStrings(position, file);
        const tag = cursor.moveTo(position).u8();
        if (tag === MAGIC.charCodeAt(0) && file.start === 0 && this.isHeaderAt(position)) return position;
        const length = cursor.skip(4).u32();
        position = isPlausible(tag, length, cursor.idSize)
          ? this.readRecord(tag, length, file)
          : this.skipDamage(position, file);
      } catch (error) {
        if (!(error instanceof ImageError) || error.kind === 'bad-input') throw error;
        if (error.kind !== 'truncated') position = this.skipDamage(position, file);
        else position = Number.POSITIVE_INFINITY;
      }
    }
    if (position > file.end && this.current.isFinished) this.startDump(this.current.header, this.current.names);
    return file.end;
  }

  /** Most records are strings, so a run of them has a loop of its own. Gives the position after those that it has read. */
  private readStrings(start: number, { end }: Range): number {
    const { cursor } = this;
    const { view, idSize } = cursor;
    const { stringPositions } = this.current.names;
    let position = start;
    while (position + RECORD_HEADER_SIZE + idSize + LONGEST_STRING < end) {
      const at = cursor.moveTo(position).offsetIfRead(RECORD_HEADER_SIZE + idSize);
      if (at < 0 || view.getUint8(at) !== RECORD.string) break;
      const length = view.getUint32(at + RECORD_HEADER_SIZE - 4);
      if (length < idSize || length > idSize + LONGEST_STRING) break;
      stringPositions.set(idAt(view, at + RECORD_HEADER_SIZE, idSize), position);
      position += RECORD_HEADER_SIZE + length;
    }
    return position;
  }

  private isHeaderAt(position: number): boolean {
    return this.cursor.moveTo(position).bytes(MAGIC.length).toString('latin1') === MAGIC;
  }

  /** The cursor is after the record's header. Gives the position of the next record. */
  private readRecord(tag: number, length: number, file: Range): number {
    const { cursor } = this;
    const { names } = this.current;
    const start = cursor.position;
    const position = start - RECORD_HEADER_SIZE;
    if (isSegment(tag)) return this.addSegment(tag, start, this.endOfSegment(start, length, file), file);
    if (start + length > file.end) return start + length;
    if (tag === RECORD.string) names.stringPositions.set(cursor.id(), position);
    else if (tag === RECORD.frame) names.framePositions.set(cursor.id(), position);
    else if (tag === RECORD.trace) names.tracePositions.set(cursor.u32(), position);
    else if (tag === RECORD.end) this.current.isFinished = true;
    else if (tag === RECORD.loadClass) {
      const [serial, id, name] = [cursor.u32(), cursor.id(), cursor.skip(4).id()];
      if (names.classNames.size < LIMITS.classes) names.classNames.set(id, name);
      if (names.classIds.size < LIMITS.classes) names.classIds.set(serial, id);
    }
    return start + length;
  }

  /** It is past the end of the file if the segment is cut. */
  private endOfSegment(start: number, length: number, file: Range): number {
    const { cursor } = this;
    for (let overflows = 0; overflows <= MOST_OVERFLOWS; overflows++) {
      const end = start + length + overflows * 2 ** 32;
      if (end > file.end || (length > 0 && file.end - end < 2 ** 32 && overflows === 0)) break;
      if (this.isChainAt(end, file, 1)) return end;
    }
    // Through JDK 11, the length is filled in only when the segment is complete. A JVM that was killed leaves 0.
    const isUnfinished = length === 0 && start < file.end && HEAP_TAGS.includes(cursor.moveTo(start).u8());
    return isUnfinished ? Number.POSITIVE_INFINITY : start + length;
  }

  private addSegment(tag: number, start: number, end: number, file: Range): number {
    if (this.current.isFinished) this.startDump(this.current.header, this.current.names);
    const isCut = end > file.end;
    if (end > start) this.current.segments.push({ start, end: Math.min(end, file.end), isCut });
    if (tag === RECORD.dump && !isCut) this.current.isFinished = true;
    return end;
  }

  /** Whether so many records, or the end of the file, follow. HotSpot gives every record the time 0. */
  private isChainAt(start: number, file: Range, records: number): boolean {
    const { cursor } = this;
    const isChain = probe(() => {
      for (let position = start, count = 0; count < records && position !== file.end; count++) {
        const [tag, time, length] = [cursor.moveTo(position).u8(), cursor.u32(), cursor.u32()];
        if (time !== 0 || IGNORED_TAGS.includes(tag) || !isPlausible(tag, length, cursor.idSize)) return false;
        if (isSegment(tag) && length > 0 && !HEAP_TAGS.includes(cursor.u8())) return false;
        position += RECORD_HEADER_SIZE + length;
      }
      return true;
    });
    return isChain === true;
  }

  /** Gives the position at which records can be read again. */
  private skipDamage(position: number, file: Range): number {
    const next = this.findChain(position + 1, file);
    const message = `the dump is damaged at byte ${position - file.start}, and ${grouped(next - position)} bytes are skipped; copy it again`;
    if (this.current.problems.length < MOST_PROBLEMS) this.current.problems.push({ kind: 'corrupt', message });
    return next;
  }

  private findChain(from: number, file: Range): number {
    for (let start = from, step = SEARCH_STEP; start < file.end; start += step) {
      this.progress('Searching past damage', start - file.start, file.end - file.start);
      const read = (length: number): Buffer | undefined =>
        probe(() => this.cursor.moveTo(start).bytes(Math.min(length + 4, file.end - start)));
      // Near a gzip member that cannot be read, small steps lose less.
      const long = read(SEARCH_STEP);
      step = long ? SEARCH_STEP : SEARCH_STEP >> 8;
      const bytes = long ?? read(step);
      for (let at = 0; bytes && at + 4 < bytes.length; at++) {
        const mayStart = bytes[at] !== 0 && bytes.readUInt32BE(at + 1) === 0;
        if (mayStart && this.isChainAt(start + at, file, CONVINCING_CHAIN)) return start + at;
      }
    }
    return file.end;
  }

  /** A JVM that is killed while it appends a part to the main file leaves the start of that part in both. */
  private dropMerged(part: Range): void {
    const { segments } = this.current;
    const sample = (start: number, end: number): Buffer | undefined =>
      probe(() => this.cursor.moveTo(start).bytes(Math.min(COMPARED_BYTES, end - start)));
    const wanted = sample(part.start + RECORD_HEADER_SIZE, Number.POSITIVE_INFINITY);
    const [main] = this.source.files;
    const first = segments.findIndex(
      ({ start, end }) => start < main.end && wanted && sample(start, end)?.equals(wanted),
    );
    if (first >= 0) segments.splice(first, segments.findLastIndex(({ start }) => start < main.end) + 1 - first);
  }
}

/** The dumps in a file, in order. There is at least one, which may have no segments. */
export function readDirectories(source: DumpBytes, progress: ProgressListener): Directory[] {
  const reader = new DirectoryReader(source, progress);
  reader.read();
  return reader.dumps;
}
