import type { Address } from '../../base/address.js';
import { AddressSet } from '../../base/address-set.js';
import type { Task } from '../../base/task.js';
import { heapOf } from '../../hotspot/gc/heap.js';
import { javaHeap } from '../../hotspot/oops/java-heap.js';
import { type ObjectReader, objectReader } from '../../hotspot/oops/object-reader.js';
import type { Vm } from '../../typedb/vm.js';
import { instancesOf } from './find-objects.js';

type Encoding = 'latin1' | 'utf16le' | 'utf16be' | 'utf8';

const swapped = (bytes: Buffer): Buffer => Buffer.from(bytes.subarray(0, bytes.length & ~1)).swap16();
const encode = (text: string, encoding: Encoding): Buffer =>
  encoding === 'utf16be' ? swapped(Buffer.from(text, 'utf16le')) : Buffer.from(text, encoding);
const decode = (bytes: Buffer, encoding: Encoding): string =>
  encoding === 'utf16be' ? swapped(bytes).toString('utf16le') : bytes.toString(encoding);

/** By a byte order mark, as Java's UTF-16 writes one, or by a first character of ASCII. */
const looksBigEndian = (bytes: Buffer, start: number): boolean =>
  bytes[start] === 0xfe || (bytes[start] === 0 && bytes[start + 1] !== 0);

/** An array that is longer than this is searched in pieces, which overlap. */
const PIECE = 1 << 24;
const OVERLAP = 1 << 16;
const FIRST_UTF8_LEAD = 0xc2;
/** Far cheaper than each array alone, and short of the strings for which V8 maps pages of their own. */
const DECODED_AT_ONCE = 1 << 15;
const CONTEXT = 40;
const BUILDER = 'java/lang/AbstractStringBuilder';

class Search {
  private readonly needles: readonly { encoding: Encoding; bytes: Buffer }[];

  private readonly wanted: string | RegExp;

  constructor(wanted: string | RegExp) {
    // A global or sticky pattern would remember where it last matched.
    this.wanted = typeof wanted === 'string' ? wanted : new RegExp(wanted, wanted.flags.replace(/[gy]/g, ''));
    const encodings: Encoding[] = ['latin1', 'utf16le', 'utf16be', 'utf8'];
    const all =
      typeof wanted === 'string' ? encodings.map((encoding) => ({ encoding, bytes: encode(wanted, encoding) })) : [];
    this.needles = all.filter(({ encoding, bytes }) => decode(bytes, encoding) === wanted);
  }

  /** False only if no array among these bytes can match. */
  mayBeIn(bytes: Buffer): boolean {
    return typeof this.wanted !== 'string' || this.needles.some((needle) => bytes.includes(needle.bytes));
  }

  /** The same for stretches of one window, in order, each of which starts at an even offset. */
  within(window: Buffer): ((start: number, end: number) => boolean) | undefined {
    const { wanted } = this;
    if (typeof wanted === 'string')
      return this.mayBeIn(window) ? (start, end) => this.mayBeIn(window.subarray(start, end)) : undefined;
    let decoded = { first: 0, last: 0, narrow: '', wide: '' };
    return (start, end) => {
      if (end > decoded.last) {
        const last = Math.max(end, start + DECODED_AT_ONCE);
        decoded = {
          first: start,
          last,
          narrow: window.toString('latin1', start, last),
          wide: window.toString('utf16le', start, last),
        };
      }
      const [from, to] = [start - decoded.first, end - decoded.first];
      if (wanted.test(decoded.narrow.slice(from, to)) || wanted.test(decoded.wide.slice(from >> 1, to >> 1)))
        return true;
      if (looksBigEndian(window, start) && wanted.test(decode(window.subarray(start, end), 'utf16be'))) return true;
      let at = start;
      while (at < end && window[at] < FIRST_UTF8_LEAD) at++;
      return at < end && wanted.test(window.toString('utf8', start, end));
    };
  }

  indexIn(text: string): number {
    return typeof this.wanted === 'string' ? text.indexOf(this.wanted) : text.search(this.wanted);
  }

  /** An array of bytes does not say how it is encoded. */
  excerptFrom(bytes: Buffer, encodings: readonly Encoding[]): string | undefined {
    if (!this.mayBeIn(bytes)) return undefined;
    for (const encoding of encodings) {
      const text = decode(bytes, encoding);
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
  '[B': ['utf8', 'latin1', 'utf16le', 'utf16be'],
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
  const { arrayLengthOffset } = heap.objects.layout;
  const isText = Uint8Array.from(heap.classes, ({ name }) => Number(Object.hasOwn(ENCODINGS, name)));
  for (const { base, bytes, words, length, count, offsets, classIds, sizes } of heap.walk({ label: 'Searching' })) {
    const mayMatch = search.within(Buffer.from(bytes.buffer, 0, length));
    // Only the last object can run past the window.
    for (let index = mayMatch ? 0 : count - 1; index < count; index++) {
      if (!isText[classIds[index]]) continue;
      const offset = offsets[index];
      const { baseSize, elementShift } = heap.classes[classIds[index]];
      const start = offset + baseSize;
      const isInWindow = offset + sizes[index] <= length;
      if (isInWindow && !mayMatch?.(start, start + (words[(offset + arrayLengthOffset) >> 2] << elementShift)))
        continue;
      const array = base + offset;
      if (task.attempt('an array', () => excerptOf(heap.objects, array, search)) !== undefined) found.add(array);
    }
  }
  return found;
}

/** The text of a String or a builder. A builder's array goes on past that. */
function textOfObject(objects: ObjectReader, object: Address, most: number = Number.POSITIVE_INFINITY): string {
  const isBuilder = objects.classOf(object).extends(BUILDER);
  return objects.string(object, Math.min(most, isBuilder ? Number(objects.primitive(object, 'count')) : most)).text;
}

/** The text of a String or builder, or that around the match in an array. */
export function hitText(objects: ObjectReader, hit: Address, wanted: string | RegExp, most: number): string {
  const text = objects.classOf(hit).isArray
    ? (excerptOf(objects, hit, new Search(wanted)) ?? '')
    : textOfObject(objects, hit, most + 1);
  return text.length > most ? `${text.slice(0, most)}…` : text;
}

/** The Strings and builders that match, and the arrays that do and belong to none of those. Garbage too. */
export function findText(vm: Vm, wanted: string | RegExp, task: Task): AddressSet {
  const objects = objectReader(vm, task);
  const search = new Search(wanted);
  const arrays = matchingArrays(vm, search, task);
  if (arrays.isEmpty) return arrays;
  const hits = new AddressSet(heapOf(vm).spaces);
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
    if (matches) hits.add(address);
  }
  for (const array of arrays.members()) if (!explained.has(array)) hits.add(array);
  return hits;
}
