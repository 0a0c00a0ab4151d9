// The table of all renderers, and the lookup of the one for a class.

import { type Address, hex } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import type { JavaClass } from '../classes.js';
import { CACHES, unshaded } from '../collections/libraries/caches.js';
import { CLOJURE } from '../collections/libraries/clojure.js';
import { KOTLIN } from '../collections/libraries/kotlin.js';
import { SCALA_MAPS } from '../collections/libraries/scala-maps.js';
import { SCALA_SEQUENCES } from '../collections/libraries/scala-sequences.js';
import { LISTS } from '../collections/lists.js';
import { MAPS } from '../collections/maps.js';
import { VIEWS } from '../collections/views.js';
import { Instance } from '../instance.js';
import type { ObjectReader } from '../object-reader.js';
import type { Contents, Renderer } from '../renderer.js';
import { FILES_AND_ADDRESSES } from './io.js';
import { LANGUAGE } from './language.js';
import { NUMBERS } from './numbers.js';
import { TIMES } from './time.js';

/** Every class whose instances are shown as more than an address. To teach coldspot another, add a line to one of these. */
const RENDERERS: ReadonlyMap<string, Renderer> = new Map(
  [
    LISTS,
    MAPS,
    VIEWS,
    NUMBERS,
    TIMES,
    FILES_AND_ADDRESSES,
    LANGUAGE,
    SCALA_SEQUENCES,
    SCALA_MAPS,
    CLOJURE,
    KOTLIN,
    CACHES,
  ].flatMap(Object.entries),
);

/** Their subclasses are shown with what they store, even if they iterate in another way. */
const ALWAYS_SHOWN = ['java/util/ArrayList', 'java/util/HashMap', 'java/util/concurrent/ConcurrentHashMap'];
const DEEPEST_WRAPPING = 1000;

const renderers = new WeakMap<JavaClass, Renderer>();

function findRenderer(type: JavaClass): Renderer {
  const lineage = type.isArray ? [] : type.lineage;
  const names = lineage.map(({ internalName }) => unshaded(internalName));
  const distance = names.findIndex((name) => RENDERERS.has(name));
  const nearest = RENDERERS.get(names[distance]) ?? {};
  if (distance <= 0 || nearest.isInherited) return nearest;
  if (!nearest.contents) return {};
  // A subclass with an iteration of its own may keep its contents anywhere.
  const iterates = (each: JavaClass): boolean =>
    each.methodNames.some((name) => name === 'iterator' || name === 'entrySet');
  return lineage.slice(0, distance).some(iterates) ? {} : nearest;
}

/** Empty for a class that has none. */
export function rendererOf(type: JavaClass): Renderer {
  const renderer = renderers.get(type) ?? findRenderer(type);
  renderers.set(type, renderer);
  return renderer;
}

function open(objects: ObjectReader, object: Address, depth: number): Contents | undefined {
  if (object === 0) return undefined;
  if (depth > DEEPEST_WRAPPING)
    throw new ImageError('corrupt', `the collection at ${hex(object)} wraps itself`, object);
  const self = new Instance(objects, object);
  return rendererOf(self.type).contents?.(self, (inner) => open(objects, inner, depth + 1));
}

/** The contents that are shown for a collection, or undefined for any other object. */
export function collectionOf(objects: ObjectReader, object: Address): Contents | undefined {
  const self = new Instance(objects, object);
  const stored = (): Renderer | undefined => RENDERERS.get(ALWAYS_SHOWN.find((name) => self.type.extends(name)) ?? '');
  return open(objects, object, 0) ?? stored()?.contents?.(self, () => undefined);
}

export class NotListable extends ImageError {
  constructor(readonly type: JavaClass) {
    super('bad-input', `a ${type.name} is no collection that coldspot can list; read its fields instead`);
  }
}

/** In the collection's own order. Undefined for any other object. */
export const listedContents = (objects: ObjectReader, object: Address): Contents | undefined =>
  open(objects, object, 0);

/** The same, but it throws for any other object. */
export function contentsOf(objects: ObjectReader, object: Address): Contents {
  const contents = open(objects, object, 0);
  if (contents) return contents;
  throw new NotListable(objects.classOf(object));
}

/** The entries of a Properties, whatever a subclass makes of them. */
export const storedProperties = (objects: ObjectReader, object: Address): Contents | undefined =>
  MAPS['java/util/Properties'].contents?.(new Instance(objects, object), (inner) => open(objects, inner, 1));
