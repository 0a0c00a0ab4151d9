// Presents the heap of a core or a snapshot as a HeapSource, which is all that the heap analyses see of it.

import { crc32 } from 'node:zlib';
import { type Address, type Range, rangeAt } from '../../base/address.js';
import { totalSize } from '../../base/ranges.js';
import { type Problem, Task } from '../../base/task.js';
import type { IndexStore } from '../../io/index-store.js';
import type { JavaClasses } from '../../java/classes.js';
import type { FoundObject, HeapJob, HeapSource } from '../../java/heap-source.js';
import type { HeapWalk, LeftOut } from '../../java/heap-walk.js';
import type { ObjectReader } from '../../java/object-reader.js';
import type { ReachabilitySource } from '../../java/reachability.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import { heapOf } from '../gc/heap.js';
import { type Space, usedHeapBytes } from '../gc/heap-model.js';
import { classTable, objectReader } from '../oops/readers.js';
import type { PartJob } from './parts/part-job.js';
import { walkInParts } from './parts/walk-in-parts.js';
import { HotSpotReachability } from './reachability.js';
import { isStaleRead } from './stale.js';
import { awaitedBytes } from './walk/allocation.js';
import { heapWalker, objectsIn } from './walk/heap-walker.js';

const indexStoreOf = resolver((vm): IndexStore | undefined => {
  const { file, files } = vm.image;
  if (!file?.isWorthIndexing(usedHeapBytes(heapOf(vm).spaces))) return undefined;
  const classes = classTable(vm, Task.reportedElsewhere());
  // An index stores class ids. If the list of classes is damaged, a class's id depends on what was read before it.
  if (!classes.isWhole) return undefined;
  const classOrder = crc32(Float64Array.from(classes.loaded, ({ address }) => address));
  return file.indexStore([files.locations, classOrder]);
});

/** The heap of a core or a snapshot. The interface says what each member gives. */
class HotSpotHeap implements HeapSource {
  readonly resolved: Map<object, unknown>;
  readonly reachability: ReachabilitySource;

  constructor(private readonly vm: Vm) {
    // One map for both, so that `forgetting` also frees what analyses have kept on the heap.
    this.resolved = vm.resolved;
    this.reachability = new HotSpotReachability(vm);
  }

  get problems(): readonly Problem[] {
    return this.vm.problems;
  }

  get usedRanges(): readonly Space[] {
    return heapOf(this.vm).spaces;
  }

  get usedBytes(): number {
    return usedHeapBytes(this.usedRanges);
  }

  get coverage(): string {
    return heapOf(this.vm).mustBeTraced ? 'reachable objects, also weakly' : 'all objects, garbage too';
  }

  get indexStore(): IndexStore | undefined {
    return indexStoreOf(this.vm);
  }

  classes(task: Task): JavaClasses {
    return classTable(this.vm, task);
  }

  objects(task: Task): ObjectReader {
    return objectReader(this.vm, task);
  }

  walk(task: Task, label?: string): HeapWalk {
    return heapWalker(this.vm, task).walk({ label });
  }

  *walkInParallel<Input, Result>(
    job: HeapJob<Input, Result>,
    input: Input,
    task: Task,
    leftOut?: LeftOut,
  ): Generator<Result> {
    for (const { result, gaps, unfinishedBytes } of walkInParts(this.vm, asPartJob(job), input, task)) {
      if (leftOut) {
        leftOut.unparsedBytes += totalSize(gaps);
        leftOut.unfinishedBytes += unfinishedBytes;
      }
      yield result;
    }
    if (leftOut) leftOut.unfinishedBytes += awaitedBytes(this.vm, task);
  }

  objectsIn(range: Range, task: Task): FoundObject[] {
    return objectsIn(this.vm, range, task);
  }

  addressMeantBy(typed: Address): Address | undefined {
    const { spaces, decodeColoured } = heapOf(this.vm);
    const address = rangeAt(spaces, typed)
      ? typed
      : (decodeColoured?.(typed % 2 ** 32, Math.floor(typed / 2 ** 32)) ?? typed);
    const space = rangeAt(spaces, address);
    // This read throws if the image lacks the header, so that the user is not told that the address is wrong.
    if (space && address < space.top) this.vm.memory.u8(address);
    return space && address;
  }

  spaceOf(object: Address): string | undefined {
    return rangeAt(this.usedRanges, object)?.name;
  }

  explainFailedRead(holder: Address, error: unknown, task: Task): string | undefined {
    return isStaleRead(this.vm, holder, error, task) ? '<stale: refers to freed memory, so probably dead>' : undefined;
  }
}

export const heapSourceOf = resolver((vm): HeapSource => new HotSpotHeap(vm));

/** Lets a job that knows only the HeapSource run on the parts of a HotSpot heap. */
export const asPartJob = <Input, Result>(job: HeapJob<Input, Result>): PartJob<Input, Result> => ({
  ...job,
  prepare: (vm, input, task) => job.prepare(heapSourceOf(vm), input, task),
});
