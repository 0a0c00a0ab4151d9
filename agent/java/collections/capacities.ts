// Reads the size and the capacity of a collection without iterating over it, for `waste`.

import type { Instance } from '../instance.js';
import { contentsOf } from '../values/renderers.js';
import { dequeSize } from './lists.js';
import { segmentsOf } from './maps.js';

export interface Sizing {
  size(self: Instance): number;
  /** The field of its array, if it has one. */
  readonly array?: string;
  /** The shortest array that holds this many. */
  readonly needed?: (size: number, self: Instance) => number;
}

const LOAD_FACTOR = 0.75;
const counted =
  (field: string) =>
  (self: Instance): number =>
    self.number(field);
const exactly = (size: number): number => size;
const loadFactorOf = (self: Instance): number => (self.has('loadFactor') ? self.number('loadFactor') : LOAD_FACTOR);
const hashed = (size: number, self: Instance): number => 2 ** Math.ceil(Math.log2(size / loadFactorOf(self)));

/** For a collection that keeps no count: 0 if it is empty, and otherwise 1. */
function someOrNone({ objects, address }: Instance): number {
  const [first] = contentsOf(objects, address).entries;
  return first ? 1 : 0;
}

function concurrentSize(self: Instance): number {
  if (!self.has('counterCells')) return segmentsOf(self).reduce((sum, segment) => sum + segment.number('count'), 0);
  const { length, at } = self.array('counterCells');
  let size = self.number('baseCount');
  for (let index = 0; index < length; index++) size += self.at(at(index))?.number('value') ?? 0;
  return size;
}

/** Looked up by exact class. A subclass has fields of its own, so an empty one is not simply waste. */
export const SIZINGS: Readonly<Record<string, Sizing>> = {
  'java/util/ArrayList': { size: counted('size'), array: 'elementData', needed: exactly },
  'java/util/Vector': { size: counted('elementCount'), array: 'elementData', needed: exactly },
  'java/util/Stack': { size: counted('elementCount'), array: 'elementData', needed: exactly },
  'java/util/PriorityQueue': { size: counted('size'), array: 'queue', needed: exactly },
  'java/util/ArrayDeque': { size: dequeSize, array: 'elements', needed: (size) => size + 1 },
  'java/util/LinkedList': { size: counted('size') },
  'java/util/TreeMap': { size: counted('size') },
  'java/util/HashMap': { size: counted('size'), array: 'table', needed: hashed },
  'java/util/LinkedHashMap': { size: counted('size'), array: 'table', needed: hashed },
  'java/util/WeakHashMap': { size: counted('size'), array: 'table', needed: hashed },
  'java/util/Hashtable': { size: counted('count'), array: 'table', needed: hashed },
  'java/util/IdentityHashMap': {
    size: counted('size'),
    array: 'table',
    needed: (size, self) => 2 * hashed(size, self),
  },
  'java/util/concurrent/ConcurrentHashMap': { size: concurrentSize, array: 'table', needed: hashed },
  // From 9 it is measured by the map inside it.
  'java/util/Properties': {
    size: (self) => (self.has('map') ? Number.NaN : self.number('count')),
    array: 'table',
    needed: hashed,
  },
  // Its array's length is the queue's bound, so spare room in it is no waste.
  'java/util/concurrent/ArrayBlockingQueue': { size: counted('count'), array: 'items' },
  'java/util/concurrent/PriorityBlockingQueue': { size: counted('size'), array: 'queue', needed: exactly },
  'java/util/concurrent/LinkedBlockingQueue': { size: someOrNone },
  'java/util/concurrent/LinkedBlockingDeque': { size: counted('count') },
  'java/util/concurrent/ConcurrentLinkedQueue': { size: someOrNone },
  'java/util/concurrent/ConcurrentLinkedDeque': { size: someOrNone },
  'java/util/concurrent/ConcurrentSkipListMap': { size: someOrNone },
  'java/util/concurrent/CopyOnWriteArrayList': { size: (self) => self.array('array').length, array: 'array' },
};
