// Says in words why an object is a GC root: which class, thread, frame and variable holds it.

import type { Address } from '../../../base/address.js';
import { Task } from '../../../base/task.js';
import { isConservative, type Root } from '../../../java/roots.js';
import { isFrame } from '../../../java/threads.js';
import { resolver, type Vm } from '../../../typedb/vm.js';
import type { OopReader } from '../../oops/oop-reader.js';
import { FrameReader, type JavaFrame } from '../../threads/frames/frame-reader.js';
import { type Local, localsOf } from '../../threads/frames/locals.js';
import { type JavaThread, javaThreads } from '../../threads/java-threads.js';
import { describeThread } from '../../threads/running-threads.js';
import type { ThreadInfo } from '../../threads/thread-info.js';

/**
 * The thread and the frame that a slot on a platform thread's stack belongs to. The thread may be a virtual one that is
 * mounted there.
 */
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

const knownThreads = resolver(() => new Map<JavaThread, { thread: ThreadInfo; own: Task }>());

function described(vm: Vm, platform: JavaThread, task: Task): ThreadInfo {
  const own = new Task(task.progress);
  const known = knownThreads(vm).get(platform) ?? { thread: describeThread(vm, platform, own), own };
  knownThreads(vm).set(platform, known);
  task.absorb(known.own);
  return known.thread;
}

/** Why a root is one, in words. */
export function rootName(objects: OopReader, root: Root, task: Task): string {
  const { kind, object, store, slot } = root;
  if (kind === 'class') return `class ${objects.mirroredName(object)}`;
  if (!root.thread) {
    const detail = isConservative(root) ? 'conservative' : store;
    return detail && kind !== 'JNI global' ? `${kind} (${detail})` : kind;
  }
  const platform = threadsByAddress(objects.vm).get(root.thread);
  if (!platform) return kind;
  const { thread, frame: outermost } = frameOfSlot(described(objects.vm, platform, task), slot);
  const variable =
    outermost && root.isExact
      ? task.attempt("a variable's name", () => variableHolding(objects, thread, outermost, object))
      : undefined;
  const frame = variable?.frame ?? outermost;
  const line = frame?.line === undefined ? '' : `:${frame.line}`;
  return [
    kind === 'thread' ? '' : `${kind} of `,
    `thread "${thread.name}"`,
    frame ? `, frame ${frame.method.className}.${frame.method.name}${line}` : '',
    variable ? `, variable ${variable.name}` : '',
    isConservative(root) ? ' (conservative)' : '',
  ].join('');
}

function pathAmong(locals: readonly Local[], object: Address): string | undefined {
  for (const { name, value } of locals) {
    if (value.kind === 'reference' && value.address === object) return name;
    const inner = value.kind === 'scalar-replaced' ? pathAmong(value.fields ?? [], object) : undefined;
    if (inner) return inner.startsWith('[') ? name + inner : `${name}.${inner}`;
  }
  return undefined;
}

/**
 * The local variable that holds an object, among all the Java frames that are inlined into one compiled frame. The
 * outermost is tried first.
 */
function variableHolding(
  objects: OopReader,
  { stack }: ThreadInfo,
  { end }: JavaFrame,
  object: Address,
): { frame: JavaFrame; name: string } | undefined {
  const reader = FrameReader.of(objects);
  for (const frame of stack
    .filter(isFrame)
    .filter((each) => each.end === end)
    .reverse()) {
    const name = pathAmong(localsOf(reader, frame), object);
    if (name) return { frame, name };
  }
  return undefined;
}

/** Building the graph has already reported any thread that cannot be read. */
const threadsByAddress = resolver(
  (vm) => new Map(javaThreads(vm, Task.reportedElsewhere()).map((thread) => [thread.address, thread])),
);
