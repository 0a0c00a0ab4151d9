// Scala's maps and sets, from 2.11 to 2.13. A set is built as its map is, with no values.

import type { Address } from '../../../base/address.js';
import { chain, type Instance } from '../../instance.js';
import { type Entry, list, map, type Renderer, type Renderers } from '../../renderer.js';
import { inFields, none } from '../lists.js';
import { chainedNodes, treeNodes } from '../nodes.js';
import { reversed, wrapping } from '../views.js';
import { consElements, SCALA_SEQUENCES } from './scala-sequences.js';
import { byFields, checkDepth, parallelEntries, withSubclasses } from './versions.js';

type Entries = (self: Instance, cycles: Address[]) => Iterable<Entry>;

/** The value is 0 if the node is a set's. */
function pairIn(node: Instance): Entry {
  const [value] = node.objectsAmong('value', '_value', 'v');
  return { key: node.reference(node.fieldAmong('key', '_key', 'k', 'elem', 'head')), value: value?.address ?? 0 };
}

function* pairsIn(nodes: Iterable<Instance>): Generator<Entry> {
  for (const node of nodes) yield pairIn(node);
}

function* tuplesIn(self: Instance, tuples: Iterable<Entry>): Generator<Entry> {
  for (const { value } of tuples)
    yield { key: self.objects.reference(value, '_1'), value: self.objects.reference(value, '_2') };
}

function* keysIn(entries: Iterable<Entry>): Generator<Entry> {
  for (const { key = 0 } of entries) yield { value: key };
}

const set = (read: Entries): Renderer => ({
  contents(self) {
    const cycles: Address[] = [];
    return { isMap: false, entries: keysIn(read(self, cycles)), cycles };
  },
});

/** A ListMap or a ListSet is its last node, and the first is the empty one. The ListSet of 2.11 iterates from the last. */
function listedEntries(last: Instance): Iterable<Entry> {
  const nodes = [...chain(last, (node) => node.objectsAmong('_init', '$outer')[0])].slice(0, -1);
  return last.has('head') ? pairsIn(nodes) : reversed(pairsIn(nodes));
}

/** Until 2.12 every node of a hash trie is itself a map or a set. */
function* trieEntries(node: Instance, depth: number = 0): Generator<Entry> {
  checkDepth(node, depth);
  if (node.has('key')) yield pairIn(node);
  else if (node.has('kvs') || node.has('ks')) yield* listedEntries(node.follow(node.fieldAmong('kvs', 'ks')));
  else if (!/Hash(Map|Set)(\$Empty\w+\$)?$/.test(node.type.name)) {
    const { length, at } = node.array(node.fieldAmong('elems', 'elems0'));
    for (let index = 0; index < length; index++) {
      const child = node.at(at(index));
      if (child) yield* trieEntries(child, depth + 1);
    }
  }
}

/**
 * From 2.13 a node's `content` has its own entries, one for each of its hashes, and then its children from the last to the first.
 * Keys that have the same hash are in a Vector.
 */
function* champEntries(node: Instance, isMap: boolean, depth: number = 0): Generator<Entry> {
  checkDepth(node, depth);
  if (!node.has('originalHashes')) {
    const vector = SCALA_SEQUENCES['scala/collection/immutable/Vector'];
    const same = vector.contents?.(node.follow('content'), () => undefined)?.entries ?? [];
    yield* isMap ? tuplesIn(node, same) : Array.from(same, ({ value }) => ({ key: value, value: 0 }));
    return;
  }
  const { length, at } = node.array('content');
  const step = isMap ? 2 : 1;
  const end = Math.min(length, step * node.objects.lengthOf(node.reference('originalHashes')));
  for (let index = 0; index + step <= end; index += step) yield { key: at(index), value: isMap ? at(index + 1) : 0 };
  for (let index = length - 1; index >= end; index--) {
    const child = node.at(at(index));
    if (child) yield* champEntries(child, isMap, depth + 1);
  }
}

/** An INode, or the descriptor that stands in for the root while a snapshot is taken, leads to one of the three kinds of main node. */
function* concurrentEntries(node: Instance, depth: number = 0): Generator<Entry> {
  checkDepth(node, depth);
  const [inner] = node.objectsAmong('mainnode', 'old');
  if (inner) yield* concurrentEntries(inner, depth + 1);
  else if (node.has('k')) yield pairIn(node);
  else if (node.has('listmap')) yield* listedEntries(node.follow('listmap'));
  else if (node.has('entries')) yield* tuplesIn(node, consElements(node.optional('entries')));
  else {
    const { length, at } = node.array('array');
    for (let index = 0; index < length; index++) {
      const child = node.at(at(index));
      if (child) yield* concurrentEntries(child, depth + 1);
    }
  }
}

