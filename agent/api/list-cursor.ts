// Lets a script index a list of any kind. A linked list or a tree has no quick way to an index, so what was gone through is kept.

import type { Address } from '../base/address.js';
import type { ObjectReader } from '../java/object-reader.js';
import type { Entry } from '../java/renderer.js';
import { contentsOf } from '../java/values/renderers.js';

/** Enough for loops within loops. */
const CURSORS_KEPT = 16;

class Cursor {
  private readonly elements: Address[] = [];
  private rest: Iterator<Entry> | undefined;
  private count: number | undefined;

  constructor(
    private readonly objects: ObjectReader,
    private readonly collection: Address,
  ) {}

  get length(): number {
    if (this.count !== undefined) return this.count;
    let count = 0;
    for (const _ of contentsOf(this.objects, this.collection).entries) count++;
    this.count = count;
    return count;
  }

  /** Undefined past the end. */
  at(index: number): Address | undefined {
    const { elements } = this;
    if (index < elements.length) return elements[index];
    // An iterator that has thrown would seem to be at its end, so it is kept only after a step that worked.
    const rest = this.rest ?? this.restart();
    this.rest = undefined;
    for (let step = rest.next(); !step.done; step = rest.next()) if (elements.push(step.value.value) > index) break;
    this.rest = rest;
    return elements[index];
  }

  private restart(): Iterator<Entry> {
    this.elements.length = 0;
    return contentsOf(this.objects, this.collection).entries[Symbol.iterator]();
  }
}

const cursors = new WeakMap<ObjectReader, Map<Address, Cursor>>();

export function cursorIn(objects: ObjectReader, collection: Address): Pick<Cursor, 'length' | 'at'> {
  const known = cursors.get(objects) ?? new Map<Address, Cursor>();
  const cursor = known.get(collection) ?? new Cursor(objects, collection);
  cursors.set(objects, known);
  // A Map keeps the order of insertion, so the first is the one that was used longest ago.
  known.delete(collection);
  known.set(collection, cursor);
  if (known.size > CURSORS_KEPT) known.delete(known.keys().next().value as Address);
  return cursor;
}
