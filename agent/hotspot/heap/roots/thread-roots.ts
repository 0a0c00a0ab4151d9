// Finds all that one thread keeps alive: its own fields, its handles, its frames and the code that it runs.

import { type Address, rangeAt } from '../../../base/address.js';
import type { Root, RootKind } from '../../../java/roots.js';
import { isFrame } from '../../../java/threads.js';
import { heapOf } from '../../gc/heap.js';
import { embeddedObjects } from '../../oops/embedded-objects.js';
import type { OopReader } from '../../oops/oop-reader.js';
import { stackOf } from '../../threads/frames/stack-walk.js';
import type { JavaThread } from '../../threads/java-threads.js';
import { threadReferenceFields } from '../../threads/layout.js';
import { lockStackSlots } from '../../threads/monitors/layout.js';
import { deferredLocalSlots, handleAreaSlots, handleBlockSlots, handlesSetAside } from './layout.js';
import { stackRoots } from './stack-roots.js';

type RootSource = (objects: OopReader, thread: JavaThread) => Iterable<Root>;

function* rootsIn(objects: OopReader, thread: JavaThread, kind: RootKind, slots: Iterable<Address>): Generator<Root> {
  for (const slot of slots) {
    const object = thread.rootIn(slot);
    // A free slot of a block of handles points to the next free one.
    if (rangeAt(heapOf(objects.vm).spaces, object)) yield { object, kind, thread: thread.address };
  }
}

const fieldRoots: RootSource = ({ vm }, thread) =>
  threadReferenceFields(vm).map((field) => ({
    object: thread.referenceIn(field),
    kind: 'thread',
    thread: thread.address,
  }));

const jniLocals: RootSource = function* (objects, thread) {
  const { vm } = objects;
  const inBlocks = (first: Address): Iterable<Root> =>
    rootsIn(objects, thread, 'JNI local', handleBlockSlots(vm, first));
  yield* inBlocks(thread.fields.pointer('_active_handles'));
  const { callsFromNative, failure } = stackOf(objects, thread);
  for (const call of callsFromNative) yield* inBlocks(handlesSetAside(vm, call, thread.address));
  if (failure) throw failure;
};

const vmCodeRoots: RootSource = function* (objects, thread) {
  yield* rootsIn(objects, thread, 'monitor', lockStackSlots(objects.vm, thread.fields));
  yield* rootsIn(objects, thread, 'VM code', handleAreaSlots(objects.vm, thread.fields));
};

const debuggerLocals: RootSource = (objects, thread) =>
  rootsIn(objects, thread, 'debugger', deferredLocalSlots(objects.vm, thread.fields, thread.stack));

/** A method that is running keeps its class alive, and compiled code also the objects that it names. */
const codeRoots: RootSource = function* (objects, thread) {
  const { entries, nmethods } = stackOf(objects, thread);
  for (const holder of new Set(entries.filter(isFrame).map(({ method }) => method.holder)))
    yield { object: holder?.mirror ?? 0, kind: 'running code', thread: thread.address };
  for (const blob of nmethods)
    for (const object of embeddedObjects(objects, blob)) yield { object, kind: 'running code', thread: thread.address };
};

/**
 * The sources of a thread's roots, each under the name that a problem would call it. If two hold one object, the earlier
 * one names it.
 */
export const THREAD_ROOTS: Readonly<Record<string, RootSource>> = {
  'the fields': fieldRoots,
  'the JNI local references': jniLocals,
  'the stack': stackRoots,
  'the locals that a debugger has set': debuggerLocals,
  'the running code': codeRoots,
  "the VM's handles": vmCodeRoots,
};
