import { type Address, hex } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import type { Contents } from './collections.js';
import { COLLECTIONS } from './collections.js';
import type { ObjectReader, Primitive } from './object-reader.js';

export type PlainValue = string | number | boolean | null;

export const BOX = /^java\/lang\/(Boolean|Byte|Character|Short|Integer|Long|Float|Double)$/;
const PREVIEW_ENTRIES = 10;
const PREVIEW_DEPTH = 2;
const PREVIEW_CHARACTERS = 200;
/** Its escaped copies must fit the JavaScript heap too. */
const LONGEST_VALUE = 1 << 26;
const WHOLE: Extent = { characters: LONGEST_VALUE, innerCharacters: LONGEST_VALUE, entries: Number.POSITIVE_INFINITY };
/** In characters. It allows 4,096 entries, or fewer with long strings. */
const COLLECTION_BUDGET = 1 << 20;
const COST_OF_PART = 128;

/** A primitive as JSON can hold it. A float is given with the fewest digits that identify it. */
export function plainPrimitive(value: Primitive, signature: string): PlainValue {
  if (typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value))) return value.toString();
  if (Object.is(value, -0)) return '-0.0';
  if (signature !== 'F' || typeof value !== 'number') return value;
  for (let digits = 1; digits < 9; digits++) {
    const shorter = Number(value.toPrecision(digits));
    if (Math.fround(shorter) === value) return shorter;
  }
  return Number(value.toPrecision(9));
}

const SHOWN_COLLECTIONS = ['java/util/ArrayList', 'java/util/HashMap', 'java/util/concurrent/ConcurrentHashMap'];

/** The contents of a collection that is shown as a value, or undefined for any other object. */
export function collectionOf(objects: ObjectReader, object: Address): Contents | undefined {
  const type = objects.classOf(object);
  const name = SHOWN_COLLECTIONS.find((each) => type.extends(each));
  return name === undefined ? undefined : COLLECTIONS[name](objects, object);
}

/** How much of a value is shown. */
interface Extent {
  readonly characters: number;
  /** Of the strings inside a collection. */
  readonly innerCharacters: number;
  /** Of each collection. */
  readonly entries: number;
}

function stringValue(objects: ObjectReader, string: Address, limit: number): string {
  const { text, length } = objects.string(string, limit);
  return text.length < length ? `${text}… (${length} characters)` : text;
}

const labelOf = (objects: ObjectReader, object: Address): string => `${objects.classOf(object).name}@${hex(object)}`;

function render(objects: ObjectReader, object: Address, extent: Extent, depth: number): PlainValue {
  if (object === 0) return null;
  const type = objects.classOf(object);
  if (type.internalName === 'java/lang/String') {
    return depth === 0
      ? stringValue(objects, object, extent.characters)
      : `"${stringValue(objects, object, extent.innerCharacters)}"`;
  }
  if (BOX.test(type.internalName))
    return plainPrimitive(objects.primitive(object, 'value'), type.field('value')?.signature ?? '');
  if (type.isArray) return `${labelOf(objects, object)} (length ${objects.lengthOf(object)})`;
  if (type.kind === 'mirror') return `class ${objects.mirroredName(object)}`;
  if (type.extends('java/lang/Enum')) {
    const name = objects.reference(object, 'name');
    return name === 0 ? null : stringValue(objects, name, extent.innerCharacters);
  }
  const collection = depth < PREVIEW_DEPTH ? collectionOf(objects, object) : undefined;
  if (!collection) return labelOf(objects, object);
  const inner = (address: Address): PlainValue => render(objects, address, extent, depth + 1);
  const parts: string[] = [];
  for (const { key, value } of collection.entries) {
    if (parts.length === extent.entries) {
      parts.push('…');
      break;
    }
    parts.push(`${key === undefined ? '' : `${inner(key)}=`}${inner(value)}`);
  }
  return collection.isMap ? `{${parts.join(', ')}}` : `[${parts.join(', ')}]`;
}

/**
 * An object as a value: the text of a string, the number in a box, the name of an enum constant, the first entries of
 * a collection, and otherwise its class and address. Whatever is cut says so.
 */
export function displayValue(
  objects: ObjectReader,
  object: Address,
  characters: number = PREVIEW_CHARACTERS,
  depth: number = 0,
): PlainValue {
  return render(objects, object, { characters, innerCharacters: PREVIEW_CHARACTERS, entries: PREVIEW_ENTRIES }, depth);
}

/** What is left of a budget once an object's text is written, or a negative number if that is too long. */
function budgetAfter(objects: ObjectReader, object: Address, budget: number, depth: number): number {
  if (object === 0) return budget;
  if (objects.classOf(object).internalName === 'java/lang/String') return budget - objects.string(object, 0).length;
  let left = budget;
  for (const { key = 0, value } of (depth < PREVIEW_DEPTH && collectionOf(objects, object)?.entries) || []) {
    for (const part of [key, value]) left = budgetAfter(objects, part, left - COST_OF_PART, depth + 1);
    if (left < 0) break;
  }
  return left;
}

/** A value with nothing cut. A collection too large to spell out is given by its class and address, as an array is. */
export function wholeValue(objects: ObjectReader, object: Address): PlainValue {
  if (object === 0) return null;
  if (collectionOf(objects, object) && budgetAfter(objects, object, COLLECTION_BUDGET, 0) < 0)
    return `${labelOf(objects, object)} (large: "coldspot object" lists its entries)`;
  if (budgetAfter(objects, object, LONGEST_VALUE, PREVIEW_DEPTH) < 0) {
    const remedy = '"coldspot object" lists the elements of its array';
    throw new ImageError('unsupported', `it has more than ${LONGEST_VALUE} characters; ${remedy}`, object);
  }
  return render(objects, object, WHOLE, 0);
}