const hashed = (link: string, isFromEnd: boolean): Entries =>
  function* (self, cycles) {
    const { length, at } = self.array('table');
    for (let bin = 0; bin < length; bin++)
      yield* pairsIn(chainedNodes(self.at(at(isFromEnd ? length - 1 - bin : bin)), link, cycles));
  };

/** Until 2.12 a mutable HashSet has its members right in its table. */
function* flatElements(self: Instance): Generator<Entry> {
  const { length, at } = self.array('table');
  for (let slot = 0; slot < length; slot++) {
    const member = self.at(at(slot));
    if (member) yield { value: member.type.name.endsWith('FlatHashTable$NullSentinel$') ? 0 : member.address };
  }
}

const linked: Entries = (self, cycles) => pairsIn(chainedNodes(self.optional('firstEntry'), 'later', cycles));

/** A mutable tree has a header before its root. */
function* sorted(self: Instance, cycles: Address[]): Generator<Entry> {
  const tree = self.optional('tree');
  yield* pairsIn(treeNodes(tree?.has('root') ? tree.optional('root') : tree, cycles));
}

const SIZES = [1, 2, 3, 4];
const smallMap = (size: number): Renderer =>
  map((self) =>
    SIZES.slice(0, size).map((each) => ({ key: self.reference(`key${each}`), value: self.reference(`value${each}`) })),
  );

function hashTrie(kind: (read: Entries) => Renderer, isMap: boolean): Renderer {
  const read: Entries = (self) =>
    self.has('rootNode') ? champEntries(self.follow('rootNode'), isMap) : trieEntries(self);
  return withSubclasses(byFields({ '': kind(read) }));
}

const IMMUTABLE = 'scala/collection/immutable';
const MUTABLE = 'scala/collection/mutable';

export const SCALA_MAPS: Renderers = {
  ...Object.fromEntries(
    SIZES.flatMap((size) => [
      [`${IMMUTABLE}/Map$Map${size}`, byFields({ [`key${size} value${size}`]: smallMap(size) })],
      [
        `${IMMUTABLE}/Set$Set${size}`,
        byFields({ [`elem${size}`]: inFields(...SIZES.slice(0, size).map((each) => `elem${each}`)) }),
      ],
    ]),
  ),
  [`${IMMUTABLE}/Map$EmptyMap$`]: map(() => []),
  [`${IMMUTABLE}/Set$EmptySet$`]: none,
  [`${IMMUTABLE}/Map$WithDefault`]: byFields({ underlying: wrapping('underlying') }),
  [`${IMMUTABLE}/HashMap`]: hashTrie(map, true),
  [`${IMMUTABLE}/HashSet`]: hashTrie(set, false),
  [`${IMMUTABLE}/ListMap`]: withSubclasses(byFields({ '': map(listedEntries) })),
  [`${IMMUTABLE}/ListSet`]: withSubclasses(byFields({ '': set(listedEntries) })),
  [`${IMMUTABLE}/TreeMap`]: byFields({ tree: map(sorted) }),
  [`${IMMUTABLE}/TreeSet`]: byFields({ tree: set(sorted) }),
  [`${MUTABLE}/Map$WithDefault`]: byFields({ underlying: wrapping('underlying') }),
  [`${MUTABLE}/HashMap`]: byFields({
    'table contentSize': map(hashed('_next', false)),
    'table tableSize': map(hashed('next', true)),
  }),
  [`${MUTABLE}/HashSet`]: byFields({
    'table contentSize': set(hashed('_next', false)),
    'table tableSize': list(flatElements),
  }),
  [`${MUTABLE}/LinkedHashMap`]: byFields({ firstEntry: map(linked) }),
  [`${MUTABLE}/LinkedHashSet`]: byFields({ firstEntry: set(linked) }),
  [`${MUTABLE}/TreeMap`]: byFields({ tree: map(sorted) }),
  [`${MUTABLE}/TreeSet`]: byFields({ tree: set(sorted) }),
  [`${MUTABLE}/AnyRefMap`]: byFields({
    '_keys _values _size': map((self) => parallelEntries(self, '_keys', '_values', self.number('_size'))),
  }),
  'scala/collection/concurrent/TrieMap': byFields({ root: map((self) => concurrentEntries(self.follow('root'))) }),
};
