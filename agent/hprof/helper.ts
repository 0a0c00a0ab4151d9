// The side of a helper thread: it opens the dump's files again, and does its share of the survey and of each job.

import { NO_PROGRESS, Task } from '../base/task.js';
import { readDirectories } from '../formats/hprof/directory.js';
import { Dump } from './dump.js';
import { type DumpFile, joinedBytes, unpackedSource } from './dump-files.js';
import type { SurveyOrder } from './survey.js';
import { PartSurveyor } from './survey-part.js';
import { type DumpJob, type DumpOrder, dumpWorker } from './walk.js';

/** Gives the function that turns an order into the work on one part. The main thread reports the dump's problems. */
export function dumpHelper(
  files: readonly DumpFile[],
  jobs: readonly DumpJob<unknown, unknown>[],
): (order: SurveyOrder | DumpOrder, checkStopped: () => void) => (index: number) => unknown {
  const bytes = joinedBytes(files.map(unpackedSource));
  let dump: Dump | undefined;
  return (order, checkStopped) => {
    if ('parts' in order) {
      const surveyor = new PartSurveyor(bytes, order.classes);
      return (index) => surveyor.survey(order.parts[index], checkStopped);
    }
    const { id, input, number, classList, survey, fillers } = order;
    if (!dump) {
      const dumps = readDirectories(bytes, NO_PROGRESS).filter(({ segments }) => segments.length > 0);
      const origin = { path: files[0].name, number, count: dumps.length, storage: '', close: () => {} };
      dump = new Dump(bytes, dumps[number - 1], classList, survey, origin);
    }
    dump.fillers = fillers;
    const job = jobs.find((each) => each.id === id) as DumpJob<unknown, unknown>;
    return dumpWorker(dump, job, input, Task.reportedElsewhere(), checkStopped);
  };
}
