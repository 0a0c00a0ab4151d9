// Lists all the GC roots of a VM but its classes: those of the VM itself, of each thread, and of pending references.

import { type Address, hex, rangeAt, WORD } from '../../../base/address.js';
import { AddressSet } from '../../../base/address-set.js';
import type { Task } from '../../../base/task.js';
import type { Root } from '../../../java/roots.js';
import type { Vm } from '../../../typedb/vm.js';
import { heapOf } from '../../gc/heap.js';
import type { OopReader } from '../../oops/oop-reader.js';
import { objectReader } from '../../oops/readers.js';
import { javaThreads } from '../../threads/java-threads.js';
import { THREAD_ROOTS } from './thread-roots.js';
import { VM_ROOTS } from './vm-roots.js';

function* readable(what: string, find: () => Iterable<Root>, task: Task): Generator<Root> {
  try {
    for (const root of find()) if (root.object !== 0) yield root;
  } catch (error) {
    task.recover(what, error);
  }
}

/** Through 8 the head of the list of pending references is a static field of Reference, and later a root of the VM. */
function pendingHead({ classes, references }: OopReader): Address {
  const type = classes.loaded.find(({ internalName }) => internalName === 'java/lang/ref/Reference');
  const field = type?.fields.find(({ name, isStatic }) => isStatic && name === 'pending');
  return type && field ? references.inHeap(type.mirror + field.offset) : 0;
}

/** References that wait for the Reference Handler are linked by `discovered`, which no oop map lists. */
function* pendingReferences(objects: OopReader, heads: readonly Address[]): Generator<Root> {
  const seen = new AddressSet(heapOf(objects.vm).spaces);
  for (let link of [pendingHead(objects), ...heads]) {
    while (objects.plausibleClass(link)?.referent && !seen.has(link)) {
      seen.add(link);
      link = objects.reference(link, 'discovered');
      yield { object: link, kind: 'pending reference' };
    }
  }
}

function* heldRoots(objects: OopReader, task: Task): Generator<Root> {
  const { vm } = objects;
  for (const [what, find] of Object.entries(VM_ROOTS)) yield* readable(what, () => find(objects), task);
  for (const thread of javaThreads(vm, task)) {
    for (const [what, find] of Object.entries(THREAD_ROOTS))
      yield* readable(`${what} of the thread at ${hex(thread.address)}`, () => find(objects, thread), task);
  }
}

function reportLost(objects: OopReader, { object, thread }: Root, task: Task): void {
  const what = `a frame of the thread at ${hex(thread ?? 0)}`;
  // Where the heap itself cannot be read, that is the problem.
  if (rangeAt(heapOf(objects.vm).spaces, object) && !task.attempt(what, () => objects.memory.bytes(object, WORD)))
    return;
  const message = `${what} refers to ${hex(object)}, where no object is, so what it held may count as garbage`;
  task.report({ kind: 'bad-reference', message, address: object });
}

/** The roots other than classes. Some may be stale, so the caller checks each. */
export function* runtimeRoots(vm: Vm, task: Task): Generator<Root> {
  const objects = objectReader(vm, task);
  const heads: Address[] = [];
  for (const root of heldRoots(objects, task)) {
    if (root.isExact && !objects.plausibleClass(root.object)) reportLost(objects, root, task);
    yield root;
    // The Reference Handler has the list that it is working through on its stack.
    const mayBeHead = root.kind === 'VM handle' || root.kind === 'stack' || root.kind === 'register';
    if (mayBeHead && task.attempt('the roots', () => objects.plausibleClass(root.object)?.referent))
      heads.push(root.object);
  }
  yield* readable('the pending references', () => pendingReferences(objects, heads), task);
}
