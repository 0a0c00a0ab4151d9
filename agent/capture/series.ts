// Takes several snapshots of one JVM at regular intervals.

import { basename, dirname, join } from 'node:path';
import { badInput, ImageError } from '../base/errors.js';
import type { Task } from '../base/task.js';
import type { OutputOptions } from '../io/output-file.js';
import { checkOutput } from '../io/output-file.js';
import type { Capture, CaptureOptions } from './capture.js';
import { captureTarget, SAMPLE_SECONDS } from './capture.js';
import { LiveProcess } from './process/live-process.js';

export interface SeriesOptions extends CaptureOptions {
  readonly count: number;
  /** From the start of one snapshot to the start of the next. */
  readonly everySeconds: number;
}

const MOST_IN_SERIES = 10_000;

/** The number goes before the extensions, and is padded so that the names sort. */
export function seriesPaths(path: string, count: number): string[] {
  const [, stem, extensions] = /^(.+?)((?:\.[a-z]+)?(?:\.gz)?)$/is.exec(basename(path)) ?? [];
  const numbered = (number: number): string => `${stem}-${`${number}`.padStart(`${count}`.length, '0')}${extensions}`;
  return Array.from({ length: count }, (_, index) => join(dirname(path), numbered(index + 1)));
}

/** Takes numbered snapshots of a JVM. If one fails, those before it are kept, and the task is told. */
export function captureSeries(
  pid: number,
  output: OutputOptions,
  task: Task,
  options: SeriesOptions,
): (Capture & { readonly file: string })[] {
  // A quick series has no time for the usual interval between two samples.
  const {
    count,
    everySeconds,
    sampleSeconds = Math.min(SAMPLE_SECONDS, count > 1 ? everySeconds / 2 : SAMPLE_SECONDS),
  } = options;
  if (output.fd !== undefined)
    throw badInput(`a series needs a file for each snapshot, so it cannot go to ${output.path}; give a file's name`);
  if (!Number.isInteger(count) || count < 1 || count > MOST_IN_SERIES)
    throw badInput(`a series has from 1 to ${MOST_IN_SERIES} snapshots, and not ${count}`);
  const paths = seriesPaths(output.path, count);
  for (const path of paths) checkOutput({ ...output, path });
  const target = new LiveProcess(pid);
  const captures: (Capture & { file: string })[] = [];
  try {
    let next = 0;
    for (const path of paths) {
      const label = `Waiting for snapshot ${captures.length + 1} of ${count}`;
      target.letRun(next - performance.now(), (done, total) => task.progress(label, done, total));
      next = performance.now() + 1000 * everySeconds;
      captures.push({ file: path, ...captureTarget(target, { ...output, path }, task, { ...options, sampleSeconds }) });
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
