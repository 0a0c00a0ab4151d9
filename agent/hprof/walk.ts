// Walks the objects of a dump, in one thread or on every core.

import type { Range } from '../base/address.js';
import { totalSize } from '../base/ranges.js';
import { type Problem, type ProgressListener, Task } from '../base/task.js';
import { eachResult } from '../io/shared-work.js';
import type { HeapWalk } from '../java/heap-walk.js';
import { type DumpBatch, MirrorBatch, RecordBatch } from './batch.js';
import type { ClassList } from './class-list.js';
import { classesOf } from './classes.js';
import { type Dump, dumpResolver, type Fillers } from './dump.js';
import type { Survey } from './survey.js';
import { BLOCK } from './survey-part.js';

/** Some blocks that follow each other in the file. The part that has the mirrors has none. */
export interface DumpPart {
  readonly blocks: readonly number[];
  readonly objectCount: number;
}

/** Like a HeapJob, but it is given the dump and the part. */
export interface DumpJob<Input, Result> {
  /** A helper thread finds the job by this, in the list in api/dump-thread.ts. */
  readonly id: string;
  /** For the progress line. */
  readonly label: string;
  /** Runs once in each thread. A result must depend on nothing but its part. */
  prepare(dump: Dump, input: Input, task: Task): (walk: HeapWalk<DumpBatch>, task: Task, part: DumpPart) => Result;
}

/** What a helper thread is told. It reads the directory and the classes for itself. */
export interface DumpOrder {
  readonly id: string;
  readonly input: unknown;
  /** Which of the file's dumps it is, from 1. */
  readonly number: number;
  readonly classList: ClassList;
  readonly survey: Survey;
  readonly fillers: Fillers;
}

const PART_BYTES = 1 << 22;

export const blockRange = ({ survey: { blocks } }: Dump, block: number): Range => ({
  start: blocks[BLOCK.size * block + BLOCK.start],
  end: blocks[BLOCK.size * block + BLOCK.end],
});

/** The mirrors are first. The others are in the order of their lowest addresses, so that most dumps are walked nearly in address order. */
export const partsOf = dumpResolver((dump): DumpPart[] => {
  const { blocks } = dump.survey;
  const parts: { blocks: number[]; objectCount: number; lowest: number; bytes: number }[] = [];
  for (let at = 0; at < blocks.length; at += BLOCK.size) {
    if ((parts.at(-1)?.bytes ?? PART_BYTES) >= PART_BYTES)
      parts.push({ blocks: [], objectCount: 0, lowest: Number.POSITIVE_INFINITY, bytes: 0 });
    const part = parts[parts.length - 1];
    part.blocks.push(at / BLOCK.size);
    part.objectCount += blocks[at + BLOCK.objects];
    part.lowest = Math.min(part.lowest, blocks[at + BLOCK.lowest]);
    part.bytes += blocks[at + BLOCK.end] - blocks[at + BLOCK.start];
  }
  return [{ blocks: [], objectCount: classesOf(dump).byMirror.size }, ...parts.sort((a, b) => a.lowest - b.lowest)];
});

/** The batch that a walk has given last. Whoever gets it goes on to read its objects, so the reader looks there first. */
export const latestBatch = dumpResolver((): { batch?: RecordBatch } => ({}));

export const mirrorsOf = dumpResolver((dump) => new MirrorBatch(dump));

function walkOf(
  dump: Dump,
  batch: RecordBatch,
  parts: readonly DumpPart[],
  onProgress: (done: number) => void,
): HeapWalk<DumpBatch> {
  return {
    *[Symbol.iterator]() {
      const latest = latestBatch(dump);
      for (const [index, { blocks }] of parts.entries()) {
        if (blocks.length === 0) yield mirrorsOf(dump);
        for (const block of blocks) {
          onProgress(index);
          batch.load(blockRange(dump, block));
          latest.batch = batch;
          yield batch;
        }
      }
    },
    readReferences: (each, take) => each.readReferences(take),
  };
}

/** One pass over all objects, in this thread. */
export function walkDump(dump: Dump, label: string, progress: ProgressListener): HeapWalk<DumpBatch> {
  const parts = partsOf(dump);
  return walkOf(dump, new RecordBatch(dump), parts, (done) => progress(label, done, parts.length));
}

/** Prepares a job, and gives the function that does the part with an index. */
export function dumpWorker<Input, Result>(
  dump: Dump,
  job: DumpJob<Input, Result>,
  input: Input,
  task: Task,
  onProgress: () => void,
): (index: number) => { result: Result; problems: Problem[] } {
  const work = job.prepare(dump, input, task);
  const batch = new RecordBatch(dump);
  return (index) => {
    const part = partsOf(dump)[index];
    const own = new Task(onProgress);
    return { result: work(walkOf(dump, batch, [part], onProgress), own, part), problems: own.everyProblem };
  };
}

/** Does a job on each part of the dump, on every core, and gives the results in the order of the parts. */
export function* inParts<Input, Result>(
  dump: Dump,
  job: DumpJob<Input, Result>,
  input: Input,
  task: Task,
): Generator<Result> {
  const { origin, classList, survey, fillers, directory } = dump;
  const helpers = origin.file?.startHelpers(totalSize(directory.segments));
  const { length } = partsOf(dump);
  let done = 0;
  const progress = (): void => task.progress(job.label, done, length);
  const order: DumpOrder = { id: job.id, input, number: origin.number, classList, survey, fillers };
  for (const { result, problems } of eachResult(
    helpers,
    order,
    length,
    dumpWorker(dump, job, input, task, progress),
    progress,
  )) {
    done++;
    for (const problem of problems) task.report(problem);
    yield result;
  }
}
