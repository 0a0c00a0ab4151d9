// What `whatis` says of memory outside the Java heap.

import { type Address, contains, hex, sizeOf } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import { metaspaceReader, metaspaceReservations } from '../../../hotspot/metaspace/chunks.js';
import { objectReader } from '../../../hotspot/oops/readers.js';
import { CHUNK } from '../../../process/malloc/arenas.js';
import type { Vm } from '../../../typedb/vm.js';
import { nativeBuffers } from '../../memory/buffers.js';
import { chunkAt } from '../../memory/malloc-use.js';
import type { Place } from './place.js';

export function inMetaspace(vm: Vm, address: Address, task: Task): Place[] {
  if (!metaspaceReservations(vm).some((range) => contains(range, address))) return [];
  const objects = objectReader(vm, task);
  for (const { address: loaderData, object } of objects.classes.loaders) {
    const chunk = metaspaceReader(vm)(loaderData).chunks.find((each) => contains(each, address));
    const name = object === 0 ? 'the bootstrap loader' : `${objects.classOf(object).name}@${hex(object)}`;
    if (chunk) return [{ kind: 'metaspace', name, start: chunk.start, detail: `a chunk of ${sizeOf(chunk)} bytes` }];
  }
  return [{ kind: 'metaspace', name: 'no loader has it' }];
}

export function inNativeMemory(vm: Vm, address: Address, task: Task): Place[] {
  if (vm.image.libraryAt(address)) return [];
  const chunk = chunkAt(vm, address, task);
  // The answer should name the buffer or segment, and not the cleanup action that covers the same memory.
  const buffer = nativeBuffers(vm, task).find((each) => !each.isCleanup && contains(each, address));
  const places: Place[] = [];
  if (chunk)
    places.push({
      kind: 'malloc chunk',
      name: chunk.isFree ? 'free' : 'in use',
      start: chunk.start + CHUNK.data,
      detail: `${sizeOf(chunk)} bytes with its header`,
    });
  if (buffer) {
    const name = `${objectReader(vm, task).classOf(buffer.object).name}@${hex(buffer.object)}`;
    places.push({ kind: 'buffer', name, start: buffer.start, detail: `${sizeOf(buffer)} bytes, ${buffer.kind}` });
  }
  return places;
}
