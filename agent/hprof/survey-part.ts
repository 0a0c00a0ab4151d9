// The first pass over one part of a dump's segments. It needs only the names of the classes, so the records may be in any order.

import { AddressList } from '../base/address-list.js';
import { CHUNK_BYTES } from '../base/address-set.js';
import { ImageError, probe } from '../base/errors.js';
import { grouped } from '../base/figures.js';
import type { Problem } from '../base/task.js';
import type { DumpBytes } from '../formats/hprof/cursor.js';
import type { Segment } from '../formats/hprof/directory.js';
import { readClass, readRoot } from '../formats/hprof/heap-records.js';
import { ObjectRecords, type OtherRecord, WINDOW_SIZE } from '../formats/hprof/object-records.js';
import { DUMP, LONGEST_RECORD, TYPE_CODES, TYPE_WIDTHS } from '../formats/hprof/records.js';
import type { ClassList } from './class-list.js';

/**
 * What is counted for each class. An object's room is the distance from its address to that of the next record, less the bytes
 * of a primitive array's elements. The least room is an upper bound on the size of an instance, or of an array's header.
 */
export const TALLY = { objects: 0, lengths: 1, leastRoom: 2, withLeastRoom: 3, size: 4 } as const;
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

export class PartSurveyor {
  private readonly records: ObjectRecords;
  private readonly tallies: Float64Array;
  private readonly remainders: Float64Array;
  /** By class: the bytes of a primitive array's element, and otherwise 0. */
  private readonly widths: Uint8Array;
  private chunks = new Set<number>();

  constructor(
    bytes: DumpBytes,
    private readonly classes: ClassList,
  ) {
    const { format, names, arrayCount, alignment } = classes;
    this.records = new ObjectRecords(bytes, format);
    this.tallies = new Float64Array(TALLY.size * names.length);
    this.remainders = new Float64Array(arrayCount * alignment);
    this.widths = new Uint8Array(names.length);
    for (const code of Object.values(TYPE_CODES)) this.widths[format.primitiveClasses[code]] = TYPE_WIDTHS[code];
  }

  /** `onProgress` is given the bytes that are done since its last call. */
  survey(segments: readonly Segment[], onProgress: (bytes: number) => void): PartSurvey {
    const { records } = this;
    const [blocks, roots, classPositions, cutArrays] = Array.from({ length: 4 }, () => new AddressList());
    const problems: Problem[] = [];
    let badIds = 0;
    let unparsedBytes = 0;
    this.reset();
    for (const { start, end, isCut } of segments) {
      const other = this.otherRecords(end, roots, classPositions);
      for (let position = start; position < end; ) {
        const isParsed = probe(() => records.parse(position, end, isCut, other));
        badIds += records.badIds;
        if (records.count > 0) for (const number of this.addWindow()) blocks.push(number);
        if (this.startsWithCutArray())
          for (const number of [records.addresses[0], records.classes[0], records.lengths[0]]) cutArrays.push(number);
        const stopped = records.next;
        const next = isParsed ? stopped : this.resynchronise(stopped, end, onProgress);
        onProgress(stopped - position);
        unparsedBytes += next - stopped;
        // The last record of a file that is cut is no damage.
        if (!isParsed && !(isCut && next === end) && problems.length < MOST_PROBLEMS) {
          const message = `the dump is damaged at byte ${stopped}, and ${grouped(next - stopped)} bytes of objects are skipped; copy it again`;
          problems.push({ kind: 'corrupt', message });
        }
        position = next;
      }
    }
    return {
      ...this.sparseCounts(),
      blocks: blocks.toArray(),
      roots: roots.toArray(),
      classPositions: classPositions.toArray(),
      chunks: Float64Array.from(this.chunks),
      cutArrays: cutArrays.toArray(),
      badIds,
      unparsedBytes,
      problems,
    };
  }

  private reset(): void {
    this.tallies.fill(0);
    for (let at = TALLY.leastRoom; at < this.tallies.length; at += TALLY.size)
      this.tallies[at] = Number.POSITIVE_INFINITY;
    this.remainders.fill(0);
    this.chunks = new Set();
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

  /** HotSpot cuts an array whose record would be longer than 32 bits can say. Such a record has a window to itself. */
  private startsWithCutArray(): boolean {
    const { count, classes, lengths, offsets, format } = this.records;
    if (count !== 1 || classes[0] >= this.classes.arrayCount) return false;
    const width = this.widths[classes[0]] || format.idSize;
    return offsets[0] + (lengths[0] + 1) * width > LONGEST_RECORD;
  }

  /** The hot loop, in which 4 is TALLY.size and 0 to 3 are its other members. Gives the window's BLOCK. */
  private addWindow(): number[] {
    const { tallies, remainders, widths, chunks } = this;
    const { count, classes, addresses, lengths, start, next } = this.records;
    const { arrayCount, alignment } = this.classes;
    let lowest = addresses[0];
    let highest = lowest;
    let chunkStart = 0;
    let chunkEnd = 0;
    for (let index = 0; index < count; index++) {
      const id = classes[index];
      const length = lengths[index];
      const address = addresses[index];
      tallies[4 * id]++;
      tallies[4 * id + 1] += length;
      if (id < arrayCount) remainders[id * alignment + (length & (alignment - 1))]++;
      if (address < chunkStart || address >= chunkEnd) {
        const chunk = Math.floor(address / CHUNK_BYTES);
        chunks.add(chunk);
        chunkStart = chunk * CHUNK_BYTES;
        chunkEnd = chunkStart + CHUNK_BYTES;
      }
      if (address > highest) highest = address;
      else if (address < lowest) lowest = address;
      if (index + 1 === count || addresses[index + 1] < address) continue;
      const room = addresses[index + 1] - address - widths[id] * length;
      if (room === tallies[4 * id + 2]) tallies[4 * id + 3]++;
      else if (room < tallies[4 * id + 2]) {
        tallies[4 * id + 2] = room;
        tallies[4 * id + 3] = 1;
      }
    }
    return [start, next, lowest, highest, count];
  }

  private sparseCounts(): Pick<PartSurvey, 'tallies' | 'remainders'> {
    const { tallies, remainders } = this;
    const found = { tallies: [] as number[], remainders: [] as number[] };
    for (let at = 0; at < tallies.length; at += TALLY.size)
      if (tallies[at] > 0) found.tallies.push(at / TALLY.size, ...tallies.subarray(at, at + TALLY.size));
    for (let at = 0; at < remainders.length; at++) if (remainders[at] > 0) found.remainders.push(at, remainders[at]);
    return { tallies: Float64Array.from(found.tallies), remainders: Float64Array.from(found.remainders) };
  }
}
