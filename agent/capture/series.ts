// Takes several snapshots of one JVM at regular intervals.

import { basename, dirname, join } from 'node:path';
import { badInput, ImageError } from '../base/errors.js';
import type { Task } from '../base/task.js';
import type { OutputOptions } from '../io/output-file.js';
import { checkOutput } from '../io/output-file.js';
import type { Capture, CaptureOptions } from './capture.js';
import { captureTarget, SAMPLE_SECONDS, watchFor } from './capture.js';
import { parseCondition } from './conditions/condition.js';
import { LiveProcess } from './process/live-process.js';

export interface SeriesOptions extends CaptureOptions {
  readonly count: number;
  /** From the start of one snapshot to the start of the next. With `when`, each also waits for a condition. */
  readonly everySeconds: number;
}

const MOST_IN_SERIES = 10_000;

/** The suffix goes before the extensions. */
export function suffixedPath(path: string, suffix: string): string {
  const [, stem, extensions] = /^(.+?)((?:\.[a-z]+)?(?:\.gz)?)$/is.exec(basename(path)) ?? [];
  return join(dirname(path), `${stem}-${suffix}${extensions}`);
}

/** The numbers are padded so that the names sort. */
export const seriesPaths = (path: string, count: number): string[] =>
  Array.from({ length: count }, (_, index) => suffixedPath(path, `${index + 1}`.padStart(`${count}`.length, '0')));

/** Takes numbered snapshots of a JVM. If one fails, those before it are kept, and the task is told. */
export function captureSeries(
  pid: number,
  output: OutputOptions,
  task: Task,
  options: SeriesOptions,
): (Capture & { readonly file: string })[] {
  const { count, everySeconds } = options;
  // A quick series has no time for the usual interval between two samples.
  const isQuick = count > 1 && everySeconds < 2 * SAMPLE_SECONDS;
  const { sampleSeconds = isQuick ? everySeconds / 2 : undefined } = options;
  const conditions = options.when?.map(parseCondition);
  if (output.fd !== undefined)
    throw badInput(`a series needs a file for each snapshot, so it cannot go to ${output.path}; give a file's name`);
  if (!Number.isInteger(count) || count < 1 || count > MOST_IN_SERIES)
    throw badInput(`a series has from 1 to ${MOST_IN_SERIES} snapshots, and not ${count}`);
  const paths = seriesPaths(output.path, count);
  for (const path of paths) checkOutput({ ...output, path });
  const target = new LiveProcess(pid);
  const captures: (Capture & { file: string })[] = [];
  try {
    const watch = watchFor(target, output, options, conditions);
    let next = 0;
    for (const path of paths) {
      const label = `Waiting for snapshot ${captures.length + 1} of ${count}`;
      target.letRun(next - performance.now(), (done, total) => task.progress(label, done, total));
      const trigger = watch?.wait(task);
      next = performance.now() + 1000 * everySeconds;
      captures.push({
        file: path,
        ...captureTarget(target, { ...output, path }, task, { ...options, sampleSeconds }, trigger),
      });
    }
  } catch (error) {
    if (captures.length === 0 || !(error instanceof ImageError)) throw error;
    const message = `only ${captures.length} of ${count} snapshots were taken. For the next, ${error.message}`;
    task.report({ kind: 'series-cut', message });
  } finally {
    target.close();
  }
  return captures;
}
