// The library's functions that compare images, or write files from one.

import type { Diff, DiffOptions } from '../../analysis/diff/diff.js';
import * as diffs from '../../analysis/diff/diff.js';
import * as series from '../../analysis/diff/series.js';
import type { Task } from '../../base/task.js';
import type { ExtractedClass } from '../../export/class-files/extract-classes.js';
import * as classFiles from '../../export/class-files/extract-classes.js';
import type { HprofOptions, HprofSummary } from '../../export/hprof/write-hprof.js';
import * as hprof from '../../export/hprof/write-hprof.js';
import type { RedactOptions } from '../../export/redact/policy.js';
import * as redaction from '../../export/redact/redact.js';
import * as snapshots from '../../export/snapshot/write-snapshot.js';
import type { OutputOptions } from '../../io/output-file.js';
import { classesOf, imageIn, internal, taskOf } from './checks.js';
import type { JavaClass, Vm } from './types.js';

/** What changed between two images, as `coldspot diff` shows it. */
export function diffImages(before: Vm, after: Vm, task: Task, options?: DiffOptions): Diff {
  return diffs.diffImages(imageIn(before), imageIn(after), taskOf(task), options);
}

/** What grew in every interval of a series of images, which are given earliest first. */
export function diffSeries(images: readonly Vm[], task: Task, options?: DiffOptions): Diff {
  return series.diffSeries(images.map(imageIn), taskOf(task), options);
}

/** Writes an image again as a snapshot, without what no answer needs. It gives the number of bytes written. */
export function writeSnapshot(vm: Vm, output: OutputOptions, task: Task): number {
  return snapshots.writeSnapshot(internal(vm), output, taskOf(task));
}

/** Writes a heap dump that Eclipse MAT and VisualVM open. */
export function writeHprof(vm: Vm, output: OutputOptions, task: Task, options?: HprofOptions): HprofSummary {
  return hprof.writeHprof(internal(vm), output, taskOf(task), options);
}

/** Writes a copy of an image without the application's data, as `coldspot redact` does. It gives the number of bytes written. */
export function redactImage(vm: Vm, output: OutputOptions, task: Task, options?: RedactOptions): number {
  return redaction.redactImage(imageIn(vm), output, taskOf(task), options);
}

/** Rebuilds the class files of some classes, and writes them into the folder that `output` names. */
export function extractClasses(
  vm: Vm,
  types: readonly JavaClass[],
  output: OutputOptions,
  task: Task,
): ExtractedClass[] {
  return classFiles.extractClasses(internal(vm), classesOf(types), output, taskOf(task));
}
