// The contents of the JDK's collections, read from their fields.

import type { Address } from '../../base/address.js';
import { hex } from '../../base/address.js';
import { badInput, ImageError } from '../../base/errors.js';
import type { JavaClass } from '../classes/java-class.js';
import { methodNames } from '../classes/methods/java-method.js';
import type { ObjectReader } from './object-reader.js';

export interface Entry {
  /** Absent for an element of a list. */
  readonly key?: Address;
  readonly value: Address;
}

/** The hashes that mark ConcurrentHashMap's special nodes. */
const NODE = { moved: -1, tree: -2 } as const;

function* mapEntries(objects: ObjectReader, table: Address): Generator<Entry> {
  if (table !== 0 && objects.plausibleClass(table)?.kind !== 'objectArray')
    throw new ImageError('corrupt', `the map's table at ${hex(table)} is no array`, table);
  for (let bin = 0, bins = table === 0 ? 0 : objects.lengthOf(table); bin < bins; bin++)
    yield* binEntries(objects, table, bin);
}

function* binEntries(objects: ObjectReader, table: Address, bin: number): Generator<Entry> {
  let node = objects.element(table, bin);
  if (node === 0) return;
  const isConcurrent = objects.has(node, 'val');
  const hash = isConcurrent ? Number(objects.primitive(node, 'hash')) : 0;
  if (hash === NODE.moved) {
    // The map is doubling, and this bin has been split in two.
    const grown = objects.reference(node, 'nextTable');
    const size = objects.lengthOf(table);
    if (objects.lengthOf(grown) <= size)
      throw new ImageError('corrupt', `the map's next table at ${hex(grown)} is too small`, grown);
    for (const half of [bin, bin + size]) yield* binEntries(objects, grown, half);
    return;
  }
  if (hash < 0) node = hash === NODE.tree ? objects.reference(node, 'first') : 0;
  for (const seen = new Set<Address>(); node !== 0; node = objects.reference(node, 'next')) {
    if (seen.has(node)) throw new ImageError('corrupt', `the map's chain at ${hex(node)} runs in a circle`, node);
    seen.add(node);
    yield { key: objects.reference(node, 'key'), value: objects.reference(node, isConcurrent ? 'val' : 'value') };
  }
}

export interface Contents {
  readonly isMap: boolean;
  readonly entries: Iterable<Entry>;
}

type Reader = (objects: ObjectReader, object: Address) => Contents;
type Entries = (objects: ObjectReader, object: Address) => Iterable<Entry>;

const list =
  (read: Entries): Reader =>
  (objects, object) => ({ isMap: false, entries: read(objects, object) });
const map =
  (read: Entries): Reader =>
  (objects, object) => ({ isMap: true, entries: read(objects, object) });

function* slice(objects: ObjectReader, array: Address, count: number = Number.POSITIVE_INFINITY): Generator<Entry> {
  const length = array === 0 ? 0 : Math.min(count, objects.lengthOf(array));
  for (let index = 0; index < length; index++) yield { value: objects.element(array, index) };
}

const inArray =
  (field: string, countField?: string): Entries =>
  (objects, object) =>
    slice(
      objects,
      objects.reference(object, field),
      countField ? Number(objects.primitive(object, countField)) : undefined,
    );

/** Finds a cycle by Brent's method, since a chain can be longer than a Set. */
function* chain(first: Address, next: (node: Address) => Address): Generator<Address> {
  let landmark = 0;
  for (let node = first, count = 1; node !== 0; node = next(node), count++) {
    if (node === landmark) throw new ImageError('corrupt', `the chain at ${hex(node)} runs in a circle`, node);
    if ((count & (count - 1)) === 0) landmark = node;
    yield node;
  }
}

const pairIn = (objects: ObjectReader, node: Address): Entry => ({
  key: objects.reference(node, 'key'),
  value: objects.reference(node, 'value'),
});

function* linkedElements(objects: ObjectReader, owner: Address): Generator<Entry> {
  for (const node of chain(objects.reference(owner, 'first'), (each) => objects.reference(each, 'next')))
    yield { value: objects.reference(node, 'item') };
}

function* linkedEntries(objects: ObjectReader, owner: Address): Generator<Entry> {
  for (const node of chain(objects.reference(owner, 'head'), (each) => objects.reference(each, 'after')))
    yield pairIn(objects, node);
}

function* dequeElements(objects: ObjectReader, deque: Address): Generator<Entry> {
  const array = objects.reference(deque, 'elements');
  const length = objects.lengthOf(array);
  const head = Number(objects.primitive(deque, 'head'));
  const count = (Number(objects.primitive(deque, 'tail')) - head + length) % length;
  for (let index = 0; index < count; index++) yield { value: objects.element(array, (head + index) % length) };
}

/** A red-black tree of 2^31 entries is no deeper. */
const DEEPEST_TREE = 64;

function* treeEntries(objects: ObjectReader, node: Address, depth: number = 0): Generator<Entry> {
  if (node === 0) return;
  if (depth > DEEPEST_TREE) throw new ImageError('corrupt', `the tree at ${hex(node)} runs in a circle`, node);
  yield* treeEntries(objects, objects.reference(node, 'left'), depth + 1);
  yield pairIn(objects, node);
  yield* treeEntries(objects, objects.reference(node, 'right'), depth + 1);
}

