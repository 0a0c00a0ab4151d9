// All that an analysis of the heap may know about an image. An analysis that uses only this cannot tell a core from a heap dump.

import type { Address, Range } from '../base/address.js';
import { type Resolvable, resolveOnceWithProblems } from '../base/resolver.js';
import type { Task } from '../base/task.js';
import type { IndexStore } from '../io/index-store.js';
import type { JavaClass, JavaClasses } from './classes.js';
import type { HeapWalk, LeftOut } from './heap-walk.js';
import type { ObjectReader } from './object-reader.js';
import type { ReachabilitySource } from './reachability.js';

export interface FoundObject {
  readonly address: Address;
  readonly type: JavaClass;
  /** In bytes. */
  readonly size: number;
}

/** The first two are by class id. */
export interface ClassTotals {
  readonly instances: Float64Array;
  readonly bytes: Float64Array;
  readonly unparsedBytes: number;
}

/** Work that is done on each part of a heap, in any thread. Its input and results cross threads, so they are plain data. */
export interface HeapJob<Input, Result> {
  /** A worker thread finds the job by this, in the list in api/heap-jobs.ts. */
  readonly id: string;
  /** For the progress line. */
  readonly label: string;
  /** Set if it adds little to the walk itself, so that helper threads pay only on a much larger heap. */
  readonly isLight?: boolean;
  /** Runs once in each thread, and gives the function that works on one part. A result must depend only on its part. */
  prepare(heap: HeapSource, input: Input, task: Task): (walk: HeapWalk, task: Task) => Result;
}

/** A Java heap, wherever it is read from. Each method reports what it could not read to its task. */
export interface HeapSource extends Resolvable {
  /** The ranges of addresses that objects lie in, from `start` up to `top`, in order. An AddressSet is made from them. */
  readonly usedRanges: readonly { readonly start: Address; readonly top: Address }[];
  /** About how many bytes the objects take. */
  readonly usedBytes: number;
  /** Which objects a walk finds, in words. On ZGC it is only those that some reference leads to. */
  readonly coverage: string;
  /** Why an object that no root leads to may be live all the same. Absent if it cannot be. */
  readonly unreachedNote?: string;
  /** Set if the source has counted its objects already, so that a histogram needs no walk. */
  readonly classTotals?: ClassTotals;
  /** Undefined if nothing is to be kept for this image. */
  readonly indexStore: IndexStore | undefined;
  readonly reachability: ReachabilitySource;

  classes(task: Task): JavaClasses;

  objects(task: Task): ObjectReader;

  /** One pass over all objects, in this thread. `label` is for the progress line. */
  walk(task: Task, label?: string): HeapWalk;

  /**
   * Does a job on each part of the heap, on every core. The results come in the same order for any number of threads. The
   * bytes in which no objects were found are added to `leftOut`.
   */
  walkInParallel<Input, Result>(
    job: HeapJob<Input, Result>,
    input: Input,
    task: Task,
    leftOut?: LeftOut,
  ): Iterable<Result>;

  /** The objects that lie in a range of addresses, wholly or in part, in address order. */
  objectsIn(range: Range, task: Task): FoundObject[];

  /**
   * The heap address that a user means by a number, which may still have ZGC's colour bits. Undefined if it is outside the
   * heap. Throws if the image lacks that part of the heap.
   */
  addressMeantBy(typed: Address): Address | undefined;

  /** The name of the collector's space that an object is in, such as "eden". */
  spaceOf(object: Address): string | undefined;

  /**
   * For an error from reading what `holder` refers to, a text to show in place of the value. Undefined if the error is a sign of
   * damage. It is none if the holder is dead, for example.
   */
  explainFailedRead(holder: Address, error: unknown, task: Task): string | undefined;
}

/** Makes a function whose result may be partial compute once for each heap: see `resolveOnceWithProblems`. */
export const heapResolver: <T>(resolve: (heap: HeapSource, task: Task) => T) => (heap: HeapSource, task: Task) => T =
  resolveOnceWithProblems;
