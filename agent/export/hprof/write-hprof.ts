import { objectGraph } from '../../analysis/heap/graph/build-graph.js';
import { threadDump } from '../../analysis/vm/threads/thread-dump.js';
import type { Address } from '../../base/address.js';
import { AddressSet } from '../../base/address-set.js';
import type { Task } from '../../base/task.js';
import { DUMP, HprofWriter, ID_SIZE } from '../../formats/hprof/hprof-writer.js';
import { classLinks } from '../../hotspot/classes/loaders/class-links.js';
import type { Root } from '../../hotspot/gc/roots/root.js';
import { runtimeRoots } from '../../hotspot/gc/roots/roots.js';
import { javaHeap } from '../../hotspot/oops/java-heap.js';
import { type OutputOptions, writeOutput } from '../../io/output-file.js';
import type { Vm } from '../../typedb/vm.js';
import { classIdOf, declareClasses } from './classes.js';
import { ObjectDumper } from './objects.js';
import { ThreadDumper } from './threads.js';

export interface HprofOptions {
  /** Leave out garbage, which needs the object graph. */
  readonly live?: boolean;
  /** For a reader that takes less than the format allows. Longer arrays are cut. */
  readonly longestRecord?: number;
}

export type HprofSummary = { objects: number; classes: number; threads: number; cutArrays: number; bytes: number };

/** A dump is mostly zeros and repeated class ids, which the fastest level finds too. */
const GZIP_LEVEL = 1;

function writeRoot(out: HprofWriter, { kind, object }: Root): void {
  if (kind === 'JNI global')
    out
      .reserve(1 + 2 * ID_SIZE)
      .u8(DUMP.jniGlobal)
      .id(object)
      .id(0);
  else
    out
      .reserve(1 + ID_SIZE)
      .u8(kind === 'class' ? DUMP.classRoot : DUMP.unknownRoot)
      .id(object);
}

/** Streams the heap into an hprof file. Its memory is a bit for each word of the heap. */
export function writeHprof(
  vm: Vm,
  output: OutputOptions,
  task: Task,
  { live, longestRecord }: HprofOptions = {},
): HprofSummary {
  const heap = javaHeap(vm, task);
  const walk = heap.walk({ label: 'Writing objects' });
  const { objects } = heap;
  const graph = live ? objectGraph(vm, task) : undefined;
  const paths = graph?.previous;
  const isKept = (object: Address): boolean => !graph || graph.isLive(object);
  // As after the JVM's own collection, a weak reference to what is left out is null.
  const idOf = (object: Address): Address => (!graph || graph.isLive(object) ? object : 0);
  const threads = threadDump(vm, task).threads.filter(({ object }) => object === 0 || isKept(object));
  const classes = objects.classes.loaded.filter((type) => classIdOf(type) === type.address || isKept(classIdOf(type)));
  let counts = { objects: 0, cutArrays: 0 };
  const bytes = writeOutput(output, GZIP_LEVEL, (sink) => {
    const out = new HprofWriter(sink, Date.now());
    const threadDumper = new ThreadDumper(out, objects, threads, new Set(classes));
    const dumpClasses = declareClasses(out, objects, classes, idOf, task);
    threadDumper.writeTraces();
    dumpClasses();

    const starts = new AddressSet(heap.spaces);
    const dumper = new ObjectDumper(out, objects, idOf, task, longestRecord);
    let first = 0;
    for (const batch of walk) {
      starts.addAll(batch.base, batch.offsets, batch.count);
      dumper.dump(batch, paths?.subarray(first));
      first += batch.count;
    }
    counts = { objects: dumper.count, cutArrays: dumper.cutArrays };

    // The roots come last, since a word on a stack counts only if an object starts there.
    const isObject = (address: Address): boolean => starts.has(address) && isKept(address);
    const unloadable = new Set(classLinks(vm, task).unloadableMirrors);
    threadDumper.writeThreadRoots(isObject, task);
    for (const roots of [classLinks(vm, task).roots, runtimeRoots(vm, task)]) {
      for (const root of roots) {
        // As roots, the constants of running code would take from their classes all that those retain.
        const isNeedless =
          root.kind === 'weak handle' || (root.kind === 'running code' && !unloadable.has(root.object));
        if (!isNeedless && isObject(root.object) && !threadDumper.writeRoot(root)) writeRoot(out, root);
      }
    }
    out.finish();
  });
  return { ...counts, classes: classes.length, threads: threads.length, bytes };
}
