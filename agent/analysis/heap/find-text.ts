import type { Address } from '../../base/address.js';
import { AddressSet } from '../../base/address-set.js';
import type { Task } from '../../base/task.js';
import { heapOf } from '../../hotspot/gc/heap.js';
import { javaHeap } from '../../hotspot/oops/java-heap.js';
import { type ObjectReader, objectReader } from '../../hotspot/oops/object-reader.js';
import type { Vm } from '../../typedb/vm.js';
import { instancesOf } from './find-objects.js';

type Encoding = 'latin1' | 'utf16le' | 'utf8';

export interface TextHit {
  /** A String, a builder, or an array that none of those has. */
  readonly object: Address;
  /** For an array, the text around the match. */
  readonly excerpt?: string;
}

/** An array that is longer than this is searched in pieces, which overlap. */
const PIECE = 1 << 24;
const OVERLAP = 1 << 16;
const CONTEXT = 40;
const BUILDER = 'java/lang/AbstractStringBuilder';

class Search {
  private readonly needles: readonly { encoding: Encoding; bytes: Buffer }[];

  constructor(private readonly wanted: string | RegExp) {
    const encodings: Encoding[] = ['latin1', 'utf16le', 'utf8'];
    const all =
      typeof wanted === 'string'
        ? encodings.map((encoding) => ({ encoding, bytes: Buffer.from(wanted, encoding) }))
        : [];
    this.needles = all.filter(({ encoding, bytes }) => bytes.toString(encoding) === wanted);
  }

  /** False only if no array among these bytes can match. */
  mayBeIn(bytes: Buffer): boolean {
    return typeof this.wanted !== 'string' || this.needles.some((needle) => bytes.includes(needle.bytes));
  }

  indexIn(text: string): number {
    return typeof this.wanted === 'string' ? text.indexOf(this.wanted) : text.search(this.wanted);
  }

  /** An array of bytes does not say how it is encoded. */
  excerptFrom(bytes: Buffer, encodings: readonly Encoding[]): string | undefined {
    if (!this.mayBeIn(bytes)) return undefined;
    for (const encoding of encodings) {
      const text = bytes.toString(encoding);
      const index = this.indexIn(text);
      if (index < 0) continue;
      const start = Math.max(0, index - CONTEXT);
      const end = index + 3 * CONTEXT;
      return `${start > 0 ? '…' : ''}${text.slice(start, end)}${end < text.length ? '…' : ''}`;
    }
    return undefined;
  }
}

const ENCODINGS: Readonly<Record<string, readonly Encoding[]>> = {
  '[B': ['utf8', 'latin1', 'utf16le'],
  '[C': ['utf16le'],
};

function excerptOf(objects: ObjectReader, array: Address, search: Search): string | undefined {
  const { baseSize, elementShift, name } = objects.classOf(array);
  const length = objects.lengthOf(array) * 2 ** elementShift;
  for (let at = 0; at === 0 || at + OVERLAP < length; at += PIECE) {
    const excerpt = search.excerptFrom(
      objects.memory.bytes(array + baseSize + at, Math.min(PIECE + OVERLAP, length - at)),
      ENCODINGS[name],
    );
    if (excerpt !== undefined) return excerpt;
  }
  return undefined;
}

function matchingArrays(vm: Vm, search: Search, task: Task): AddressSet {
  const heap = javaHeap(vm, task);
  const found = new AddressSet(heap.spaces);
  const ids = heap.classes.filter(({ name }) => Object.hasOwn(ENCODINGS, name)).map(({ id }) => id);
  for (const { base, bytes, length, count, offsets, classIds, sizes } of heap.walk({ label: 'Searching' })) {
    const window = Buffer.from(bytes.buffer, 0, length);
    // Only the last object can run past the window.
    for (let index = search.mayBeIn(window) ? 0 : count - 1; index < count; index++) {
      if (!ids.includes(classIds[index])) continue;
      const end = offsets[index] + sizes[index];
      if (end <= length && !search.mayBeIn(window.subarray(offsets[index], end))) continue;
      const array = base + offsets[index];
      if (task.attempt('an array', () => excerptOf(heap.objects, array, search)) !== undefined) found.add(array);
    }
  }
  return found;
}

/** The text of a String or a builder. A builder's array goes on past that. */
export function textOfObject(objects: ObjectReader, object: Address, most: number = Number.POSITIVE_INFINITY): string {
  const isBuilder = objects.classOf(object).extends(BUILDER);
  return objects.string(object, Math.min(most, isBuilder ? Number(objects.primitive(object, 'count')) : most)).text;
}

/** The strings and builders first, and then the other arrays. Garbage too. */
export function* findText(vm: Vm, wanted: string | RegExp, task: Task): Generator<TextHit> {
  const objects = objectReader(vm, task);
  const search = new Search(wanted);
  const arrays = matchingArrays(vm, search, task);
  if (arrays.members().next().done) return;
  const explained = new AddressSet(heapOf(vm).spaces);
  const types = objects.classes.loaded.filter(
    (type) => type.name === 'java.lang.String' || (!type.isArray && type.extends(BUILDER)),
  );
  for (const { address, type } of instancesOf(vm, types, task)) {
    const array = task.attempt('a string', () => objects.reference(address, 'value')) ?? 0;
    if (!arrays.has(array)) continue;
    const matches = task.attempt('a string', () => search.indexIn(textOfObject(objects, address)) >= 0);
    // A String's array that matches only in another encoding is no hit. What a builder once held still is one.
    if (matches || !type.extends(BUILDER)) explained.add(array);
    if (matches) yield { object: address };
  }
  for (const array of arrays.members())
    if (!explained.has(array)) yield { object: array, excerpt: excerptOf(objects, array, search) };
}
