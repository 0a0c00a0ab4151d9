// Searches the heap's strings and arrays for a text or a pattern.

import type { Address } from '../../base/address.js';
import { AddressList } from '../../base/address-list.js';
import { type AddressBits, AddressSet } from '../../base/address-set.js';
import { refuseIfRedacted } from '../../base/redaction.js';
import type { Task } from '../../base/task.js';
import type { HeapJob, HeapSource } from '../../java/heap-source.js';
import type { ObjectReader } from '../../java/object-reader.js';
import { ENCODINGS, excerptOf, Search } from './text-search.js';

const BUILDER = 'java/lang/AbstractStringBuilder';

/** Gives the addresses of the arrays of bytes or chars that have the text. */
export const SEARCH_ARRAYS: HeapJob<string | RegExp, Float64Array> = {
  id: 'search-arrays',
  label: 'Searching',
  prepare(heap, wanted, ownTask) {
    const objects = heap.objects(ownTask);
    const search = new Search(wanted);
    const isText = Uint8Array.from(objects.classes.byId, ({ name }) => Number(Object.hasOwn(ENCODINGS, name)));
    return (walk, task) => {
      const found = new AddressList();
      for (const batch of walk) {
        const mayMatch = search.within(batch.contents);
        // If the text is nowhere in the window, it can still be in the last object, which may run past the window.
        const { count, indexes, starts, ends } = batch.findArrays(isText, mayMatch ? 0 : batch.count - 1);
        let addresses: Float64Array | undefined;
        for (let each = 0; each < count; each++) {
          if (starts[each] >= 0 && !mayMatch?.(starts[each], ends[each])) continue;
          addresses ??= batch.addresses();
          const array = addresses[indexes[each]];
          if (task.attempt('an array', () => excerptOf(objects, array, search)) !== undefined) found.push(array);
        }
      }
      return found.toArray();
    };
  },
};

/** Gives the addresses of the Strings and builders whose array is in a set. */
export const FIND_OWNERS: HeapJob<AddressBits, Float64Array> = {
  id: 'find-owners',
  label: 'Finding the strings',
  prepare(heap, bits, ownTask) {
    const objects = heap.objects(ownTask);
    const arrays = new AddressSet(bits);
    const valueOffsets = Int32Array.from(objects.classes.byId, (type) => {
      const isText = type.isLoaded && (type.name === 'java.lang.String' || (!type.isArray && type.extends(BUILDER)));
      return (isText && type.field('value')?.offset) || -1;
    });
    return (walk, task) => {
      const found = new AddressList();
      for (const batch of walk) {
        const { classIds, count } = batch;
        let addresses: Float64Array | undefined;
        for (let index = 0; index < count; index++) {
          const offset = valueOffsets[classIds[index]];
          if (!(offset > 0)) continue;
          if (!addresses) batch.cacheContents();
          addresses ??= batch.addresses();
          const object = addresses[index];
          if (arrays.has(task.attempt('a string', () => objects.referenceIn(object, offset)) ?? 0)) found.push(object);
        }
      }
      return found.toArray();
    };
  },
};

/** The text of a String or a StringBuilder. A builder's array can be longer than its text. */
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

/** Finds the Strings and builders that match, and the matching arrays that belong to neither. Garbage is included. */
export function findText(heap: HeapSource, wanted: string | RegExp, task: Task): AddressSet {
  refuseIfRedacted(heap.objects(task).redaction, 'it has no text to search');
  const arrays = new AddressSet(heap.usedRanges, 'shared');
  for (const result of heap.walkInParallel(SEARCH_ARRAYS, wanted, task)) for (const array of result) arrays.add(array);
  if (arrays.isEmpty) return arrays;
  const hits = new AddressSet(heap.usedRanges, 'shared');
  const explained = new AddressSet(heap.usedRanges);
  const objects = heap.objects(task);
  const search = new Search(wanted);
  for (const result of heap.walkInParallel(FIND_OWNERS, arrays.data, task)) {
    for (const address of result) {
      const matches = task.attempt('a string', () => search.indexIn(textOfObject(objects, address)) >= 0);
      // A String does not count if its array matches only in an encoding other than the String's own. A builder does, even
      // if the match is in text that it has since dropped.
      if (matches || !objects.classOf(address).extends(BUILDER)) explained.add(objects.reference(address, 'value'));
      if (matches) hits.add(address);
    }
  }
  for (const array of arrays.members()) if (!explained.has(array)) hits.add(array);
  return hits;
}
