// The threads of a dump, with their stacks and the objects that their frames hold.

import { type Address, hex } from '../base/address.js';
import { groupsOf } from '../base/groups.js';
import { resolveOnceWithProblems } from '../base/resolver.js';
import type { Task } from '../base/task.js';
import { externalName } from '../formats/classfile/class-names.js';
import { readFrame, readTrace } from '../formats/hprof/heap-records.js';
import { DUMP, LINE } from '../formats/hprof/records.js';
import type { MethodInfo } from '../java/classes.js';
import { isVirtualThread, threadFacts } from '../java/thread-objects.js';
import {
  type Blocker,
  type Gap,
  isFrame,
  type StackFrame,
  type ThreadFacts,
  type ThreadSnapshot,
} from '../java/threads.js';
import { type Dump, dumpResolver } from './dump.js';
import { readerOf } from './reader.js';
import { rootsIn, type StatedRoot } from './root-records.js';

/** A dump does not say whether a frame was compiled, what it has locked, or what its variables are called. */
export interface DumpFrame extends StackFrame {
  readonly kind: 'java';
  /** The objects in its variables and operands. */
  readonly references: readonly Address[];
}

export interface DumpThread extends ThreadSnapshot {
  /** What the dump's roots know it by. It is 0 for a thread that only the heap has. */
  readonly serial: number;
  readonly stack: readonly (DumpFrame | Gap)[];
  readonly carries?: DumpThread;
  readonly model?: undefined;
  /** A dump knows nothing of native threads. */
  readonly platform?: undefined;
  readonly nativeId?: undefined;
}

const NO_MONITORS: readonly Address[] = [];

/** Gives the method and line of the frame with an id. Frames of one method share its MethodInfo. */
const frameReader = dumpResolver((dump): ((id: number) => Pick<StackFrame, 'method' | 'line'> | undefined) => {
  const { names } = dump.directory;
  const methods = new Map<string, MethodInfo>();
  return (id) => {
    const position = names.framePositions.get(id);
    if (position === undefined) return undefined;
    const { method: name, signature, sourceFile, classSerial, line } = readFrame(dump.cursor, position);
    const key = `${classSerial} ${name} ${signature}`;
    const file = dump.text(sourceFile);
    const method = methods.get(key) ?? {
      name: dump.text(name) ?? '<unknown>',
      className: externalName(
        dump.text(names.classNames.get(names.classIds.get(classSerial) ?? -1) ?? -1) ?? '<unknown>',
      ),
      sourceFile: file === 'Unknown Source' ? undefined : file,
      module: undefined,
      isNative: line === LINE.native,
      lineAt: () => undefined,
    };
    methods.set(key, method);
    return { method, line: line > 0 ? line : undefined };
  };
});

/** The roots in frames, by the serial number of their thread. */
const frameRoots = dumpResolver(
  (dump) =>
    new Map(
      groupsOf(
        [...rootsIn(dump)].filter(({ tag }) => tag === DUMP.frameRoot || tag === DUMP.jniLocal),
        ({ thread }) => thread,
      ),
    ),
);

function readStack(dump: Dump, serial: number, trace: number): DumpThread['stack'] {
  const { tracePositions, framePositions } = dump.directory.names;
  const position = tracePositions.get(trace);
  if (position === undefined || framePositions.size === 0) return [{ gap: 'the dump does not have this stack' }];
  const byDepth = new Map(groupsOf(frameRoots(dump).get(serial) ?? [], ({ detail }) => detail));
  const { thread, frames } = readTrace(dump.cursor, position);
  // jhsdb gives each thread the same empty trace, and numbers the threads of the real traces in another way.
  if (thread !== serial && frames.length === 0) return [{ gap: "the dump does not say which stack is this thread's" }];
  return frames.map((id, depth) => {
    const frame = frameReader(dump)(id);
    const references = [...new Set(byDepth.get(depth)?.map(({ object }) => object))];
    return frame
      ? { ...frame, kind: 'java', monitors: NO_MONITORS, references }
      : { gap: 'the dump does not have this frame' };
  });
}

/** A thread whose object may be missing, and whose stack is read when it is asked for. */
export function describeDumpThread(
  dump: Dump,
  object: Address,
  serial: number,
  stack: () => DumpThread['stack'],
  task: Task,
): DumpThread {
  const objects = readerOf(dump);
  const known = objects.tryClassOf(object)
    ? task.attempt(
        `the thread at ${hex(object)}`,
        (): { facts: ThreadFacts; isVirtual: boolean; awaited?: Blocker } => {
          const facts = threadFacts(objects, object);
          const blocker = facts.waitsIn === 'parking' ? objects.reference(object, 'parkBlocker') : 0;
          const awaited = blocker === 0 ? undefined : ({ how: 'parking to wait for', object: blocker } as const);
          return { facts, isVirtual: isVirtualThread(objects, object), awaited };
        },
      )
    : undefined;
  return {
    name: known?.facts.name ?? `unknown thread ${serial}`,
    object: known ? object : 0,
    serial,
    isVirtual: false,
    ...known,
    get stack() {
      return stack();
    },
  };
}

/** Through JDK 17 the roots come last, so a dump that is cut has only the traces of its threads. */
function threadRoots(dump: Dump): StatedRoot[] {
  const roots = [...rootsIn(dump)].filter(({ tag }) => tag === DUMP.threadRoot);
  // The hprof agent has a root for a thread that does not exist, to which it assigns what belongs to no other.
  if (dump.problems.length === 0) return roots.filter(({ object }) => readerOf(dump).tryClassOf(object));
  const { tracePositions } = dump.directory.names;
  const known = new Set(roots.map(({ thread }) => thread));
  const lost = [...tracePositions.keys()].flatMap((detail) => {
    const { thread } = readTrace(dump.cursor, tracePositions.get(detail) as number);
    return thread === 0 || known.has(thread) ? [] : { tag: DUMP.threadRoot, object: 0, thread, detail };
  });
  return [...roots, ...lost.sort((a, b) => a.thread - b.thread)];
}

/** The threads that the dump lists, by their serial numbers. */
export const listedThreads = resolveOnceWithProblems((dump: Dump, task): ReadonlyMap<number, DumpThread> => {
  const roots = threadRoots(dump);
  const threads = new Map<number, DumpThread>();
  for (const [index, { object, thread, detail }] of roots.entries()) {
    if (index % 1024 === 0) task.progress('Reading the threads', index, roots.length);
    threads.set(
      thread,
      describeDumpThread(dump, object, thread, () => readStack(dump, thread, detail), task),
    );
  }
  const byObject = new Map([...threads.values()].map((thread) => [thread.object, thread]));
  for (const thread of threads.values()) {
    const carrier =
      thread.isVirtual && task.attempt('a carrier', () => readerOf(dump).reference(thread.object, 'carrierThread'));
    if (carrier && byObject.has(carrier)) Object.assign(byObject.get(carrier) as DumpThread, { carries: thread });
  }
  return threads;
});

/**
 * The thread whose OutOfMemoryError made the JVM write the dump. The JVM marks it by putting that error's constructor on top of its
 * stack, though the thread has not called it.
 */
export function threadOutOfMemory(dump: Dump, task: Task): DumpThread | undefined {
  const isMarked = ({ stack: [top] }: DumpThread): boolean =>
    top !== undefined &&
    isFrame(top) &&
    top.method.className === 'java.lang.OutOfMemoryError' &&
    top.method.name === '<init>';
  const threads = [...listedThreads(dump, task).values()];
  return threads.flatMap((thread) => (thread.isVirtual ? [] : [thread.carries ?? thread, thread])).find(isMarked);
}
