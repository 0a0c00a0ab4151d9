// Clojure's persistent collections, and the values that are most often in them.

import type { Address } from '../../../base/address.js';
import { chain, type Instance } from '../../instance.js';
import { type Entry, list, map, type Renderers, value } from '../../renderer.js';
import { elements, inFields, none } from '../lists.js';
import { treeNodes } from '../nodes.js';
import { keysOf, over, stretch } from '../views.js';
import { byFields, checkDepth } from './versions.js';

const BITS = 5;

function* childrenOf(node: Instance): Generator<Instance> {
  for (const { value } of elements(node, 'array')) if (value !== 0) yield node.at(value) as Instance;
}

function* leavesUnder(node: Instance, shift: number, depth: number): Generator<Instance> {
  checkDepth(node, depth);
  if (shift <= 0) yield node;
  else for (const child of childrenOf(node)) yield* leavesUnder(child, shift - BITS, depth + 1);
}

/** The leaves of its tree are full, and the last 1 to 32 elements are in `tail`. */
function* vectorElements(self: Instance): Generator<Entry> {
  const count = self.number('cnt');
  const inTree = Math.max(0, ((count - 1) >> BITS) << BITS);
  let left = inTree >> BITS;
  for (const leaf of leavesUnder(self.follow('root'), self.number('shift'), 0)) {
    if (left-- === 0) break;
    yield* elements(leaf, 'array');
  }
  yield* elements(self, 'tail', count - inTree);
}

function* listElements(first: Instance): Generator<Entry> {
  for (const cell of chain(first, '_rest')) yield { value: cell.reference('_first') };
}

/** The front of a queue is a list, or the rest of a vector that was its rear. */
function* queueElements(self: Instance): Generator<Entry> {
  const [front, rear] = [self.optional('f'), self.optional('r')];
  if (front?.has('vec'))
    yield* stretch(
      vectorElements(front.follow('vec')),
      front.number('i') + front.number('offset'),
      Number.POSITIVE_INFINITY,
    );
  else if (front) yield* listElements(front);
  if (rear) yield* vectorElements(rear);
}

function* pairsIn(holder: Instance): Generator<Required<Entry>> {
  const { length, at } = holder.array('array');
  for (let index = 0; index + 1 < length; index += 2) yield { key: at(index), value: at(index + 1) };
}

/** An ArrayNode has only children. In the others, a pair with no key has a child as its value. */
function* trieEntries(node: Instance | undefined, depth: number): Generator<Entry> {
  if (!node) return;
  checkDepth(node, depth);
  if (node.type.name.endsWith('$ArrayNode')) for (const child of childrenOf(node)) yield* trieEntries(child, depth + 1);
  else for (const pair of pairsIn(node)) yield* pair.key === 0 ? trieEntries(node.at(pair.value), depth + 1) : [pair];
}

function* hashedEntries(self: Instance): Generator<Entry> {
  if (self.number('hasNull')) yield { key: 0, value: self.reference('nullValue') };
  yield* trieEntries(self.optional('root'), 0);
}

/** A node whose value is nil has no field for it. */
function* sortedEntries(self: Instance, cycles: Address[]): Generator<Entry> {
  for (const node of treeNodes(self.optional('tree'), cycles))
    yield { key: node.reference('key'), value: node.has('val') ? node.reference('val') : 0 };
}

const symbolText = (symbol: Instance): string => [symbol.text('ns') ?? [], symbol.text('name')].flat().join('/');
const set = byFields({ impl: keysOf('impl') });

export const CLOJURE: Renderers = {
  'clojure/lang/PersistentVector': byFields({ 'cnt shift root tail': list(vectorElements) }),
  'clojure/lang/APersistentVector$SubVector': byFields({
    'v start end': over(['v'], (entries, view) => stretch(entries, view.number('start'), view.number('end'))),
  }),
  'clojure/lang/MapEntry': byFields({ '_key _val': inFields('_key', '_val') }),
  'clojure/lang/PersistentList': byFields({ '_first _rest': list(listElements) }),
  'clojure/lang/PersistentList$EmptyList': none,
  'clojure/lang/PersistentQueue': byFields({ 'f r': list(queueElements) }),
  'clojure/lang/PersistentArrayMap': byFields({ array: map(pairsIn) }),
  'clojure/lang/PersistentHashMap': byFields({ 'root hasNull nullValue': map(hashedEntries) }),
  'clojure/lang/PersistentTreeMap': byFields({ tree: map(sortedEntries) }),
  'clojure/lang/PersistentHashSet': set,
  'clojure/lang/PersistentTreeSet': set,
  'clojure/lang/Symbol': value(symbolText),
  'clojure/lang/Keyword': value((self) => `:${symbolText(self.follow('sym'))}`),
  'clojure/lang/Atom': value((self, { show }) => `Atom[${show(self.follow('state').reference('value'))}]`),
};
