import { type Address, hex } from '../../../base/address.js';
import { probe } from '../../../base/errors.js';
import { Task } from '../../../base/task.js';
import { objectReader } from '../../../hotspot/oops/object-reader.js';
import { REGISTERS_MISSING } from '../../../hotspot/oops/walk/trace-limits.js';
import { vmError } from '../../../hotspot/runtime/errors/layout.js';
import { FrameReader, isFrame, type StackEntry } from '../../../hotspot/threads/frames/frame-reader.js';
import { type Frames, stackOf, walkChunks } from '../../../hotspot/threads/frames/stack-walk.js';
import { type JavaThread, javaThreads } from '../../../hotspot/threads/java-threads.js';
import {
  continuationOf,
  continuedThread,
  isVirtualThread,
  type ThreadFacts,
  threadFacts,
} from '../../../hotspot/threads/thread-objects.js';
import { partialResolver, type Vm } from '../../../typedb/vm.js';
import { instancesOf } from '../../heap/find-objects.js';
import { type Blocker, blockerOf } from './blocker.js';

export interface ThreadInfo {
  readonly name: string;
  /** Its java.lang.Thread, or 0. */
  readonly object: Address;
  /** Absent where that object cannot be read. */
  readonly facts?: ThreadFacts;
  readonly isVirtual: boolean;
  /** The VM's thread that it is, or that carries it. */
  readonly platform?: JavaThread;
  /** The kernel's id for a thread that is no Java thread. */
  readonly nativeId?: number;
  /** The virtual thread that is mounted on it. */
  readonly carries?: ThreadInfo;
  /** Innermost first. A monitor that it is still waiting to lock is not among those of its frames. */
  readonly stack: readonly StackEntry[];
  readonly awaited?: Blocker;
}

export interface ThreadDump {
  readonly threads: readonly ThreadInfo[];
  /** The java.util.concurrent locks that each thread object owns. */
  readonly synchronizers: ReadonlyMap<Address, readonly Address[]>;
}

const MOST_FRAMES_KEPT = 200_000;

export const OWNABLE = 'java/util/concurrent/locks/AbstractOwnableSynchronizer';

function withAwaited(reader: FrameReader, thread: ThreadInfo, task: Task): ThreadInfo {
  const awaited = task.attempt(`what "${thread.name}" waits for`, () => blockerOf(reader, thread));
  // A spread here is slow enough to show with thousands of threads.
  const { name, object, facts, isVirtual, platform, stack } = thread;
  return { name, object, facts, isVirtual, platform, awaited, stack: withoutAwaitedMonitor(stack, awaited) };
}

function withoutAwaitedMonitor(stack: readonly StackEntry[], awaited: Blocker | undefined): readonly StackEntry[] {
  const [top] = stack;
  const isEntering =
    awaited?.how === 'waiting to lock' && top && isFrame(top) && [awaited.object, 0].includes(top.monitors[0]);
  return isEntering ? stack.with(0, { ...top, monitors: top.monitors.slice(1) }) : stack;
}

function entriesOf(name: string, walk: () => Frames, task: Task): StackEntry[] {
  const what = `the stack of "${name}"`;
  const { entries = [{ gap: 'the stack cannot be read' }], failure } = task.attempt(what, walk) ?? {};
  if (failure) task.recover(what, failure);
  return entries;
}

function virtualThread(
  reader: FrameReader,
  object: Address,
  task: Task,
  platform?: JavaThread,
  onStack: StackEntry[] = [],
): ThreadInfo {
  const facts = threadFacts(reader.objects, object);
  const frozen = entriesOf(facts.name, () => walkChunks(reader, continuationOf(reader.objects, object)), task);
  const [top] = onStack;
  const isMoving = platform?.isRunning && (!top || (isFrame(top) && top.method.name === 'doYield'));
  const gap = isMoving
    ? [{ gap: 'its frames were moving between the stack and the heap, so some may be missing or repeated' }]
    : [];
  return withAwaited(
    reader,
    { name: facts.name, object, facts, isVirtual: true, platform, stack: [...gap, ...onStack, ...frozen] },
    task,
  );
}

