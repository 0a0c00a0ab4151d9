// The maps that hold their own entries.

import type { Address } from '../../base/address.js';
import { bounded, ImageError } from '../../base/errors.js';
import { type Instance, ring } from '../instance.js';
import { type Entry, map, type Renderer, type Renderers } from '../renderer.js';
import { chainedNodes, treeNodes } from './nodes.js';

/** The key and value of any map's node. Undefined for a node that has none. */
export function entryIn(node: Instance): Required<Entry> | undefined {
  const keyField = node.fieldAmong('key', 'referent');
  const valueField = node.fieldAmong('value', 'val');
  if (!node.has(keyField) || !node.has(valueField)) return undefined;
  const key = node.reference(keyField);
  const isNull = keyField === 'referent' && key === node.constant('java/util/WeakHashMap', 'NULL_KEY');
  return { key: isNull ? 0 : key, value: node.reference(valueField) };
}

function pairIn(node: Instance): Entry {
  const entry = entryIn(node);
  if (!entry) throw new ImageError('corrupt', `the ${node.label} is no node of a map`, node.address);
  return entry;
}

function* chained(first: Instance | undefined, field: string, cycles: Address[]): Generator<Entry> {
  for (const node of chainedNodes(first, field, cycles)) yield pairIn(node);
}

function* hashed(self: Instance, cycles: Address[]): Generator<Entry> {
  const { length, at } = self.array('table');
  for (let bin = 0; bin < length; bin++) if (at(bin) !== 0) yield* chained(self.at(at(bin)), 'next', cycles);
}

function* hashedFromEnd(self: Instance, cycles: Address[]): Generator<Entry> {
  const { length, at } = self.array('table');
  for (let bin = length - 1; bin >= 0; bin--) yield* chained(self.at(at(bin)), 'next', cycles);
}

function* concurrentBin(
  self: Instance,
  table: ReturnType<Instance['array']>,
  bin: number,
  cycles: Address[],
): Generator<Entry> {
  const first = self.at(table.at(bin));
  // The special nodes are told by their fields, since redaction keeps no hash.
  if (first?.has('first')) yield* chained(first.optional('first'), 'next', cycles);
  else if (!first?.has('nextTable')) {
    if (first?.reference('key') !== 0) yield* chained(first, 'next', cycles);
  } else {
    // The map is doubling, and this bin has been split in two.
    const grown = first.array('nextTable');
    if (grown.length < 2 * table.length)
      throw new ImageError('corrupt', `the next table of the ${self.label} is too small`, self.address);
    for (const half of [bin, bin + table.length]) yield* concurrentBin(self, grown, half, cycles);
  }
}

/** Before JDK 8 a ConcurrentHashMap was a number of hash tables. */
export function segmentsOf(self: Instance): Instance[] {
  const { length, at } = self.array('segments');
  return Array.from({ length: bounded(length, 'members of one class') }, (_, index) => self.at(at(index)) ?? []).flat();
}

function* linkedEntries(self: Instance, cycles: Address[]): Generator<Entry> {
  if (self.has('head')) yield* chained(self.optional('head'), 'after', cycles);
  else for (const node of ring(self.follow('header'), 'after')) yield pairIn(node);
}

function* concurrentEntries(self: Instance, cycles: Address[]): Generator<Entry> {
  if (!self.has('table')) {
    for (const segment of segmentsOf(self)) yield* hashed(segment, cycles);
    return;
  }
  const table = self.array('table');
  for (let bin = 0; bin < table.length; bin++) if (table.at(bin) !== 0) yield* concurrentBin(self, table, bin, cycles);
}

function* weakEntries(self: Instance, cycles: Address[]): Generator<Entry> {
  const { length, at } = self.array('table');
  for (let bin = length - 1; bin >= 0; bin--)
    for (const node of chainedNodes(self.at(at(bin)), (each) => each.hiding('next'), cycles))
      if (node.reference('referent') !== 0) yield pairIn(node);
}

/** An entry whose ThreadLocal was collected still holds its value, which is how these leak. */
function* threadLocalEntries(self: Instance): Generator<Entry> {
  const { length, at } = self.array('table');
  for (let slot = 0; slot < length; slot++) {
    const node = self.at(at(slot));
    if (node) yield pairIn(node);
  }
}

function* treeEntries(self: Instance, cycles: Address[]): Generator<Entry> {
  for (const node of treeNodes(self.optional('root'), cycles)) yield pairIn(node);
}

/** The header and the markers of deletions have no key, and a deleted node has no value. */
function* skipListEntries(self: Instance, cycles: Address[]): Generator<Entry> {
  for (const entry of chained(self.optional('head')?.optional('node'), 'next', cycles))
    if (entry.key && entry.value) yield entry;
}

/** Keys and values in turn in one array. */
function* alternatingEntries(self: Instance, nullKey: Address = 0): Generator<Entry> {
  const { length, at } = self.array('table');
  for (let index = 0; index + 1 < length; index += 2)
    if (at(index) !== 0) yield { key: at(index) === nullKey ? 0 : at(index), value: at(index + 1) };
}

function* enumEntries(self: Instance): Generator<Entry> {
  const [keys, values] = [self.array('keyUniverse'), self.array('vals')];
  const nullValue = self.constant('java/util/EnumMap', 'NULL');
  for (let ordinal = 0; ordinal < Math.min(keys.length, values.length); ordinal++) {
    const value = values.at(ordinal);
    if (value !== 0) yield { key: keys.at(ordinal), value: value === nullValue ? 0 : value };
  }
}

const inFields = (key: string, value: string): Renderer =>
  map((self) => [{ key: self.reference(key), value: self.reference(value) }]);

export const MAPS: Renderers = {
  'java/util/HashMap': map(hashed),
  'java/util/LinkedHashMap': map(linkedEntries),
  'java/util/Hashtable': map(hashedFromEnd),
  // From 9 it keeps its entries in a map of its own, and not in the Hashtable that it extends.
  'java/util/Properties': {
    contents: (self, open) =>
      self.has('map') ? open(self.reference('map')) : map(hashedFromEnd).contents?.(self, open),
  },
  'java/util/TreeMap': map(treeEntries),
  'java/util/WeakHashMap': map(weakEntries),
  'java/util/IdentityHashMap': map((self) =>
    alternatingEntries(self, self.constant('java/util/IdentityHashMap', 'NULL_KEY')),
  ),
  'java/util/EnumMap': map(enumEntries),
  'java/util/Collections$EmptyMap': map(() => []),
  'java/util/Collections$SingletonMap': inFields('k', 'v'),
  'java/util/ImmutableCollections$Map0': map(() => []),
  'java/util/ImmutableCollections$Map1': inFields('k0', 'v0'),
  'java/util/ImmutableCollections$MapN': map((self) => alternatingEntries(self)),
  'java/util/concurrent/ConcurrentHashMap': map(concurrentEntries),
  'java/util/concurrent/ConcurrentSkipListMap': map(skipListEntries),
  'java/lang/ThreadLocal$ThreadLocalMap': map(threadLocalEntries),
};
