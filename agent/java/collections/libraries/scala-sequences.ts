// Scala's sequences, from 2.11 to 2.13. Scala 3 uses the library of 2.13.

import type { Address } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import { chain, type Instance } from '../../instance.js';
import { type Entry, list, type Renderers, value } from '../../renderer.js';
import { elements, inArray, none } from '../lists.js';
import { reversed, stretch } from '../views.js';
import { byFields, withSubclasses } from './versions.js';

const BITS = 5;
const WIDTH = 1 << BITS;

/** The elements of an immutable List. Its end, Nil, has no fields. */
export function* consElements(first: Instance | undefined): Generator<Entry> {
  for (const cell of chain(first, (each) => each.objectsAmong('next', 'tl')[0]))
    if (cell.type.name !== 'scala.collection.immutable.Nil$') yield { value: cell.reference('head') };
}

function slotOf(self: Instance, array: Address, index: number): Address {
  if (self.at(array)?.type.kind !== 'objectArray' || index >= self.objects.lengthOf(array))
    throw new ImageError('corrupt', `the ${self.label} lacks one of its arrays`, self.address);
  return self.objects.element(array, index);
}

/**
 * Until 2.12 a Vector has the arrays on the way to one element, its focus, in `display0` and up. The highest bit in which an index
 * differs from the focus says from which of them to go down.
 */
function* focusedElements(self: Instance): Generator<Entry> {
  const focus = self.number('focus');
  for (let index = self.number('startIndex'), end = self.number('endIndex'); index < end; index++) {
    let level = Math.floor((31 - Math.clz32((index ^ focus) | 1)) / BITS);
    let value = self.reference(`display${level}`);
    for (; level >= 0; level--) value = slotOf(self, value, (index >>> (BITS * level)) % WIDTH);
    yield { value };
  }
}

function* flattened(self: Instance, array: Address, dimensions: number): Generator<Entry> {
  for (let index = 0, length = self.objects.lengthOf(array); index < length; index++) {
    const value = slotOf(self, array, index);
    if (dimensions === 1) yield { value };
    else yield* flattened(self, value, dimensions - 1);
  }
}

const LEVELS = [1, 2, 3, 4, 5, 6];
/** The parts of a Vector of 2.13.2 or later, in order. The digit is the number of dimensions. */
const SLICES = [
  ...LEVELS.map((level) => `prefix${level}`),
  ...LEVELS.map((level) => `data${level}`),
  ...LEVELS.toReversed().map((level) => `suffix${level}`),
];

function* slicedElements(self: Instance): Generator<Entry> {
  for (const name of SLICES)
    if (self.has(name) && self.reference(name) !== 0) yield* flattened(self, self.reference(name), Number(name.at(-1)));
}

function* queueElements(self: Instance): Generator<Entry> {
  yield* consElements(self.optional('out'));
  yield* reversed(consElements(self.optional('in')));
}

function ringElements(self: Instance): Iterable<Entry> {
  const { length } = self.array('array');
  const start = self.number('start');
  return elements(self, 'array', (self.number('end') - start + length) % length || 0, start);
}

/** The list ends in a node that is its own successor. */
function* linkedElements(self: Instance): Generator<Entry> {
  let left = self.number('len');
  for (const node of chain(self.optional('first0'), 'next')) {
    if (left-- === 0) return;
    yield { value: node.reference('elem') };
  }
}

/** The heap starts at index 1. */
function* heapElements(self: Instance): Generator<Entry> {
  const buffer = self.follow('resarr');
  yield* elements(buffer, 'array', buffer.number('size0') - 1, 1);
}

const bufferFrom =
  (field: string) =>
  (self: Instance): Iterable<Entry> =>
    stretch(consElements(self.optional(field)), 0, self.number('len'));
const arrayDeque = { 'array start end': list(ringElements) };
const mutableList = { 'first0 len': list(linkedElements) };

export const SCALA_SEQUENCES: Renderers = {
  'scala/collection/immutable/Nil$': none,
  'scala/collection/immutable/$colon$colon': byFields({
    'head next': list(consElements),
    'head tl': list(consElements),
  }),
  'scala/collection/immutable/Vector': withSubclasses(
    byFields({ prefix1: list(slicedElements), 'startIndex endIndex focus display0': list(focusedElements) }),
  ),
  'scala/collection/immutable/Queue': withSubclasses(byFields({ 'in out': list(queueElements) })),
  'scala/collection/immutable/ArraySeq$ofRef': byFields({ unsafeArray: inArray('unsafeArray') }),
  'scala/collection/mutable/ArraySeq$ofRef': byFields({ array: inArray('array') }),
  'scala/collection/mutable/WrappedArray$ofRef': byFields({ array: inArray('array') }),
  'scala/collection/mutable/ArrayBuffer': byFields({ 'array size0': inArray('array', 'size0') }),
  'scala/collection/mutable/ListBuffer': byFields({
    'first len': list(bufferFrom('first')),
    'start len': list(bufferFrom('start')),
  }),
  'scala/collection/mutable/ArrayDeque': byFields(arrayDeque),
  'scala/collection/mutable/MutableList': byFields(mutableList),
  'scala/collection/mutable/Queue': byFields({ ...arrayDeque, ...mutableList }),
  'scala/collection/mutable/Stack': byFields({
    ...arrayDeque,
    elems: list((self) => consElements(self.optional('elems'))),
  }),
  'scala/collection/mutable/PriorityQueue': byFields({ resarr: list(heapElements) }),
  'scala/None$': value(() => 'None'),
  'scala/Some': value((self, { show }) => `Some(${show(self.reference(self.fieldAmong('value', 'x')))})`),
  'scala/Tuple2': value((self, { show }) => `(${show(self.reference('_1'))},${show(self.reference('_2'))})`),
};