/** Millions of frames do not fit in memory, so these are read again each time. Their problems were reported the first time. */
function withoutKeptStack(reader: FrameReader, { name, object, facts, awaited }: ThreadInfo): ThreadInfo {
  return {
    name,
    object,
    facts,
    awaited,
    isVirtual: true,
    get stack() {
      const stack = entriesOf(name, () => walkChunks(reader, continuationOf(reader.objects, object)), new Task());
      return withoutAwaitedMonitor(stack, awaited);
    },
  };
}

/** A platform thread, with the virtual thread that it carries. */
export function describeThread(vm: Vm, platform: JavaThread, task: Task): ThreadInfo {
  const reader = FrameReader.of(objectReader(vm, task));
  const what = `the thread at ${hex(platform.address)}`;
  const object = task.attempt(what, () => platform.object) ?? 0;
  const facts = object === 0 ? undefined : task.attempt(what, () => threadFacts(reader.objects, object));
  const name = facts?.name ?? `thread at ${hex(platform.address)}`;
  let carried = 0;
  const stack = entriesOf(
    name,
    () => {
      const walked = stackOf(reader.objects, platform);
      carried = walked.carried;
      return walked;
    },
    task,
  );
  const carries = task.attempt(`the virtual thread on "${name}"`, () => {
    const mounted = (carried > 0 && continuedThread(reader.objects, object)) || platform.mountedThread;
    if (mounted === 0 || !isVirtualThread(reader.objects, mounted)) return undefined;
    return virtualThread(reader, mounted, task, platform, stack.slice(0, carried));
  });
  const thread = { name, object, facts, isVirtual: false, platform, stack };
  return carries ? { ...thread, carries, stack: stack.slice(carried) } : withAwaited(reader, thread, task);
}

/** The platform threads and those mounted on them, which can be had without walking the heap. */
export const runningThreads = partialResolver((vm, task): ThreadInfo[] => {
  // It has the registers of a thread that crashed.
  task.attempt("the VM's record of a fatal error", () => vmError(vm));
  return javaThreads(vm, task).flatMap((platform, index, all) => {
    task.progress('Reading stacks', index, all.length);
    const thread = describeThread(vm, platform, task);
    // While its pages are in the cache. Whoever needs these reports a failure.
    probe(() => [platform.tid, platform.osState, platform.lastJavaSp, platform.isRunning]);
    return thread.carries ? [thread, thread.carries] : [thread];
  });
});

/** Every thread. Unmounted virtual threads, and the locks that a thread owns, are known only to the heap. */
export const threadDump = partialResolver((vm, task) =>
  // No thread or lock that matters is held by a register alone.
  task.disregarding(REGISTERS_MISSING, (own) => dumpThreads(vm, own)),
);

function dumpThreads(vm: Vm, task: Task): ThreadDump {
  const threads = [...runningThreads(vm, task)];
  const synchronizers = new Map<Address, Address[]>();
  task.attempt('virtual threads and locks', () => {
    const objects = objectReader(vm, task);
    const reader = FrameReader.of(objects);
    let framesKept = 0;
    const known = new Set(threads.map(({ object }) => object));
    const wanted = objects.classes.loaded.filter(
      (type) =>
        type.internalName === 'java/lang/VirtualThread' ||
        task.attempt(`the class ${type.name}`, () => type.extends(OWNABLE)),
    );
    for (const { address, type } of instancesOf(vm, wanted, task)) {
      task.attempt(`the ${type.name} at ${hex(address)}`, () => {
        if (!isVirtualThread(objects, address)) {
          const owner = objects.reference(address, 'exclusiveOwnerThread');
          if (owner !== 0 && !synchronizers.get(owner)?.push(address)) synchronizers.set(owner, [address]);
        } else if (!known.has(address) && !/NEW|TERMINATED/.test(threadFacts(objects, address).state)) {
          const thread = virtualThread(reader, address, task);
          framesKept += thread.stack.length;
          threads.push(framesKept > MOST_FRAMES_KEPT ? withoutKeptStack(reader, thread) : thread);
        }
      });
    }
  });
  return { threads, synchronizers };
}
