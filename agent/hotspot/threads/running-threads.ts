// Describes each platform thread, and the virtual thread that is mounted on it: its name, state and stack, and what it
// waits for.

import { type Address, hex } from '../../base/address.js';
import { reportedElsewhere } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import { isVirtualThread, threadFacts } from '../../java/thread-objects.js';
import { isFrame } from '../../java/threads.js';
import { partialResolver, type Vm } from '../../typedb/vm.js';
import { objectReader } from '../oops/readers.js';
import { vmError } from '../runtime/errors/vm-error.js';
import { blockerOf } from './blocker.js';
import { continuationOf, continuedThread } from './continuations.js';
import { FrameReader, type StackEntry } from './frames/frame-reader.js';
import { stackOf, walkChunks } from './frames/stack-walk.js';
import { type JavaThread, javaThreads } from './java-threads.js';
import { entriesOf, type ThreadInfo, withoutAwaitedMonitor } from './thread-info.js';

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
  // A thread that crashed gets its registers from this record, so a failure to read it is reported here.
  task.attempt("the VM's record of a fatal error", () => vmError(vm));
  return javaThreads(vm, task).flatMap((platform, index, all) => {
    task.progress('Reading stacks', index, all.length);
    const thread = describeThread(vm, platform, task);
    // These are read now, while the thread's pages are in the memory cache. Whoever uses them later reports a failure.
    reportedElsewhere(() => [platform.tid, platform.osState, platform.lastJavaSp, platform.isRunning]);
    return thread.carries ? [thread, thread.carries] : [thread];
  });
});
