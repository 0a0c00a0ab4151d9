// Writes a heap as an hprof file, for the `hprof` command.

import { objectGraph } from '../../analysis/heap/graph/build-graph.js';
import { everyThread } from '../../analysis/vm/threads/thread-dump.js';
import type { Address } from '../../base/address.js';
import { AddressSet } from '../../base/address-set.js';
import type { Task } from '../../base/task.js';
import { HprofWriter, ID_SIZE } from '../../formats/hprof/hprof-writer.js';
import { DUMP } from '../../formats/hprof/records.js';
import { redactionText } from '../../formats/hprof/redaction-record.js';
import { UNREACHED } from '../../graph/graph.js';
import { heapOf } from '../../hotspot/gc/heap.js';
import { usedHeapBytes } from '../../hotspot/gc/heap-model.js';
import { heapSourceOf } from '../../hotspot/heap/heap-source.js';
import { objectStarts } from '../../hotspot/heap/parts/object-starts.js';
import { classLinks } from '../../hotspot/heap/roots/class-links.js';
import { runtimeRoots } from '../../hotspot/heap/roots/roots.js';
import { heapWalker } from '../../hotspot/heap/walk/heap-walker.js';
import { objectReader } from '../../hotspot/oops/readers.js';
import { checkOutput, type OutputOptions } from '../../io/output-file.js';
import { writeOutput } from '../../io/write-output.js';
import type { Root } from '../../java/roots.js';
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

/** A smaller heap is written before a thread has started. */
const WORTH_A_THREAD = 1 << 25;
const GZIP_MEMBER = 1 << 20;
/**
 * As HotSpot's -gz=1 writes it. The comment promises Eclipse MAT that no member is larger, so that it can seek. A dump is
 * mostly zeros and repeated class ids, which the fastest level finds too.
 */
export const HPROF_GZIP = { level: 1, memberSize: GZIP_MEMBER, comment: `HPROF BLOCKSIZE=${GZIP_MEMBER}` } as const;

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

function liveObjects(vm: Vm, task: Task): AddressSet {
  const { previous } = objectGraph(heapSourceOf(vm), task);
  const live = new AddressSet(heapOf(vm).spaces);
  let node = 0;
  for (const object of objectStarts(vm, task).starts.members()) if (previous[node++] !== UNREACHED) live.add(object);
  return live;
}

/** Streams the heap into an hprof file. Its memory is a bit for each word of the heap. */
export function writeHprof(
  vm: Vm,
  output: OutputOptions,
  task: Task,
  { live, longestRecord }: HprofOptions = {},
): HprofSummary {
  checkOutput(output);
  const { spaces } = heapOf(vm);
  const objects = objectReader(vm, task);
  const kept = live ? liveObjects(vm, task) : undefined;
  const isKept = (object: Address): boolean => kept?.has(object) ?? true;
  const idOf = (object: Address): Address => (isKept(object) ? object : 0);
  const threads = everyThread(vm, task).filter(({ object }) => object === 0 || isKept(object));
  const classes = objects.classes.loaded.filter((type) => classIdOf(type) === type.address || isKept(classIdOf(type)));
  const inThread = vm.image.file?.mayUseThreads === true && usedHeapBytes(spaces) > WORTH_A_THREAD;
  let dumper: ObjectDumper | undefined;
  const bytes = writeOutput(output, { gzip: HPROF_GZIP, inThread }, (sink) => {
    const out = new HprofWriter(sink);
    out.start(Date.now());
    if (objects.redaction) out.string(redactionText(objects.redaction));
    const threadDumper = new ThreadDumper(out, objects, threads, new Set(classes));
    const dumpClasses = declareClasses(out, objects, classes, idOf, task);
    threadDumper.writeTraces();
    dumpClasses();

    const starts = new AddressSet(spaces);
    for (const batch of heapWalker(vm, task).walk({ label: 'Writing objects' })) {
      const { first, bits } = batch.startBits(starts.data.start);
      starts.addBits(first, bits);
      dumper ??= new ObjectDumper(out, batch, task, kept, longestRecord);
      dumper.dumpBatch();
    }
    dumper?.flush();

    // A word on a stack counts only if an object starts there.
    const isObject = (address: Address): boolean => starts.has(address) && isKept(address);
    const unloadable = new Set(classLinks(vm, task).unloadableMirrors);
    threadDumper.writeThreadRoots(isObject, task);
    for (const roots of [classLinks(vm, task).roots, runtimeRoots(vm, task)]) {
      for (const root of roots) {
        // The constants of running code are not written as roots. As roots, they would no longer count towards what their
        // classes retain.
        const isNeedless =
          root.kind === 'weak handle' || (root.kind === 'running code' && !unloadable.has(root.object));
        if (!isNeedless && isObject(root.object) && !threadDumper.writeRoot(root)) writeRoot(out, root);
      }
    }
    out.finish();
  });
  return {
    objects: dumper?.count ?? 0,
    cutArrays: dumper?.cutArrays ?? 0,
    classes: classes.length,
    threads: threads.length,
    bytes,
  };
}
