// The first pass over one part of a dump's segments. It needs only the names of the classes, so the records may be in any order.

import { WORD } from '../base/address.js';
import { AddressList } from '../base/address-list.js';
import { ImageError, probe } from '../base/errors.js';
import { grouped } from '../base/figures.js';
import type { Problem } from '../base/task.js';
import type { DumpBytes } from '../formats/hprof/cursor.js';
import type { Segment } from '../formats/hprof/directory.js';
import { readClass, readRoot } from '../formats/hprof/heap-records.js';
import { ObjectRecords, type OtherRecord, TALLY, WINDOW_SIZE } from '../formats/hprof/object-records.js';
import { DUMP, LONGEST_RECORD } from '../formats/hprof/records.js';
import type { ClassList } from './class-list.js';

/** A block is the records of one window: its range in the file, the lowest and highest address in it, and how many objects it has. */
export const BLOCK = { start: 0, end: 1, lowest: 2, highest: 3, objects: 4, size: 5 } as const;
export const ROOT = { tag: 0, object: 1, thread: 2, detail: 3, size: 4 } as const;

export interface PartSurvey {
  /** For each class that has objects: its id, and then its TALLY. */
  readonly tallies: Float64Array;
  /** Pairs of an index into the survey's `remainders`, and the count there. */
  readonly remainders: Float64Array;
  readonly blocks: Float64Array;
  readonly roots: Float64Array;
  /** Where each class's record is, after its tag. */
  readonly classPositions: Float64Array;
  /** The numbers of the chunks of the address space that have objects. */
  readonly chunks: Float64Array;
  /** The address, class and length of each array that is as long as the format allows. */
  readonly cutArrays: Float64Array;
  readonly badIds: number;
  readonly unparsedBytes: number;
  readonly problems: readonly Problem[];
}

const MOST_PROBLEMS = 100;

/** A class whose objects have no neighbour has this as its least room. */
const NO_ROOM = Number.MAX_SAFE_INTEGER;

export class PartSurveyor {
  private readonly records: ObjectRecords;
  private lister?: ObjectRecords;

  constructor(
    private readonly bytes: DumpBytes,
    private readonly classes: ClassList,
  ) {
    this.records = new ObjectRecords(bytes, classes.format, classes);
    const { tallies } = this.records;
    for (let at = TALLY.leastRoom; at < tallies.length; at += TALLY.size) tallies[at] = BigInt(NO_ROOM);
  }

  /** `onProgress` is given the bytes that are done since its last call. */
  survey(segments: readonly Segment[], onProgress: (bytes: number) => void): PartSurvey {
    const { records } = this;
    const [blocks, roots, classPositions, cutArrays] = Array.from({ length: 4 }, () => new AddressList());
    const problems: Problem[] = [];
    let badIds = 0;
    let unparsedBytes = 0;
    const chunks = new Set<number>();
    for (const { start, end, isCut } of segments) {
      const other = this.otherRecords(end, roots, classPositions);
      for (let position = start; position < end; ) {
        const isParsed = probe(() => records.parse(position, end, isCut, other));
        badIds += records.badIds;
        if (records.count > 0) {
          const { lowest, highest, chunks: found } = records.extent;
          for (const number of [position, records.next, lowest, highest, records.count]) blocks.push(number);
          for (let index = 0; index < found.length; index++) chunks.add(found[index]);
          for (const number of this.cutArrayAt(position, records.next)) cutArrays.push(number);
        }
        const stopped = records.next;
        const next = isParsed ? stopped : this.resynchronise(stopped, end, onProgress);
        onProgress(stopped - position);
        unparsedBytes += next - stopped;
        // The last record of a file that is cut is no damage.
        if (!isParsed && !(isCut && next === end) && problems.length < MOST_PROBLEMS) {
          const message = `the dump is damaged at ${this.placeOf(stopped)}, and ${grouped(next - stopped)} bytes of objects are skipped; copy it again`;
          problems.push({ kind: 'corrupt', message });
        }
        position = next;
      }
    }
    return {
      ...this.takeCounts(),
      blocks: blocks.toArray(),
      roots: roots.toArray(),
      classPositions: classPositions.toArray(),
      chunks: Float64Array.from(chunks),
      cutArrays: cutArrays.toArray(),
      badIds,
      unparsedBytes,
      problems,
    };
  }

  private placeOf(position: number): string {
    const { files } = this.bytes;
    const index = files.findLastIndex(({ start }) => start <= position);
    return `byte ${position - files[index].start}${index > 0 ? ' of one of its parts' : ''}`;
  }

  private otherRecords(end: number, roots: AddressList, classPositions: AddressList): OtherRecord {
    const { scale } = this.classes.format;
    return (cursor, tag) => {
      const { position } = cursor;
      if (tag === DUMP.class) {
        if (this.records.classIndexOf(readClass(cursor).id) < 0) throw new ImageError('corrupt', 'a class has no name');
        if (cursor.position <= end) classPositions.push(position);
        return;
      }
      const root = readRoot(cursor, tag);
      if (!root) throw new ImageError('corrupt', `a record has the unknown tag ${tag}`);
      if (cursor.position <= end)
        for (const number of [tag, scale * root.id, root.thread, root.detail]) roots.push(number);
    };
  }

  /** Gives the position of the next record that can be trusted, or `end`. */
  private resynchronise(damaged: number, end: number, onProgress: (bytes: number) => void): number {
    for (let from = damaged + 1; from < end; ) {
      const found = probe(() => this.records.findInstance(from, end));
      const position = found?.position ?? Math.min(end, from + WINDOW_SIZE);
      onProgress(position - from);
      if (found?.isFound) return position;
      from = position;
    }
    return end;
  }

  /** HotSpot cuts an array whose record would be longer than 32 bits can say. Such a record is a block of its own. */
  private cutArrayAt(start: number, end: number): number[] {
    if (end - start + WORD <= LONGEST_RECORD) return [];
    const { format } = this.classes;
    this.lister ??= new ObjectRecords(this.bytes, format);
    const { addresses, classes, lengths, offsets } = this.lister;
    this.lister.parse(start, end, true);
    const width = (end - start - offsets[0]) / lengths[0];
    return end - start + width > LONGEST_RECORD ? [addresses[0], classes[0], lengths[0]] : [];
  }

  /** Gives the counts that are not 0, and clears them for the next part. */
  private takeCounts(): Pick<PartSurvey, 'tallies' | 'remainders'> {
    const { tallies, remainders } = this.records;
    const found = { tallies: [] as number[], remainders: [] as number[] };
    for (let at = 0; at < tallies.length; at += TALLY.size) {
      if (tallies[at] === 0n) continue;
      found.tallies.push(at / TALLY.size, ...Array.from(tallies.subarray(at, at + TALLY.size), Number));
      tallies.fill(0n, at, at + TALLY.size);
      tallies[at + TALLY.leastRoom] = BigInt(NO_ROOM);
    }
    for (let at = 0; at < remainders.length; at++)
      if (remainders[at] !== 0n) found.remainders.push(at, Number(remainders[at]));
    remainders.fill(0n);
    return { tallies: Float64Array.from(found.tallies), remainders: Float64Array.from(found.remainders) };
  }
}
