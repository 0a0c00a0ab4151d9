// Redacts a heap dump. Its records are copied one by one, with zeros for the values that the policy does not keep.

import { badInput, ImageError } from '../../base/errors.js';
import { totalSize } from '../../base/ranges.js';
import { reportImageProblems } from '../../base/resolver.js';
import type { Task } from '../../base/task.js';
import { Cursor } from '../../formats/hprof/cursor.js';
import { HEADER_SIZE } from '../../formats/hprof/header.js';
import { readClass, readFrame, readRoot, widthOf } from '../../formats/hprof/heap-records.js';
import { DUMP, idAt, OBJECT_TYPE, objectHeaderSize, RECORD, RECORD_HEADER_SIZE } from '../../formats/hprof/records.js';
import { redactionText } from '../../formats/hprof/redaction-record.js';
import { classesOf, type DumpClass } from '../../hprof/classes.js';
import type { Dump } from '../../hprof/dump.js';
import { dumpHeapOf } from '../../hprof/heap-source.js';
import type { ByteSink } from '../../io/gzip-sink.js';
import type { OutputOptions } from '../../io/output-file.js';
import { writeOutput } from '../../io/write-output.js';
import { HPROF_GZIP } from '../hprof/write-hprof.js';
import { Policy, type RedactOptions } from './policy.js';

const WINDOW = 1 << 20;
/** No JVM or agent gives a string this id. */
const MARK_ID = 0xfffffffe;
const NAMING: readonly number[] = [RECORD.string, RECORD.loadClass, RECORD.frame, RECORD.trace];

/** What is zeroed in the record of each instance of one class. */
interface Plan {
  /** The positions of the bytes, counted from the first field. */
  readonly zeroed: Int32Array;
  readonly length: number;
  readonly mayKeepSome: boolean;
}

function recordHeader(tag: number, length: number): Buffer {
  const header = Buffer.alloc(RECORD_HEADER_SIZE);
  header.writeUInt8(tag);
  header.writeUInt32BE(length, RECORD_HEADER_SIZE - 4);
  return header;
}

class DumpRedactor {
  private readonly window = Buffer.allocUnsafeSlow(WINDOW);
  private readonly view = new DataView(this.window.buffer);
  private readonly cursor: Cursor;
  private readonly classes: ReadonlyMap<number, DumpClass>;
  private readonly plans = new Map<number, Plan>();
  private readonly keptTypes: readonly boolean[];
  /** The file's position of the window's first byte. */
  private base = 0;

  constructor(
    private readonly dump: Dump,
    private readonly policy: Policy,
    private readonly sink: ByteSink,
  ) {
    const { byId } = classesOf(dump);
    const { classIds, primitiveClasses } = dump.classList.format;
    this.cursor = new Cursor(dump.bytes, dump.cursor.idSize);
    this.classes = new Map(Array.from(classIds, (id, index) => [id, byId[index]]));
    this.keptTypes = Array.from(primitiveClasses, (id) => byId[id] !== undefined && policy.keepsArrays(byId[id]));
  }

  /** The header, the mark, and the records that name things. Those of the hprof agent's profiles are left out. */
  writeNames(): void {
    const { cursor, sink } = this;
    const { idSize } = cursor;
    const { end } = this.dump.bytes.files[0];
    // One dump of a whole heap in one record becomes segments, which only the later version has.
    sink(cursor.moveTo(0).bytes(HEADER_SIZE).fill('2', 'JAVA PROFILE 1.0.'.length, 'JAVA PROFILE 1.0.2'.length));
    const mark = Buffer.concat([Buffer.alloc(idSize), Buffer.from(redactionText(this.policy.record))]);
    mark.writeUInt32BE(MARK_ID, idSize - 4);
    sink(Buffer.concat([recordHeader(RECORD.string, mark.length), mark]));
    const { segments } = this.dump.directory;
    const used = this.usedStrings();
    const ends = new Map(segments.map((segment) => [segment.start, segment.end]));
    for (let position = HEADER_SIZE; position + RECORD_HEADER_SIZE <= end; ) {
      const [tag, length] = [cursor.moveTo(position).u8(), cursor.skip(4).u32()];
      const next = ends.get(cursor.position) ?? cursor.position + length;
      const isWanted = NAMING.includes(tag) && next <= end && (tag !== RECORD.string || used.has(cursor.id()));
      if (isWanted) sink(cursor.moveTo(position).bytes(next - position));
      position = next;
    }
  }