/** Of List.of and Set.of with one or two elements. A missing second one is null, or ImmutableCollections.EMPTY. */
function* oneOrTwo(objects: ObjectReader, owner: Address): Generator<Entry> {
  yield { value: objects.reference(owner, 'e0') };
  const second = objects.reference(owner, 'e1');
  const outer = objects.classes.loaded.find(({ internalName }) => internalName === 'java/util/ImmutableCollections');
  const empty = outer?.fields.find(({ name }) => name === 'EMPTY');
  const marker = outer && empty ? objects.references.inHeap(outer.mirror + empty.offset) : 0;
  if (second !== 0 && second !== marker) yield { value: second };
}

function* presentElements(objects: ObjectReader, set: Address): Generator<Entry> {
  for (const entry of slice(objects, objects.reference(set, 'elements'))) if (entry.value !== 0) yield entry;
}

/** Map.of keeps keys and values in turn in one array. */
function* alternatingEntries(objects: ObjectReader, owner: Address): Generator<Entry> {
  const table = objects.reference(owner, 'table');
  for (let index = 0; index + 1 < objects.lengthOf(table); index += 2) {
    const key = objects.element(table, index);
    if (key !== 0) yield { key, value: objects.element(table, index + 1) };
  }
}

const inFields =
  (value: string, key?: string): Entries =>
  (objects, object) => [
    { key: key === undefined ? undefined : objects.reference(object, key), value: objects.reference(object, value) },
  ];

const wrapped = (field: string): Entries =>
  function* (objects, object) {
    const inner = objects.reference(object, field);
    if (inner === object) throw new ImageError('corrupt', `the collection at ${hex(object)} wraps itself`, object);
    yield* contentsOf(objects, inner).entries;
  };

const keysOf = (field: string): Entries =>
  function* (objects, object) {
    for (const { key = 0 } of wrapped(field)(objects, object)) yield { value: key };
  };

const hashed: Entries = (objects, object) => mapEntries(objects, objects.reference(object, 'table'));

/** By class. A subclass is read as its nearest superclass here. */
export const COLLECTIONS: Readonly<Record<string, Reader>> = {
  'java/util/ArrayList': list(inArray('elementData', 'size')),
  'java/util/Vector': list(inArray('elementData', 'elementCount')),
  'java/util/Arrays$ArrayList': list(inArray('a')),
  'java/util/concurrent/CopyOnWriteArrayList': list(inArray('array')),
  'java/util/LinkedList': list(linkedElements),
  'java/util/ArrayDeque': list(dequeElements),
  'java/util/HashSet': list(keysOf('map')),
  'java/util/TreeSet': list(keysOf('m')),
  'java/util/concurrent/ConcurrentHashMap$KeySetView': list(keysOf('map')),
  'java/util/Collections$SetFromMap': list(keysOf('m')),
  'java/util/Collections$EmptyList': list(() => []),
  'java/util/Collections$EmptySet': list(() => []),
  'java/util/Collections$SingletonList': list(inFields('element')),
  'java/util/Collections$SingletonSet': list(inFields('element')),
  'java/util/Collections$UnmodifiableCollection': list(wrapped('c')),
  'java/util/Collections$SynchronizedCollection': list(wrapped('c')),
  'java/util/ImmutableCollections$List12': list(oneOrTwo),
  'java/util/ImmutableCollections$ListN': list(inArray('elements')),
  'java/util/ImmutableCollections$Set12': list(oneOrTwo),
  'java/util/ImmutableCollections$SetN': list(presentElements),
  'java/util/HashMap': map(hashed),
  'java/util/Hashtable': map(hashed),
  'java/util/concurrent/ConcurrentHashMap': map(hashed),
  'java/util/LinkedHashMap': map(linkedEntries),
  'java/util/TreeMap': map((objects, object) => treeEntries(objects, objects.reference(object, 'root'))),
  // From 9 it keeps its entries in a map of its own, and not in the Hashtable that it extends.
  'java/util/Properties': map((objects, object) =>
    (objects.has(object, 'map') ? wrapped('map') : hashed)(objects, object),
  ),
  'java/util/Collections$EmptyMap': map(() => []),
  'java/util/Collections$SingletonMap': map(inFields('v', 'k')),
  'java/util/Collections$UnmodifiableMap': map(wrapped('m')),
  'java/util/Collections$SynchronizedMap': map(wrapped('m')),
  'java/util/ImmutableCollections$Map1': map(inFields('v0', 'k0')),
  'java/util/ImmutableCollections$MapN': map(alternatingEntries),
};

const readers = new WeakMap<JavaClass, Reader | undefined>();

/** A subclass with an iteration of its own may keep its contents anywhere, as the view from LinkedList.reversed() does. */
function readerOf({ vm }: ObjectReader, type: JavaClass): Reader | undefined {
  for (const each of type.isArray ? [] : type.lineage) {
    if (Object.hasOwn(COLLECTIONS, each.internalName)) return COLLECTIONS[each.internalName];
    if (methodNames(vm, each).some((name) => name === 'iterator' || name === 'entrySet')) break;
  }
  return undefined;
}

/** In the collection's own order. Throws for any other object. */
export function contentsOf(objects: ObjectReader, object: Address): Contents {
  const type = objects.classOf(object);
  if (!readers.has(type)) readers.set(type, readerOf(objects, type));
  const read = readers.get(type);
  if (read) return read(objects, object);
  throw badInput(`a ${type.name} is no collection that coldspot can list; read its fields instead`);
}
