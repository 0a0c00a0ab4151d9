import type { Address } from '../../base/address.js';
import { AddressList } from '../../base/address-list.js';
import { type AddressBits, AddressSet } from '../../base/address-set.js';
import type { Task } from '../../base/task.js';
import { heapOf } from '../../hotspot/gc/heap.js';
import { type ObjectReader, objectReader } from '../../hotspot/oops/object-reader.js';
import type { HeapJob } from '../../hotspot/oops/parts/heap-job.js';
import { walkInParts } from '../../hotspot/oops/parts/walk-in-parts.js';
import type { Vm } from '../../typedb/vm.js';
import { ENCODINGS, excerptOf, Search } from './text-search.js';

const BUILDER = 'java/lang/AbstractStringBuilder';

/** Gives the arrays that match. */
export const SEARCH_ARRAYS: HeapJob<string | RegExp, Float64Array> = {
  label: 'Searching',
  prepare(vm, wanted, ownTask) {
    const objects = objectReader(vm, ownTask);
    const search = new Search(wanted);
    const { byId } = objects.classes;
    const { arrayLengthOffset } = objects.layout;
    const isText = Uint8Array.from(byId, ({ name }) => Number(Object.hasOwn(ENCODINGS, name)));
    return (walk, task) => {
      const found = new AddressList();
      for (const { base, bytes, words, length, count, offsets, classIds, sizes } of walk) {
        const mayMatch = search.within(Buffer.from(bytes.buffer, 0, length));
        // Only the last object can run past the window.
        for (let index = mayMatch ? 0 : count - 1; index < count; index++) {
          if (!isText[classIds[index]]) continue;
          const offset = offsets[index];
          const { baseSize, elementShift } = byId[classIds[index]];
          const start = offset + baseSize;
          const isInWindow = offset + sizes[index] <= length;
          if (isInWindow && !mayMatch?.(start, start + (words[(offset + arrayLengthOffset) >> 2] << elementShift)))
            continue;
          const array = base + offset;
          if (task.attempt('an array', () => excerptOf(objects, array, search)) !== undefined) found.push(array);
        }
      }
      return found.toArray();
    };
  },
};

/** Gives the Strings and builders whose array is in a set. */
export const FIND_OWNERS: HeapJob<AddressBits, Float64Array> = {
  label: 'Finding the strings',
  prepare(vm, bits, ownTask) {
    const objects = objectReader(vm, ownTask);
    const arrays = new AddressSet(bits);
    const valueOffsets = Int32Array.from(objects.classes.byId, (type) => {
      const isText = type.isLoaded && (type.name === 'java.lang.String' || (!type.isArray && type.extends(BUILDER)));
      return (isText && type.field('value')?.offset) || -1;
    });
    return (walk, task) => {
      const found = new AddressList();
      for (const { base, bytes, length, offsets, classIds, count } of walk) {
        let isKept = false;
        for (let index = 0; index < count; index++) {
          if (!(valueOffsets[classIds[index]] > 0)) continue;
          if (!isKept) vm.memory.keep(base, bytes.subarray(0, length));
          isKept = true;
          const object = base + offsets[index];
          const array = task.attempt('a string', () =>
            objects.references.inHeap(object + valueOffsets[classIds[index]]),
          );
          if (arrays.has(array ?? 0)) found.push(object);
        }
      }
      return found.toArray();
    };
  },
};

/** The text of a String or a builder. A builder's array goes on past that. */
function textOfObject(objects: ObjectReader, object: Address, most: number = Number.POSITIVE_INFINITY): string {
  const isBuilder = objects.classOf(object).extends(BUILDER);
  return objects.string(object, Math.min(most, isBuilder ? Number(objects.primitive(object, 'count')) : most)).text;
}

/** The text of a String or builder, or that around the match in an array. */
export function hitText(objects: ObjectReader, hit: Address, search: Search, most: number): string {
  const text = objects.classOf(hit).isArray
    ? (excerptOf(objects, hit, search) ?? '')
    : textOfObject(objects, hit, most + 1);
  return text.length > most ? `${text.slice(0, most)}…` : text;
}

/** The Strings and builders that match, and the arrays that do and belong to none of those. Garbage too. */
export function findText(vm: Vm, wanted: string | RegExp, task: Task): AddressSet {
  const arrays = new AddressSet(heapOf(vm).spaces, 'shared');
  for (const { result } of walkInParts(vm, SEARCH_ARRAYS, wanted, task)) for (const array of result) arrays.add(array);
  if (arrays.isEmpty) return arrays;
  const hits = new AddressSet(heapOf(vm).spaces, 'shared');
  const explained = new AddressSet(heapOf(vm).spaces);
  const objects = objectReader(vm, task);
  const search = new Search(wanted);
  for (const { result } of walkInParts(vm, FIND_OWNERS, arrays.data, task)) {
    for (const address of result) {
      const matches = task.attempt('a string', () => search.indexIn(textOfObject(objects, address)) >= 0);
      // A String's array that matches only in another encoding is no hit. What a builder once held still is one.
      if (matches || !objects.classOf(address).extends(BUILDER)) explained.add(objects.reference(address, 'value'));
      if (matches) hits.add(address);
    }
  }
  for (const array of arrays.members()) if (!explained.has(array)) hits.add(array);
  return hits;
}