  /** A JVM writes all its symbols, among them string literals and names that the program has only looked up. Few are needed. */
  private usedStrings(): Set<number> {
    const { cursor, dump } = this;
    const { classNames, framePositions } = dump.directory.names;
    const used = new Set(classNames.values());
    for (const position of dump.survey.classPositions) {
      const { statics, fields } = readClass(cursor.moveTo(position));
      for (const { name } of [...statics, ...fields]) used.add(name);
    }
    for (const frame of framePositions.keys()) {
      const { method, signature, sourceFile } = readFrame(cursor, framePositions.get(frame) as number);
      used.add(method).add(signature).add(sourceFile);
    }
    return used;
  }

  /** Writes the records from a position that fit the window, or one that does not, as a segment. Gives the next position. */
  writeSegment(start: number, end: number): number {
    const length = Math.min(WINDOW, end - start);
    this.base = start;
    this.dump.bytes.readInto(start, this.window.subarray(0, length));
    let at = 0;
    let size = this.sizeAt(0, length);
    for (; at + size <= length; size = this.sizeAt(at, length)) {
      this.redact(at, size);
      at += size;
    }
    if (at > 0) {
      this.sink(recordHeader(RECORD.segment, at));
      this.sink(this.window.subarray(0, at));
      return start + at;
    }
    // An array that the end of the file has cut still counts, so it ends our file in the same way. Any other cut record is left out.
    const isLastArray =
      this.window[0] > DUMP.instance && Number.isFinite(size) && end === this.dump.directory.segments.at(-1)?.end;
    if (start + size <= end || isLastArray) this.writeLarge(size, Math.min(size, end - start));
    return Math.min(end, start + size);
  }

  /** Infinity if too little of the record is in the window to tell. */
  private sizeAt(at: number, length: number): number {
    const { view, cursor } = this;
    const { idSize } = cursor;
    if (at >= length) return Number.POSITIVE_INFINITY;
    const tag = view.getUint8(at);
    if (tag >= DUMP.instance && tag <= DUMP.primitiveArray) {
      const header = objectHeaderSize(tag, idSize);
      if (at + header > length) return Number.POSITIVE_INFINITY;
      if (tag === DUMP.instance) return header + view.getUint32(at + header - 4);
      const width = tag === DUMP.objectArray ? idSize : widthOf(view.getUint8(at + header - 1), idSize);
      return header + width * view.getUint32(at + 5 + idSize);
    }
    try {
      cursor.moveTo(this.base + at + 1);
      if (tag === DUMP.class ? readClass(cursor) : readRoot(cursor, tag)) return cursor.position - this.base - at;
    } catch (error) {
      if (error instanceof ImageError && error.kind === 'truncated') return Number.POSITIVE_INFINITY;
      throw error;
    }
    throw new ImageError('corrupt', `the dump has a record of the unknown kind ${tag}`);
  }

  private redact(at: number, size: number): void {
    const { view, window } = this;
    const { idSize } = this.cursor;
    const tag = window[at];
    const values = at + objectHeaderSize(tag, idSize);
    if (tag === DUMP.instance) {
      const classId = idAt(view, at + 5 + idSize, idSize);
      const { zeroed, length, mayKeepSome } = this.plans.get(classId) ?? this.planFor(classId);
      if (at + size - values !== length) window.fill(0, values, at + size);
      else if (!mayKeepSome || !this.isKept(at))
        for (let index = 0; index < zeroed.length; index++) window[values + zeroed[index]] = 0;
    } else if (tag === DUMP.primitiveArray) {
      if (this.keepsElements(at)) return;
      // Most arrays are short, and for those a call of `fill` takes longer than the loop.
      if (size > 64) window.fill(0, values, at + size);
      else for (let byte = values; byte < at + size; byte++) window[byte] = 0;
    } else if (tag === DUMP.class) this.redactStatics(window.subarray(at, at + size), this.base + at);
  }

