// Writes a heap as an hprof file, for the `hprof` command. It walks the heap three times: to find where objects start, so
// that no reference is written that leads nowhere; to find the virtual threads; and to write the objects.

import { objectGraph } from '../../analysis/heap/graph/build-graph.js';
import { threadDump } from '../../analysis/vm/threads/thread-dump.js';
import type { Address } from '../../base/address.js';
import { AddressSet } from '../../base/address-set.js';
import { freeNow } from '../../base/column.js';
import type { Task } from '../../base/task.js';
import { HprofWriter, ID_SIZE } from '../../formats/hprof/hprof-writer.js';
import { DUMP } from '../../formats/hprof/records.js';
import { UNREACHED } from '../../graph/graph.js';
import { heapOf } from '../../hotspot/gc/heap.js';
import { heapSourceOf } from '../../hotspot/heap/heap-source.js';
import { scannerOf } from '../../hotspot/heap/parts/heap-parts.js';
import { objectStarts } from '../../hotspot/heap/parts/object-starts.js';
import { walkInParts } from '../../hotspot/heap/parts/walk-in-parts.js';
import { classLinks } from '../../hotspot/heap/roots/class-links.js';
import { runtimeRoots } from '../../hotspot/heap/roots/roots.js';
import { objectReader } from '../../hotspot/oops/readers.js';
import { checkOutput, type OutputOptions } from '../../io/output-file.js';
import { writeOutput } from '../../io/write-output.js';
import type { Root } from '../../java/roots.js';
import type { Vm } from '../../typedb/vm.js';
import { classIdOf, declareClasses } from './classes.js';
import { DUMP_OBJECTS, partDumper } from './dump-objects.js';
import { ThreadDumper } from './threads.js';

export interface HprofOptions {
  /** Leave out garbage, which needs the object graph. */
  readonly live?: boolean;
  /** For a reader that takes less than the format allows. Longer arrays are cut. */
  readonly longestRecord?: number;
}

export type HprofSummary = { objects: number; classes: number; threads: number; cutArrays: number; bytes: number };

const GZIP_MEMBER = 1 << 20;
/**
 * As HotSpot's -gz=1 writes it. The comment promises Eclipse MAT that no member is larger, so that it can seek. A dump is
 * mostly zeros and repeated class ids, which the fastest level finds too.
 */
const GZIP = { level: 1, memberSize: GZIP_MEMBER, comment: `HPROF BLOCKSIZE=${GZIP_MEMBER}` } as const;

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

function liveObjects(vm: Vm, starts: AddressSet, task: Task): AddressSet {
  const { previous } = objectGraph(heapSourceOf(vm), task);
  const live = new AddressSet(heapOf(vm).spaces, 'shared');
  let node = 0;
  for (const object of starts.members()) if (previous[node++] !== UNREACHED) live.add(object);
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
  const { starts, parts } = objectStarts(vm, task);
  const objects = objectReader(vm, task);
  const kept = live ? liveObjects(vm, starts, task) : undefined;
  const isKept = (object: Address): boolean => kept?.has(object) ?? true;
  const idOf = (object: Address): Address => (isKept(object) ? object : 0);
  const threads = threadDump(vm, task).threads.filter(({ object }) => object === 0 || isKept(object));
  const classes = objects.classes.loaded.filter((type) => classIdOf(type) === type.address || isKept(classIdOf(type)));
  const counts = { objects: 0, cutArrays: 0 };
  const bytes = writeOutput(output, GZIP, (sink) => {
    const out = new HprofWriter(sink);
    out.start(Date.now());
    const threadDumper = new ThreadDumper(out, objects, threads, new Set(classes));
    const dumpClasses = declareClasses(out, objects, classes, idOf, task);
    threadDumper.writeTraces();
    dumpClasses();

    out.drain();
    const input = { live: kept?.data, longestRecord };
    const dumpHere = partDumper(vm, input, sink, task);
    for (const { part, result } of walkInParts(vm, DUMP_OBJECTS, input, task, parts)) {
      if (result.bytes) sink(result.bytes);
      const dumped = result.bytes ? result : dumpHere(scannerOf(vm, part, task, DUMP_OBJECTS.label), task);
      counts.objects += dumped.objects;
      counts.cutArrays += dumped.cutArrays;
      if (result.bytes) freeNow(result.bytes);
    }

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
  return { ...counts, classes: classes.length, threads: threads.length, bytes };
}
