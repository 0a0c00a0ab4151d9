// What the library gives for a list that may be too long to hold.

import { badInput } from '../base/errors.js';
import type { Reading } from '../model/reading.js';
import { guardingPrototype, INSPECT } from './strict-view.js';

function checked<F>(callback: F, helper: string): F {
  if (typeof callback !== 'function') throw badInput(`${helper} takes a function, as in ${helper}((each) => …)`);
  return callback;
}

function countOf(count: number, helper: string): number {
  if (!(count >= 0)) throw badInput(`${helper} takes a number that is 0 or more`);
  return Math.floor(count);
}

/**
 * An iterator, which reads the image as it goes and can be gone through once. It has JavaScript's iterator helpers, on Node 20 too.
 */
export class Sequence<T> implements IterableIterator<T> {
  readonly #source: Generator<T>;

  constructor(source: Generator<T>) {
    this.#source = source;
  }

  next(): IteratorResult<T> {
    return this.#source.next();
  }

  return(value?: unknown): IteratorResult<T> {
    return this.#source.return(value);
  }

  throw(error: unknown): IteratorResult<T> {
    return this.#source.throw(error);
  }

  [Symbol.iterator](): this {
    return this;
  }

  map<U>(convert: (value: T, index: number) => U): Sequence<U> {
    checked(convert, 'map');
    return this.flatMap((value, index) => [convert(value, index)]);
  }

  filter(isWanted: (value: T, index: number) => unknown): Sequence<T> {
    checked(isWanted, 'filter');
    return this.flatMap((value, index) => (isWanted(value, index) ? [value] : []));
  }

  flatMap<U>(expand: (value: T, index: number) => Iterable<U>): Sequence<U> {
    checked(expand, 'flatMap');
    return this.#through(function* (source) {
      let index = 0;
      for (const value of source) {
        const values = expand(value, index++);
        if (typeof values !== 'object' || values === null)
          throw badInput("flatMap's function must give an array, a collection or a sequence; use map for one value");
        yield* values;
      }
    });
  }

  take(count: number): Sequence<T> {
    let left = countOf(count, 'take');
    return this.#through(function* (source) {
      if (left === 0) return;
      for (const value of source) {
        yield value;
        if (--left === 0) return;
      }
    });
  }

  drop(count: number): Sequence<T> {
    const first = countOf(count, 'drop');
    return this.filter((_, index) => index >= first);
  }

  reduce<U = T>(combine: (sum: U, value: T, index: number) => U, ...initial: [U?]): U {
    checked(combine, 'reduce');
    const first = initial.length > 0 ? { value: initial[0], done: false } : this.next();
    if (first.done) throw badInput('the sequence is empty, so reduce needs an initial value');
    let sum = first.value as U;
    let index = 1 - initial.length;
    for (const value of this.#source) sum = combine(sum, value, index++);
    return sum;
  }

  toArray(): T[] {
    return [...this.#source];
  }

  forEach(visit: (value: T, index: number) => void): void {
    checked(visit, 'forEach');
    let index = 0;
    for (const value of this.#source) visit(value, index++);
  }

  find(isWanted: (value: T, index: number) => unknown): T | undefined {
    const [found] = this.filter(checked(isWanted, 'find'));
    return found;
  }

  some(test: (value: T, index: number) => unknown): boolean {
    return this.filter(checked(test, 'some')).take(1).toArray().length > 0;
  }

  every(test: (value: T, index: number) => unknown): boolean {
    checked(test, 'every');
    return !this.some((value, index) => !test(value, index));
  }

  #through<U>(stage: (source: Generator<T>) => Generator<U>): Sequence<U> {
    return new Sequence(stage(this.#source));
  }
}

/** `start` runs when the first value is asked for. What cannot be read is recorded under `what`. */
export const sequenceOf = <T>(reading: Reading, what: string, start: () => Iterable<T>): Sequence<T> =>
  new Sequence(reading.each(what, start));

const COUNTING = 'it is read as it is used, so count it with .toArray().length or .reduce((count) => count + 1, 0)';

Object.setPrototypeOf(
  Sequence.prototype,
  guardingPrototype('a sequence', {
    hints: { length: COUNTING, size: COUNTING, 0: 'use .next().value, or .toArray()[0]' },
    // JavaScript's own Iterator.prototype, which Node 20 has under no name.
    parent: Object.getPrototypeOf(Object.getPrototypeOf([].values())),
  }),
);
Object.defineProperty(Sequence.prototype, INSPECT, { value: () => '[a sequence: read it with for…of, or .toArray()]' });
