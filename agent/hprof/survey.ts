// The one pass over a dump that every answer needs. It counts the objects of each class, which is the histogram, and notes where
// the classes, the roots and the ranges of addresses are.

import { concatenated } from '../base/column.js';
import { totalSize } from '../base/ranges.js';
import type { Task } from '../base/task.js';
import type { DumpBytes } from '../formats/hprof/cursor.js';
import type { Segment } from '../formats/hprof/directory.js';
import { TALLY } from '../formats/hprof/object-records.js';
import type { Built } from '../io/indexed.js';
import { eachResult, type SharedWork } from '../io/shared-work.js';
import type { ClassList } from './class-list.js';
import { type PartSurvey, PartSurveyor } from './survey-part.js';

/** PartSurvey says what the lists hold. */
export type SurveyArrays = Pick<PartSurvey, 'blocks' | 'roots' | 'classPositions' | 'chunks' | 'cutArrays'> & {
  /** A TALLY for each class. */
  readonly tallies: Float64Array;
  /**
   * For each array class, and each remainder of a length divided by the alignment: how many arrays have it. With those, the
   * padding of all arrays can be worked out once the layout is known.
   */
  readonly remainders: Float64Array;
};
export type SurveyCounts = Pick<PartSurvey, 'badIds' | 'unparsedBytes'>;
export type Survey = SurveyArrays & SurveyCounts;

/** What a helper thread is told. */
export interface SurveyOrder {
  readonly classes: ClassList;
  readonly parts: readonly (readonly Segment[])[];
}

const PART_BYTES = 1 << 23;

/** Nothing says where a record starts within a segment, so a part has whole segments. */
function partsOf(segments: readonly Segment[]): Segment[][] {
  const parts: Segment[][] = [];
  let bytes = PART_BYTES;
  for (const segment of segments) {
    if (bytes >= PART_BYTES) {
      parts.push([]);
      bytes = 0;
    }
    parts[parts.length - 1].push(segment);
    bytes += segment.end - segment.start;
  }
  return parts;
}

function addTallies(total: Float64Array, { tallies }: PartSurvey): void {
  for (let at = 1; at < tallies.length; at += 1 + TALLY.size) {
    const slot = TALLY.size * tallies[at - 1];
    const room = tallies[at + TALLY.leastRoom];
    if (total[slot + TALLY.objects] === 0 || room < total[slot + TALLY.leastRoom]) {
      total[slot + TALLY.leastRoom] = room;
      total[slot + TALLY.withLeastRoom] = 0;
    }
    if (room === total[slot + TALLY.leastRoom]) total[slot + TALLY.withLeastRoom] += tallies[at + TALLY.withLeastRoom];
    total[slot + TALLY.objects] += tallies[at + TALLY.objects];
    total[slot + TALLY.lengths] += tallies[at + TALLY.lengths];
  }
}

export function surveyOf(
  bytes: DumpBytes,
  segments: readonly Segment[],
  classes: ClassList,
  helpers: SharedWork | undefined,
  task: Task,
): Built<SurveyArrays, SurveyCounts> {
  const parts = partsOf(segments);
  const surveyor = new PartSurveyor(bytes, classes);
  const tallies = new Float64Array(TALLY.size * classes.names.length);
  const remainders = new Float64Array(classes.arrayCount * classes.alignment);
  const lists = { blocks: [], roots: [], classPositions: [], cutArrays: [] } as Record<string, Float64Array[]>;
  const chunks = new Set<number>();
  const counts = { badIds: 0, unparsedBytes: 0 };
  const total = totalSize(segments);
  let [done, ofPart, index] = [0, 0, 0];
  const progress = (more: number = 0): void => {
    ofPart += more;
    task.progress('Counting the objects', Math.min(total, done + ofPart), total);
  };
  const order: SurveyOrder = { classes, parts };
  for (const part of eachResult(
    helpers,
    order,
    parts.length,
    (each) => surveyor.survey(parts[each], progress),
    progress,
  )) {
    [done, ofPart] = [done + totalSize(parts[index++]), 0];
    addTallies(tallies, part);
    for (let at = 0; at < part.remainders.length; at += 2) remainders[part.remainders[at]] += part.remainders[at + 1];
    for (const name of Object.keys(lists)) lists[name].push(part[name as keyof SurveyArrays]);
    for (const chunk of part.chunks) chunks.add(chunk);
    counts.badIds += part.badIds;
    counts.unparsedBytes += part.unparsedBytes;
    for (const problem of part.problems) task.report(problem);
  }
  const [blocks, roots, classPositions, cutArrays] = Object.values(lists).map((list) =>
    concatenated(Float64Array, list),
  );
  return {
    arrays: { tallies, remainders, blocks, roots, classPositions, cutArrays, chunks: Float64Array.from(chunks) },
    metadata: counts,
  };
}

/** One of a class's TALLY. */
export const tallyOf = ({ tallies }: Survey, id: number, figure: keyof typeof TALLY): number =>
  tallies[TALLY.size * id + TALLY[figure]];
