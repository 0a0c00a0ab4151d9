// Finds the handles by which a class loader keeps objects alive. See classfile/classLoaderData.hpp.

import { type Address, hex, WORD } from '../../../base/address.js';
import { bounded, ImageError, probe } from '../../../base/errors.js';
import { fact } from '../../../typedb/fact.js';
import { isAmong, optionalField } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';
import { klassLayout } from '../layout.js';

/** A ChunkedHandleList::Chunk. The JNIHandleBlock that early releases use in its place has the same shape. */
const CHUNK = { capacity: 32, size: 256, next: 264 } as const;

function* slotsFrom({ memory }: Vm, head: Address): Generator<Address> {
  for (let chunk = head, count = 0; chunk !== 0; chunk = memory.word(chunk + CHUNK.next)) {
    bounded(++count, 'entries in one chain');
    const size = memory.u32(chunk + CHUNK.size);
    if (size > CHUNK.capacity)
      throw new ImageError('corrupt', `the chunk of handles at ${hex(chunk)} claims ${size}`, chunk);
    for (let index = 0; index < size; index++) yield chunk + WORD * index;
  }
}

/** The handle to the array of the strings, method types and call sites that a class's constant pool has resolved. */
export function resolvedReferencesField(vm: Vm, klass: Address): Address | undefined {
  const pool = vm.object('InstanceKlass', klass).follow('_constants');
  const isInCache = optionalField(vm, 'ConstantPoolCache', '_resolved_references', { since: 11 }) !== undefined;
  const holder = pool.address !== 0 && isInCache ? pool.follow('_cache') : pool;
  return holder.address === 0 ? undefined : holder.addressOf('_resolved_references');
}

function searchHandles(vm: Vm): number {
  const { memory } = vm;
  const { objectClass, loaderData, mirror, mirrorIsHandle } = klassLayout(vm);
  const known = memory.word(mirrorIsHandle ? objectClass + mirror : (resolvedReferencesField(vm, objectClass) ?? 0));
  const boot = memory.word(objectClass + loaderData);
  const hasKnown = (head: Address): boolean => {
    for (const slot of slotsFrom(vm, head)) if (slot === known) return true;
    return false;
  };
  for (let offset = 0; offset < vm.types.type('ClassLoaderData').size; offset += WORD) {
    const head = memory.word(boot + offset);
    if (probe(() => memory.u32(head + CHUNK.size) > 0 && hasKnown(head))) return offset;
  }
  throw new ImageError('unsupported', "no field of the boot loader's data checks out as its list of handles", boot);
}

/** The offset of ClassLoaderData::_handles. */
export const handlesOffset = fact({
  name: "loaders' handles",
  source: 'derived by a scan',
  check: "the boot loader's list has one of Object's handles",
  read: searchHandles,
});

/** Whether a ClassLoaderData is that of one hidden or anonymous class. Where no flag is exported, the class's name tells. */
export function hasClassMirrorHolder(vm: Vm, loaderData: Address, className: () => string): boolean {
  const names = ['_has_class_mirror_holder', '_is_unsafe_anonymous', '_is_anonymous'];
  const flag = optionalField(vm, 'ClassLoaderData', names, { since: 11 });
  return flag ? vm.memory.u8(loaderData + flag.offset) !== 0 : className().includes('/');
}

/** The slots of all that the VM keeps for as long as a loader lives: mirrors, modules, constants and other loaders. */
export function* loaderHandleSlots(vm: Vm, loaderData: Address): Generator<Address> {
  yield* slotsFrom(vm, vm.memory.word(loaderData + handlesOffset(vm)));
  // Before 11, ClassLoaderData::record_dependency keeps a list in the heap, whose head follows the loader.
  if (isAmong(vm, { until: 10 })) yield loaderData + vm.types.offset('ClassLoaderData', '_class_loader') + WORD;
}

/** A debugger's breakpoint keeps its class alive. From 16 it does so by a handle, which is a root like any other. */
export const keepsBreakpointHolder = (vm: Vm, { isArray, address }: { isArray: boolean; address: Address }): boolean =>
  !isArray && isAmong(vm, { until: 15 }) && vm.object('InstanceKlass', address).pointer('_breakpoints') !== 0;
