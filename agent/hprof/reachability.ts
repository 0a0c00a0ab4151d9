// What keeps objects alive in a dump.

import type { Address } from '../base/address.js';
import { Task } from '../base/task.js';
import { DUMP } from '../formats/hprof/records.js';
import type { NumberedObjects } from '../java/object-arrays.js';
import type { FrozenFrames, HiddenLink, ReachabilitySource } from '../java/reachability.js';
import type { Root } from '../java/roots.js';
import { isFrame } from '../java/threads.js';
import { classesOf } from './classes.js';
import { type Dump, dumpResolver } from './dump.js';
import { dumpLinks, FRAMES_STEP } from './links.js';
import { numberDumpObjects } from './numbered-objects.js';
import { readerOf } from './reader.js';
import { rootsIn } from './root-records.js';
import { listedThreads } from './threads.js';

/** The graph that has these links has reported their problems. */
const linkNames = dumpResolver(
  (dump) =>
    new Map(
      dumpLinks(dump, Task.reportedElsewhere())
        .links.toReversed()
        .map(({ from, to, name }) => [`${from} ${to}`, name]),
    ),
);

/** Before JDK 22, and in the early updates of 21, a dump does not have the frames of virtual threads that are not running. */
const lacksVirtualFrames = dumpResolver(
  (dump) =>
    classesOf(dump).chunkClass !== undefined &&
    ![...listedThreads(dump, Task.reportedElsewhere()).values()].some(({ isVirtual }) => isVirtual) &&
    readerOf(dump).javaVersion < 22,
);

/** jhsdb writes a root for each thread, and none for a frame or a class. */
const lacksFrameRoots = dumpResolver((dump) => {
  const tags = new Set<number>();
  for (const { tag } of rootsIn(dump)) tags.add(tag);
  return (
    dump.directory.isFinished && tags.has(DUMP.threadRoot) && !tags.has(DUMP.frameRoot) && !tags.has(DUMP.classRoot)
  );
});

export class DumpReachability implements ReachabilitySource {
  constructor(private readonly dump: Dump) {}

  get hasLostHolders(): boolean {
    return this.dump.problems.some(({ kind }) => kind !== 'unsupported') || lacksVirtualFrames(this.dump);
  }

  readObjects(task: Task): NumberedObjects {
    return numberDumpObjects(this.dump, task);
  }

  roots(task: Task): Iterable<Root> {
    return dumpLinks(this.dump, task).roots;
  }

  rootName({ kind, object, thread: serial, slot }: Root, task: Task): string {
    if (kind === 'class') return `class ${readerOf(this.dump).mirroredName(object)}`;
    const thread = serial === undefined ? undefined : listedThreads(this.dump, task).get(serial);
    if (!thread) return kind === 'unknown' ? 'unknown root' : kind;
    if (kind === 'thread') return `thread "${thread.name}"`;
    const frame = slot ? thread.stack.at(slot - 1) : undefined;
    if (!frame || !isFrame(frame)) return `${kind} of thread "${thread.name}"`;
    const { method, line } = frame;
    return `${kind} of thread "${thread.name}", frame ${method.className}.${method.name}${line === undefined ? '' : `:${line}`}`;
  }

  reportMissingRoots(task: Task): void {
    if (lacksFrameRoots(this.dump)) {
      const message =
        'this dump has no roots for stacks, as is usual with jhsdb, so what only a frame holds counts as garbage; open the core itself, or use "jcmd PID GC.heap_dump"';
      task.report({ kind: 'not-dumped', message });
    }
    if (!lacksVirtualFrames(this.dump)) return;
    const message =
      "this JDK's dumps lack the frames of virtual threads, so what only those hold has a lost holder; a core or a snapshot has them";
    task.report({ kind: 'not-dumped', message });
  }

  hiddenLinks(task: Task): readonly HiddenLink[] {
    return dumpLinks(this.dump, task).links;
  }

  hiddenEdgeName(from: Address, to: Address): string {
    return linkNames(this.dump).get(`${from} ${to}`) ?? '<class>';
  }

  /** A dump has the frames of a virtual thread as hidden links from that thread, and not in its stack chunks. */
  frozenFrames(): FrozenFrames {
    return { stepName: FRAMES_STEP, referencesOf: () => [], newRootsOf: () => [] };
  }

  markedObjects(): undefined {
    return undefined;
  }

  /** That depends on flags and on the free memory, which a dump does not have. */
  softReferenceExpiry(): () => boolean {
    return () => false;
  }

  /** An id without a record is normal in a whole dump. In any other, the dump's own problem says what is missing. */
  isDamagedRoot(): boolean {
    return false;
  }

  isDamagedHolder(): boolean {
    return false;
  }
}
