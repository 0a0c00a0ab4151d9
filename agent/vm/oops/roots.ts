import { bounded, probe } from '../../formats/errors.js';
import type { Task } from '../../formats/task.js';
import { oopStorages } from '../../layout/oop-storage.js';
import { type Address, alignDown, contains, WORD } from '../../memory/address.js';
import type { Vm } from '../../typedb/vm.js';
import type { JavaClass } from '../classes/java-class.js';
import { FrameReader, isFrame } from '../threads/frames.js';
import { type JavaThread, javaThreads } from '../threads/java-threads.js';
import { walkThread } from '../threads/stack-walk.js';
import { candidatesIn, stackCandidates } from './candidates.js';
import { type ObjectReader, objectReader } from './object-reader.js';
import { referenceReader } from './references.js';

export type RootKind =
  'class' | 'class loader' | 'JNI global' | 'VM handle' | 'weak handle' | 'thread' | 'JNI local' | 'stack' | 'register';

/** A reference from outside the heap. One from a stack or a register counts only if an object starts there. */
export interface Root {
  readonly object: Address;
  readonly kind: RootKind;
  /** The name of the store that holds a handle. */
  readonly store?: string;
  readonly thread?: JavaThread;
  /** Where on its thread's stack it is. */
  readonly slot?: Address;
}

export const isConservative = ({ kind }: Root): boolean => kind === 'stack' || kind === 'register';

/** Code may keep data this far below the stack pointer. */
const RED_ZONE = 128;

/** The array of the strings, method types and call sites that a class's constant pool has resolved, or 0. */
export function resolvedConstants(vm: Vm, type: JavaClass): Address {
  if (type.isArray) return 0;
  const pool = vm.object('InstanceKlass', type.address).follow('_constants');
  const holder = pool.address === 0 || pool.has('_resolved_references') ? pool : pool.follow('_cache');
  return holder.address === 0 ? 0 : referenceReader(vm).inVmField(holder.addressOf('_resolved_references'), true);
}

function* handleBlockSlots(vm: Vm, first: Address): Generator<Address> {
  const capacity = vm.types.constant('JNIHandleBlock::block_size_in_oops');
  for (let block = vm.object('JNIHandleBlock', first), count = 0; block.address !== 0; block = block.follow('_next')) {
    bounded(++count, 'entries in one chain');
    const used = Math.min(block.number('_top'), capacity);
    for (let index = 0; index < used; index++) yield block.addressOf('_handles') + WORD * index;
    // The blocks after one that is not full are kept for reuse, with stale contents.
    if (used < capacity) return;
  }
}

function* handleRoots(vm: Vm): Generator<Root> {
  const references = referenceReader(vm);
  const globals = vm.types.field('JNIHandles', '_global_handles');
  if (globals.type?.startsWith('JNIHandleBlock')) {
    for (const slot of handleBlockSlots(vm, vm.memory.word(globals.address)))
      yield { object: references.outsideHeap(slot), kind: 'JNI global' };
  }
  for (const { name, slots } of globals.type?.startsWith('OopStorage') ? oopStorages(vm) : []) {
    const kind = /weak/i.test(name) ? 'weak handle' : name === 'JNI Global' ? 'JNI global' : 'VM handle';
    for (const slot of slots()) yield { object: references.outsideHeap(slot), kind, store: name };
  }
  // Through 11 the VM keeps some objects in plain static fields.
  for (const owner of ['Universe', 'SystemDictionary']) {
    for (const { name, type, isStatic, address } of vm.types.findType(owner)?.fields.values() ?? []) {
      if (isStatic && vm.types.declared(type)?.isOop)
        yield { object: references.outsideHeap(address), kind: 'VM handle', store: `${owner}::${name}` };
    }
  }
}

function* threadRoots(objects: ObjectReader, thread: JavaThread): Generator<Root> {
  const { vm, memory } = objects;
  for (const field of ['_threadObj', '_vthread', '_scopedValueCache', '_pending_exception', '_exception_oop']) {
    if (thread.fields.has(field)) yield { object: thread.referenceIn(field), kind: 'thread', thread };
  }
  for (const slot of handleBlockSlots(vm, thread.fields.pointer('_active_handles'))) {
    for (const object of candidatesIn(vm, memory.u32(slot), memory.u32(slot + 4)).slice(0, 2))
      yield { object, kind: 'JNI local', thread };
  }
  const registers = thread.isRunning ? (thread.registers ?? []) : [];
  for (const value of registers) {
    for (const object of candidatesIn(vm, Number(value & 0xffffffffn), Number(value >> 32n)))
      yield { object, kind: 'register', thread };
  }
  // Native frames hold only handles, and stale words, so the scan runs from the last Java frame to the first.
  const top =
    thread.fields.struct('_anchor').pointer('_last_Java_sp') || Number(registers[vm.image.core.cpu.sp] ?? 0) - RED_ZONE;
  if (!contains(thread.stack, top)) return;
  const first = probe(() => walkThread(new FrameReader(objects), thread).entries.at(-1));
  const end = first && isFrame(first) ? Math.min(first.end, thread.stack.end) : thread.stack.end;
  for (const candidate of stackCandidates(vm, { start: alignDown(top, WORD), end }))
    yield { ...candidate, kind: 'stack', thread };
}

/** The roots other than classes, exact ones first. Some may be null or stale, so the caller checks each. */
export function runtimeRoots(vm: Vm, task: Task): Root[] {
  const roots: Root[] = [];
  const collect = (what: string, found: Iterable<Root>): void =>
    task.attempt(what, () => {
      for (const root of found) if (root.object !== 0) roots.push(root);
    });
  collect("the VM's handles", handleRoots(vm));
  for (const thread of javaThreads(vm, task)) collect("a thread's roots", threadRoots(objectReader(vm, task), thread));
  return [...roots.filter((root) => !isConservative(root)), ...roots.filter(isConservative)];
}

/** What the VM keeps for a loaded class: its mirror, its constants and its loader. */
export function classObjects(
  objects: ObjectReader,
  type: JavaClass,
): { mirror: Address; constants: Address; loader: Address } {
  return {
    mirror: type.mirror,
    constants: resolvedConstants(objects.vm, type),
    loader: objects.classes.loaderOf(type)?.object ?? 0,
  };
}

export function allRoots(vm: Vm, task: Task): Root[] {
  const objects = objectReader(vm, task);
  const ofClasses = objects.classes.loaded
    .flatMap((type) => Object.values(task.attempt(`the class ${type.name}`, () => classObjects(objects, type)) ?? {}))
    .map((object): Root => ({ object, kind: 'class' }));
  return [...ofClasses, ...runtimeRoots(vm, task)];
}