  private isKept(at: number): boolean {
    return this.policy.keptObjects.has(this.dump.classList.format.scale * idAt(this.view, at + 1, this.cursor.idSize));
  }

  private keepsElements(at: number): boolean {
    return (
      this.keptTypes[this.window[at + objectHeaderSize(DUMP.primitiveArray, this.cursor.idSize) - 1]] || this.isKept(at)
    );
  }

  private redactStatics(record: Buffer, start: number): void {
    const { cursor } = this;
    const { id, statics } = readClass(cursor.moveTo(start + 1));
    const type = this.classes.get(id);
    const kept = new Set(
      type?.fields
        .filter((field) => field.isStatic && this.policy.keeps(type, field))
        .map(({ offset }) => type.staticSlots.get(offset)?.position),
    );
    for (const { type: code, position } of statics)
      if (code !== OBJECT_TYPE && !kept.has(position))
        record.fill(0, position - start, position - start + widthOf(code, cursor.idSize));
  }

  private planFor(classId: number): Plan {
    const type = this.classes.get(classId);
    const zeroed = (type?.instanceFields ?? []).flatMap((field) => {
      const slot = type?.slots.get(field.offset);
      if (!type || !slot || slot.field.type === OBJECT_TYPE || this.policy.keeps(type, field)) return [];
      return Array.from({ length: widthOf(slot.field.type, this.cursor.idSize) }, (_, byte) => slot.position + byte);
    });
    const plan = {
      zeroed: Int32Array.from(zeroed),
      length: type?.recordBytes ?? -1,
      mayKeepSome: type !== undefined && this.policy.mayKeepSome(type),
    };
    this.plans.set(classId, plan);
    return plan;
  }

  /** The window has the start of the record, and the file `present` bytes of it. */
  private writeLarge(size: number, present: number): void {
    const { window, base, sink } = this;
    const tag = window[0];
    const isKept = tag === DUMP.objectArray || (tag === DUMP.primitiveArray && this.keepsElements(0));
    sink(recordHeader(RECORD.segment, size));
    if (tag === DUMP.class) {
      const record = this.cursor.moveTo(base).bytes(size);
      this.redactStatics(record, base);
      sink(record);
      return;
    }
    const header = objectHeaderSize(tag, this.cursor.idSize);
    sink(window.subarray(0, header));
    window.fill(0);
    for (let done = header; done < present; done += WINDOW) {
      const piece = window.subarray(0, Math.min(WINDOW, present - done));
      if (isKept) this.dump.bytes.readInto(base + done, piece);
      sink(piece);
    }
  }
}

/** Writes a redacted heap dump, and gives its size. One that is cut short gives another that is. */
export function writeRedactedDump(dump: Dump, output: OutputOptions, task: Task, options: RedactOptions): number {
  const damage = dump.problems.find(({ kind }) => kind === 'corrupt');
  if (damage)
    throw badInput(
      `a damaged dump cannot be redacted, since its names cannot be told from its values: ${damage.message}`,
    );
  if (dump.origin.count > 1)
    throw badInput('this file has several heap dumps, and only a file of one can be redacted; take another');
  reportImageProblems(dump, task);
  const policy = new Policy(dumpHeapOf(dump), options, task);
  const { segments, isFinished } = dump.directory;
  const total = totalSize(segments);
  return writeOutput(output, { gzip: HPROF_GZIP, inThread: dump.origin.file?.mayUseThreads }, (sink) => {
    const redactor = new DumpRedactor(dump, policy, sink);
    redactor.writeNames();
    let done = 0;
    for (const { start, end } of segments) {
      for (let position = start; position < end; position = redactor.writeSegment(position, end))
        task.progress('Redacting the dump', done + position - start, total);
      done += end - start;
    }
    if (isFinished) sink(recordHeader(RECORD.end, 0));
  });
}
