// Shows an object as a short value, such as the text of a string or the first entries of a map.

import { type Address, hex } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import { orRedacted, REDACTED, redactedError } from '../../base/redaction.js';
import { sourceName } from '../../formats/classfile/class-names.js';
import { UnknownVersion } from '../collections/libraries/versions.js';
import { Instance, NoValue } from '../instance.js';
import { MissingField, type ObjectReader } from '../object-reader.js';
import type { Contents, PlainValue } from '../renderer.js';
import { doubleText } from './language.js';
import { collectionOf, rendererOf } from './renderers.js';

const PREVIEW_ENTRIES = 10;
const PREVIEW_CHARACTERS = 200;
/** A collection that is nested deeper than this is shown by its class and address. That also ends a cycle. */
const COLLECTION_DEPTH = 2;
/** The same limit for any object that holds another, as an Optional does. */
const DEEPEST = 6;
/** The longest value, in characters. Its escaped copies must fit in the JavaScript heap too. */
const LONGEST_VALUE = 1 << 26;
/** In characters. It allows 4,096 entries, or fewer with long strings. */
const COLLECTION_BUDGET = 1 << 20;
const COST_OF_ENTRY = 256;

/** How much of a value is shown. */
interface Extent {
  readonly characters: number;
  /** The most characters of a string inside a collection. */
  readonly innerCharacters: number;
  /** The most entries of each collection. */
  readonly entries: number;
  /** For all the collections' entries together, in characters. */
  readonly budget: number;
  /** An array is `byte[]`, and not `[B`. */
  readonly hasSourceNames?: boolean;
}

const WHOLE: Extent = {
  characters: LONGEST_VALUE,
  innerCharacters: LONGEST_VALUE,
  entries: Number.POSITIVE_INFINITY,
  budget: COLLECTION_BUDGET,
};

const PREVIEW: Extent = {
  characters: PREVIEW_CHARACTERS,
  innerCharacters: PREVIEW_CHARACTERS,
  entries: PREVIEW_ENTRIES,
  budget: Number.POSITIVE_INFINITY,
};

class OverBudget extends Error {}

class Display {
  private left: number;

  constructor(
    private readonly objects: ObjectReader,
    private readonly extent: Extent,
  ) {
    this.left = extent.budget;
  }

  /** `collections` is how many collections the object is nested in, and `depth` how many objects of any kind. */
  valueOf(object: Address, collections: number, depth: number): PlainValue {
    return object === 0 ? null : orRedacted(() => this.readValue(object, collections, depth));
  }

  private readValue(object: Address, collections: number, depth: number): PlainValue {
    const { objects } = this;
    const self = new Instance(objects, object);
    if (self.type.internalName === 'java/lang/String') {
      const text = this.characters(object, collections);
      return collections > 0 && depth === collections ? `"${text}"` : text;
    }
    if (self.type.isArray) {
      const name = this.extent.hasSourceNames ? sourceName(self.type.name) : self.type.name;
      return `${name}@${hex(object)} (length ${objects.lengthOf(object)})`;
    }
    const { value, hasOnlyNames } = rendererOf(self.type);
    if (value && !hasOnlyNames && objects.hidesContents) return REDACTED;
    try {
      if (value && depth < DEEPEST)
        return value(self, {
          show: (inner) => this.valueOf(inner, collections, depth + 1),
          characters: (holder, count) => this.characters(holder, collections, count),
        });
      const contents = collections < COLLECTION_DEPTH ? collectionOf(objects, object) : undefined;
      return contents ? this.listing(contents, collections + 1) : self.label;
    } catch (error) {
      // If a JDK has renamed a field, only this value is lost: the object is shown by its class and address.
      if (error instanceof NoValue || error instanceof UnknownVersion || (value && error instanceof MissingField))
        return self.label;
      throw error;
    }
  }

  private listing({ isMap, entries, cycles }: Contents, collections: number): string {
    const inner = (address: Address): PlainValue => {
      const value = this.valueOf(address, collections, collections);
      const isFloating =
        typeof value === 'number' && /^java\.lang\.(Double|Float)$/.test(this.objects.classOf(address).name);
      return isFloating ? doubleText(value) : value;
    };
    const parts: string[] = [];
    for (const { key, value } of entries) {
      if (parts.length === this.extent.entries) {
        parts.push('…');
        break;
      }
      this.spend(COST_OF_ENTRY);
      parts.push(`${key === undefined ? '' : `${inner(key)}=`}${inner(value)}`);
    }
    const text = isMap ? `{${parts.join(', ')}}` : `[${parts.join(', ')}]`;
    return cycles?.length ? `${text} (its nodes form a cycle)` : text;
  }

  private characters(holder: Address, collections: number, count: number = Number.POSITIVE_INFINITY): string {
    const { objects, extent } = this;
    if (objects.hidesContents) throw redactedError('its text', holder);
    const length = Math.min(Math.max(0, count), objects.string(holder, 0).length);
    if (collections > 0) this.spend(length);
    if (extent === WHOLE && length > LONGEST_VALUE) {
      const remedy = '"coldspot object" lists the elements of its array';
      throw new ImageError('unsupported', `it has more than ${LONGEST_VALUE} characters; ${remedy}`, holder);
    }
    const { text } = objects.string(
      holder,
      Math.min(length, collections > 0 ? extent.innerCharacters : extent.characters),
    );
    return text.length < length ? `${text}… (${length} characters)` : text;
  }

  private spend(characters: number): void {
    this.left -= characters;
    if (this.left < 0) throw new OverBudget();
  }
}

/**
 * An object as a value: the text of a string, the number in a box, the first entries of a collection, what a renderer makes
 * of it, and otherwise its class and address. Whatever is cut says so.
 */
export function displayValue(
  objects: ObjectReader,
  object: Address,
  characters: number = PREVIEW_CHARACTERS,
  depth: number = 0,
): PlainValue {
  return new Display(objects, { ...PREVIEW, characters }).valueOf(object, depth, depth);
}

/** The same for a table, which people read. */
export const tableValue = (
  objects: ObjectReader,
  object: Address,
  characters: number = PREVIEW_CHARACTERS,
): PlainValue => new Display(objects, { ...PREVIEW, characters, hasSourceNames: true }).valueOf(object, 0, 0);

/** A value with nothing cut. A collection too large to spell out is given by its class and address, as an array is. */
export function wholeValue(objects: ObjectReader, object: Address): PlainValue {
  try {
    return new Display(objects, WHOLE).valueOf(object, 0, 0);
  } catch (error) {
    if (!(error instanceof OverBudget)) throw error;
    return `${new Instance(objects, object).label} (large: "coldspot object" lists its entries)`;
  }
}
