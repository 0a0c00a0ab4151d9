// Presents a heap dump as a HeapSource, which is all that the heap analyses see of it.

import { type Address, hex, type Range } from '../base/address.js';
import { formatBytes } from '../base/figures.js';
import { reportImageProblems } from '../base/resolver.js';
import type { Problem, Task } from '../base/task.js';
import type { IndexStore } from '../io/index-store.js';
import type { JavaClasses } from '../java/classes.js';
import type { ClassTotals, FoundObject, HeapJob, HeapSource } from '../java/heap-source.js';
import type { HeapWalk, LeftOut } from '../java/heap-walk.js';
import type { ObjectReader } from '../java/object-reader.js';
import type { ReachabilitySource } from '../java/reachability.js';
import { classesOf } from './classes.js';
import { type Dump, dumpResolver } from './dump.js';
import { usedRangesOf } from './object-starts.js';
import { DumpReachability } from './reachability.js';
import { NotInDump, readerOf } from './reader.js';
import { tallyOf } from './survey.js';
import { type DumpJob, inParts, mirrorsOf, walkDump } from './walk.js';

/** The instances and bytes of each class, from the survey. The stack chunks are counted without their stacks. */
const totalsOf = dumpResolver((dump): ClassTotals => {
  const classes = classesOf(dump);
  const { byId, mirrorClass, intArrayClass, fillerClass } = classes;
  const { survey, fillers } = dump;
  const { alignment } = dump.classList;
  const instances = Float64Array.from(byId, ({ id }) => tallyOf(survey, id, 'objects'));
  const bytes = Float64Array.from(byId, (type) => {
    if (!type.isArray) return instances[type.id] * type.baseSize;
    const width = 2 ** type.elementShift;
    // An array has as many bytes of header and padding as any other whose length leaves the same remainder.
    return survey.remainders
      .subarray(alignment * type.id, alignment * (type.id + 1))
      .reduce(
        (sum, count, length) => sum + count * (classes.arraySize(type, length) - width * length),
        width * tallyOf(survey, type.id, 'lengths'),
      );
  });
  const add = (id: number, count: number, size: number): void => {
    instances[id] += count;
    bytes[id] += size;
  };
  for (const size of mirrorsOf(dump).sizes) add(mirrorClass.id, 1, size);
  add(intArrayClass.id, -fillers.addresses.length, -fillers.bytes);
  add((fillerClass ?? intArrayClass).id, fillers.addresses.length, fillers.bytes);
  return { instances, bytes, unparsedBytes: survey.unparsedBytes };
});

/** The interface says what each member gives. */
class DumpHeap implements HeapSource {
  readonly resolved: Map<object, unknown>;
  readonly reachability: ReachabilitySource;
  readonly indexStore: IndexStore | undefined;
  readonly unreachedNote = "a heap dump lacks some of the VM's roots, and the fields of java.lang.Class objects";

  constructor(private readonly dump: Dump) {
    // One map for both, so that `forgetting` also frees what analyses have kept on the heap.
    this.resolved = dump.resolved;
    this.reachability = new DumpReachability(dump);
    this.indexStore = dump.origin.indexStore;
  }

  get problems(): readonly Problem[] {
    return this.dump.problems;
  }

  get usedRanges(): HeapSource['usedRanges'] {
    return usedRangesOf(this.dump);
  }

  get usedBytes(): number {
    return totalsOf(this.dump).bytes.reduce((sum, bytes) => sum + bytes, 0);
  }

  get coverage(): string {
    const { fillerClass, intArrayClass } = classesOf(this.dump);
    const { isKnown, addresses } = this.dump.fillers;
    const all = 'all objects in the dump';
    if (isKnown)
      return addresses.length > 0 ? `${all}; int[] that nothing refers to count as ${fillerClass?.name}` : all;
    return `${all}; the ${formatBytes(totalsOf(this.dump).bytes[intArrayClass.id])} of int[] include the collector's fillers`;
  }

  /** A stack chunk's size is in one of its fields, which the survey does not read. */
  get classTotals(): ClassTotals | undefined {
    return classesOf(this.dump).chunkClass ? undefined : totalsOf(this.dump);
  }

  classes(task: Task): JavaClasses {
    reportImageProblems(this, task);
    return classesOf(this.dump);
  }

  objects(task: Task): ObjectReader {
    reportImageProblems(this, task);
    return readerOf(this.dump);
  }

  walk(task: Task, label: string = 'Walking the heap'): HeapWalk {
    reportImageProblems(this, task);
    return walkDump(this.dump, label, task.progress);
  }

  walkInParallel<Input, Result>(
    job: HeapJob<Input, Result>,
    input: Input,
    task: Task,
    leftOut?: LeftOut,
  ): Iterable<Result> {
    reportImageProblems(this, task);
    if (leftOut) leftOut.unparsedBytes += this.dump.survey.unparsedBytes;
    return inParts(this.dump, asDumpJob(job), input, task);
  }

  objectsIn(range: Range, task: Task): FoundObject[] {
    const objects = readerOf(this.dump);
    reportImageProblems(this, task);
    const mirrors = [...objects.classes.byMirror.keys()].filter((mirror) => mirror < range.end);
    return [...objects.locator.addressesNear(range), ...mirrors]
      .map((address) => ({ address, type: objects.classOf(address), size: objects.sizeOf(address) }))
      .filter(({ address, size }) => address + size > range.start)
      .sort((a, b) => a.address - b.address);
  }

  /** Whether an object is there is for the caller to find out: a dump does not say where the heap was. */
  addressMeantBy(typed: Address): Address {
    return typed;
  }

  spaceOf(): undefined {
    return undefined;
  }

  explainFailedRead(_holder: Address, error: unknown): string | undefined {
    return error instanceof NotInDump ? `<the dump lacks ${hex(Number(error.address))}>` : undefined;
  }
}

export const dumpHeapOf = dumpResolver((dump): HeapSource => new DumpHeap(dump));

/** Lets a job that knows only the HeapSource run on the parts of a dump. */
export const asDumpJob = <Input, Result>(job: HeapJob<Input, Result>): DumpJob<Input, Result> => ({
  id: job.id,
  label: job.label,
  prepare: (dump, input, task) => job.prepare(dumpHeapOf(dump), input, task),
});
