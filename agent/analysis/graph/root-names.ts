import { probe } from '../../formats/errors.js';
import { Task } from '../../formats/task.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import type { ObjectReader } from '../../vm/oops/object-reader.js';
import { isConservative, type Root } from '../../vm/roots/root.js';
import { isFrame, type JavaFrame } from '../../vm/threads/frames.js';
import type { JavaThread } from '../../vm/threads/java-threads.js';
import { describeThread, type ThreadInfo } from '../threads/thread-dump.js';

/** The thread, which may be a mounted virtual one, and the frame that a slot of a platform thread's stack belongs to. */
export function frameOfSlot(carrier: ThreadInfo, slot: number | undefined): { thread: ThreadInfo; frame?: JavaFrame } {
  const bounds = carrier.platform?.stack;
  for (const thread of slot === undefined || !bounds ? [] : [carrier.carries ?? carrier, carrier]) {
    // The frames that are inlined into one share its slots, and the outermost stands for them all.
    const frame = thread.stack
      .filter(isFrame)
      .find(({ end, kind }) => kind !== 'inlined' && end > (slot ?? 0) && end <= (bounds?.end ?? 0));
    if (frame) return { thread, frame };
  }
  return { thread: carrier };
}

const knownThreads = resolver(() => new Map<JavaThread, ThreadInfo>());

function described(vm: Vm, platform: JavaThread): ThreadInfo {
  const thread = knownThreads(vm).get(platform) ?? describeThread(vm, platform, new Task());
  knownThreads(vm).set(platform, thread);
  return thread;
}

/** Why a root is one, in words. */
export function rootName(objects: ObjectReader, root: Root): string {
  const { kind, object, store, slot } = root;
  if (kind === 'class') return `class ${probe(() => objects.mirrored(object)?.name) ?? 'object'}`;
  if (!root.thread) {
    const detail = isConservative(root) ? 'conservative' : store;
    return detail && kind !== 'JNI global' ? `${kind} (${detail})` : kind;
  }
  const platform = root.thread;
  // A stack that cannot be decoded costs the label its frame, and leaves the answer whole.
  const { thread, frame } = probe(() => frameOfSlot(described(objects.vm, platform), slot)) ?? {};
  const place = frame
    ? `, frame ${frame.method.className}.${frame.method.name}${frame.line === undefined ? '' : `:${frame.line}`}`
    : '';
  return `${kind === 'thread' ? '' : `${kind} of `}thread "${thread?.name}"${place}${isConservative(root) ? ' (conservative)' : ''}`;
}
