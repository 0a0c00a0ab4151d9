import { type Address, hex } from '../../../base/address.js';
import { probe } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import { objectReader } from '../../../hotspot/oops/object-reader.js';
import { vmError } from '../../../hotspot/runtime/errors/layout.js';
import { FrameReader, isFrame, type StackEntry } from '../../../hotspot/threads/frames/frame-reader.js';
import { stackOf, walkChunks } from '../../../hotspot/threads/frames/stack-walk.js';
import { type JavaThread, javaThreads } from '../../../hotspot/threads/java-threads.js';
import { REGISTERS_MISSING } from '../../../hotspot/threads/missing-registers.js';
import {
  continuationOf,
  continuedThread,
  isVirtualThread,
  threadFacts,
} from '../../../hotspot/threads/thread-objects.js';
import { partialResolver, type Vm } from '../../../typedb/vm.js';
import { instancesOf } from '../../heap/find-objects.js';
import { blockerOf } from './blocker.js';
import { entriesOf, type ThreadInfo, withoutAwaitedMonitor } from './thread-info.js';
import { UnmountedThreads } from './unmounted-threads.js';

export interface ThreadDump {
  readonly threads: readonly ThreadInfo[];
  /** The java.util.concurrent locks that each thread object owns. */
  readonly synchronizers: ReadonlyMap<Address, readonly Address[]>;
}

export const OWNABLE = 'java/util/concurrent/locks/AbstractOwnableSynchronizer';

function withAwaited(reader: FrameReader, thread: ThreadInfo, task: Task): ThreadInfo {
  const awaited = task.attempt(`what "${thread.name}" waits for`, () => blockerOf(reader, thread));
  // A spread here is slow enough to show with thousands of threads.
  const { name, object, facts, isVirtual, platform, stack } = thread;
  return { name, object, facts, isVirtual, platform, awaited, stack: withoutAwaitedMonitor(stack, awaited) };
}

function mountedThread(
  reader: FrameReader,
  object: Address,
  task: Task,
  platform: JavaThread,
  onStack: StackEntry[],
): ThreadInfo {
  const facts = threadFacts(reader.objects, object);
  const frozen = entriesOf(facts.name, () => walkChunks(reader, continuationOf(reader.objects, object)), task);
  const [top] = onStack;
  const isMoving = platform.isRunning && (!top || (isFrame(top) && top.method.name === 'doYield'));
  const gap = isMoving
    ? [{ gap: 'its frames were moving between the stack and the heap, so some may be missing or repeated' }]
    : [];
  return withAwaited(
    reader,
    { name: facts.name, object, facts, isVirtual: true, platform, stack: [...gap, ...onStack, ...frozen] },
    task,
  );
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
    return mountedThread(reader, mounted, task, platform, stack.slice(0, carried));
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
    const unmounted = new UnmountedThreads(FrameReader.of(objects), task);
    const known = new Set(threads.map(({ object }) => object));
    const wanted = objects.classes.loaded.filter(
      (type) =>
        type.internalName === 'java/lang/VirtualThread' ||
        task.attempt(`the class ${type.name}`, () => type.extends(OWNABLE)),
    );
    for (const { address, type } of instancesOf(vm, wanted, task)) {
      try {
        if (isVirtualThread(objects, address)) {
          const thread = known.has(address) ? undefined : unmounted.read(address);
          if (thread) threads.push(thread);
        } else {
          const owner = objects.reference(address, 'exclusiveOwnerThread');
          if (owner !== 0 && !synchronizers.get(owner)?.push(address)) synchronizers.set(owner, [address]);
        }
      } catch (error) {
        task.recover(`the ${type.name} at ${hex(address)}`, error);
      }
    }
  });
  return { threads, synchronizers };
}
