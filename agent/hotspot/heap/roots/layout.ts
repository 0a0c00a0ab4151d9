// The places, other than OopStorage, in which the VM keeps references for native code. Little of their layout is
// exported. See HotSpot's runtime/jniHandles.hpp and runtime/handles.hpp.

import { type Address, contains, hex, type Range, WORD } from '../../../base/address.js';
import { bounded, ImageError, probe } from '../../../base/errors.js';
import { fact } from '../../../typedb/fact.js';
import { isAmong } from '../../../typedb/layout.js';
import type { VmField } from '../../../typedb/type-database.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { growableArray } from '../../runtime/layout.js';

/** JNIHandleBlock::_pop_frame_link follows `_next` and `_last`. */
export const popFrameLinkOffset = fact({
  name: 'JNI local frames',
  source: 'assumed',
  check: 'a block of handles ends in four links',
  read: (vm) => vm.types.offset('JNIHandleBlock', '_next') + 2 * WORD,
  // Older ones have counters after those.
  holds: (vm, offset) => isAmong(vm, { until: 20 }) || vm.types.type('JNIHandleBlock').size === offset + 2 * WORD,
});

/** The slots of a JNIHandleBlock chain, and of the chains that PushLocalFrame has set aside beneath it. */
export function* handleBlockSlots(vm: Vm, first: Address): Generator<Address> {
  const capacity = vm.types.constant('JNIHandleBlock::block_size_in_oops');
  let count = 0;
  for (let head = vm.object('JNIHandleBlock', first); head.address !== 0; ) {
    for (let block = head; block.address !== 0; block = block.follow('_next')) {
      bounded(++count, 'entries in one chain');
      const used = block.number('_top');
      if (used < 0 || used > capacity)
        throw new ImageError('corrupt', `the block of handles at ${hex(block.address)} claims ${used}`, block.address);
      for (let index = 0; index < used; index++) yield block.addressOf('_handles') + WORD * index;
      // The blocks after one that is not full are kept for reuse, with stale contents.
      if (used < capacity) break;
    }
    head = vm.object('JNIHandleBlock', vm.memory.word(head.address + popFrameLinkOffset(vm)));
  }
}

/** A call from native code into Java sets the caller's JNI handles aside, in the word after its record of the thread. */
export function handlesSetAside(vm: Vm, threadField: Address, thread: Address): Address {
  if (vm.memory.word(threadField) !== thread)
    throw new ImageError('corrupt', `no call from native code is recorded at ${hex(threadField)}`, threadField);
  return vm.memory.word(threadField + WORD);
}

/** Thread::_handle_area follows `_osthread` and `_resource_area`. */
const HANDLE_AREA_AFTER_OS_THREAD = 2 * WORD;
const ARENA_WORDS = 8;
const CHUNK = { next: 0, length: WORD } as const;
const CHUNK_HEADER_SIZES = [2 * WORD, 3 * WORD, 4 * WORD];

/** The slots of the Handles that a thread's VM code holds. */
export function* handleAreaSlots({ memory, image }: Vm, thread: VMObject): Generator<Address> {
  const arena = memory.word(thread.addressOf('_osthread') + HANDLE_AREA_AFTER_OS_THREAD);
  const words = Array.from({ length: ARENA_WORDS }, (_, index) => memory.word(arena + WORD * index));
  const lengthOf = (chunk: Address): number => memory.word(chunk + CHUNK.length);
  // An Arena has its first chunk, its present one, and the used and the whole end of that, at an offset that varies.
  const at = words.findIndex((_, index) => {
    const [first, present, used, end] = words.slice(index);
    const isOrdered = present < used && used <= end && image.isMapped(first) && image.isMapped(present);
    return isOrdered && CHUNK_HEADER_SIZES.includes(end - present - lengthOf(present));
  });
  if (at < 0) throw new ImageError('unsupported', `its handle area at ${hex(arena)} has no known layout`, arena);
  const [first, present, used, end] = words.slice(at);
  const headerSize = end - present - lengthOf(present);
  for (let chunk = first, count = 0; ; chunk = memory.word(chunk + CHUNK.next)) {
    const start = chunk + headerSize;
    for (let slot = start; slot < (chunk === present ? used : start + lengthOf(chunk)); slot += WORD) yield slot;
    if (chunk === present) return;
    bounded(++count, 'entries in one chain');
  }
}

/** Before it had OopStorage for them, the VM kept objects in plain static fields. */
export const hasUnexportedStaticRoots = (vm: Vm): boolean => isAmong(vm, { until: 15 });

/** Those of them that it exports. */
export const exportedStaticRoots = ({ types }: Vm): VmField[] =>
  ['Universe', 'SystemDictionary']
    .flatMap((owner) => [...(types.findType(owner)?.fields.values() ?? [])])
    .filter(({ type, isStatic }) => isStatic && types.declared(type)?.isOop);

const LONGEST_LIST = 1 << 16;

/** The pointers in a GrowableArray. Undefined if none is at this address. */
export function listedPointers(vm: Vm, address: Address): Address[] | undefined {
  if (!vm.image.mayBeMalloced(address)) return undefined;
  const { length, data } = growableArray(vm, address);
  if (length < 0 || length > LONGEST_LIST || (length > 0 && !vm.image.mayBeMalloced(data))) return undefined;
  return Array.from({ length }, (_, index) => vm.memory.word(data + WORD * index));
}

/** A jvmtiDeferredLocalVariableSet has its variables after its method, its bci and up to two ids of its frame. */
const DEFERRED_SET = { variables: [16, 24, 32] } as const;
const DEFERRED_VARIABLE = { type: 0, value: WORD } as const;
const T_OBJECT = 12;

/** The slots of the objects that a debugger has put into locals of compiled frames, which get them when they next run. */
export function* deferredLocalSlots(vm: Vm, thread: VMObject, stack: Range): Generator<Address> {
  const { memory } = vm;
  // The field follows the last one that is exported. From 16 it leads to a JvmtiDeferredUpdates, whose list follows a count.
  const updates = memory.word(thread.addressOf('_vframe_array_last') + WORD);
  if (updates === 0) return;
  const unknown = new ImageError('unsupported', `the list at ${hex(updates)} has no known layout`, updates);
  const sets = listedPointers(vm, updates + (isAmong(vm, { since: 16 }) ? WORD : 0));
  if (!sets) throw unknown;
  for (const set of sets) {
    const lists = DEFERRED_SET.variables.map((offset) => memory.word(set + offset));
    const variables = lists
      .map((list) => !contains(stack, list) && probe(() => listedPointers(vm, list)))
      .find(Boolean);
    if (!variables) throw unknown;
    for (const variable of variables)
      if (memory.u8(variable + DEFERRED_VARIABLE.type) === T_OBJECT) yield variable + DEFERRED_VARIABLE.value;
  }
}
