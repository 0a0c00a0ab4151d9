// The lists, sets and queues that hold their own elements.

import type { Address } from '../../base/address.js';
import { chain, type Instance, ring } from '../instance.js';
import { type Entry, list, type Renderer, type Renderers } from '../renderer.js';

/** The elements of an array from index `first` on, wrapping round at its end. */
export function* elements(
  self: Instance,
  field: string,
  count: number = Number.POSITIVE_INFINITY,
  first: number = 0,
): Generator<Entry> {
  const { length, at } = self.array(field);
  for (let index = 0; index < Math.min(count, length); index++) yield { value: at((first + index) % length) };
}

export const inArray = (field: string, countField?: string): Renderer =>
  list((self) => elements(self, field, countField ? self.number(countField) : undefined));

export function dequeSize(deque: Instance): number {
  const { length } = deque.array('elements');
  return length === 0 ? 0 : (deque.number('tail') - deque.number('head') + length) % length;
}

function* linkedElements(self: Instance): Generator<Entry> {
  if (self.has('first'))
    for (const node of chain(self.optional('first'), 'next')) yield { value: node.reference('item') };
  else for (const node of ring(self.follow('header'), 'next')) yield { value: node.reference('element') };
}

/**
 * The elements of a linked queue. A node whose element was taken has no item, or is its own item. A LinkedTransferQueue
 * also has nodes for the threads that wait to take.
 */
function* queuedElements(first: Instance | undefined): Generator<Entry> {
  for (const node of chain(first, 'next')) {
    const item = node.reference('item');
    const isData = !node.has('isData') || node.number('isData') !== 0;
    if (isData && item !== 0 && item !== node.address) yield { value: item };
  }
}

const queuedFrom = (field: string): Renderer => list((self) => queuedElements(self.optional(field)));

/** A ConcurrentLinkedDeque's `head` may lag behind the elements that were added in front. */
function* concurrentDequeElements(self: Instance): Generator<Entry> {
  let first: Instance | undefined;
  for (const node of chain(self.optional('head'), 'prev')) first = node;
  yield* queuedElements(first);
}

/** The elements of a List.of or Set.of that has one or two. A missing second one is null, or a marker object. */
function* oneOrTwo(self: Instance): Generator<Entry> {
  yield { value: self.reference('e0') };
  const second = self.reference('e1');
  if (second !== 0 && second !== self.constant('java/util/ImmutableCollections', 'EMPTY')) yield { value: second };
}

export const inFields = (...names: string[]): Renderer =>
  list((self) => names.map((name) => ({ value: self.reference(name) })));

function* presentElements(set: Instance): Generator<Entry> {
  for (const entry of elements(set, 'elements')) if (entry.value !== 0) yield entry;
}

function* copies(self: Instance): Generator<Entry> {
  const value: Address = self.reference('element');
  for (let left = self.number('n'); left > 0; left--) yield { value };
}

function* constantsIn(set: Instance, readBits: () => Buffer): Generator<Entry> {
  const { length, at } = set.array('universe');
  const bits = length === 0 ? Buffer.alloc(0) : readBits();
  for (let ordinal = 0; ordinal < length; ordinal++)
    if (bits[ordinal >> 3] & (1 << (ordinal & 7))) yield { value: at(ordinal) };
}

const single = inFields('element');
export const none = list(() => []);

export const LISTS: Renderers = {
  'java/util/ArrayList': inArray('elementData', 'size'),
  'java/util/Vector': inArray('elementData', 'elementCount'),
  'java/util/Arrays$ArrayList': inArray('a'),
  'java/util/LinkedList': list(linkedElements),
  'java/util/ArrayDeque': list((self) => elements(self, 'elements', dequeSize(self), self.number('head'))),
  'java/util/PriorityQueue': inArray('queue', 'size'),
  'java/util/RegularEnumSet': list((self) =>
    constantsIn(self, () => Buffer.from(BigInt64Array.of(self.long('elements')).buffer)),
  ),
  'java/util/JumboEnumSet': list((self) =>
    constantsIn(self, () => self.optional('elements')?.bytes() ?? Buffer.alloc(0)),
  ),
  'java/util/Collections$EmptyList': none,
  'java/util/Collections$EmptySet': none,
  'java/util/Collections$SingletonList': single,
  'java/util/Collections$SingletonSet': single,
  'java/util/Collections$CopiesList': list(copies),
  'java/util/ImmutableCollections$List12': list(oneOrTwo),
  // JDK 9 and 10 have a class for each of the three smallest sizes.
  'java/util/ImmutableCollections$List0': none,
  'java/util/ImmutableCollections$List1': inFields('e0'),
  'java/util/ImmutableCollections$List2': inFields('e0', 'e1'),
  'java/util/ImmutableCollections$Set0': none,
  'java/util/ImmutableCollections$Set1': inFields('e0'),
  'java/util/ImmutableCollections$Set2': inFields('e0', 'e1'),
  'java/util/ImmutableCollections$ListN': inArray('elements'),
  'java/util/ImmutableCollections$Set12': list(oneOrTwo),
  'java/util/ImmutableCollections$SetN': list(presentElements),
  'java/util/concurrent/CopyOnWriteArrayList': inArray('array'),
  'java/util/concurrent/ArrayBlockingQueue': list((self) =>
    elements(self, 'items', self.number('count'), self.number('takeIndex')),
  ),
  'java/util/concurrent/PriorityBlockingQueue': inArray('queue', 'size'),
  'java/util/concurrent/ScheduledThreadPoolExecutor$DelayedWorkQueue': {
    // Before JDK 7 it wrapped a DelayQueue.
    contents: (self, open) => (self.has('size') ? inArray('queue', 'size').contents?.(self, open) : undefined),
  },
  'java/util/concurrent/LinkedBlockingQueue': queuedFrom('head'),
  'java/util/concurrent/LinkedBlockingDeque': queuedFrom('first'),
  'java/util/concurrent/LinkedTransferQueue': queuedFrom('head'),
  'java/util/concurrent/ConcurrentLinkedQueue': queuedFrom('head'),
  'java/util/concurrent/ConcurrentLinkedDeque': list(concurrentDequeElements),
  'java/util/concurrent/SynchronousQueue': none,
};
