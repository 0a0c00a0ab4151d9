// What the JDK's own classes know about the JVM, in their static fields.

import type { Address } from '../base/address.js';
import { ImageError } from '../base/errors.js';
import { orRedacted } from '../base/redaction.js';
import { staticReference } from './instance.js';
import type { ObjectReader } from './object-reader.js';
import { wholeValue } from './values/display.js';
import { collectionOf, storedProperties } from './values/renderers.js';

const VM_CLASSES = ['jdk/internal/misc/VM', 'sun/misc/VM'];

const isText = (objects: ObjectReader, object: Address, text: string): boolean =>
  object !== 0 &&
  objects.classOf(object).internalName === 'java/lang/String' &&
  orRedacted(() => objects.string(object, text.length + 1).text) === text;

/** As System.getProperties has them now, sorted. */
export function systemProperties(objects: ObjectReader): [string, string][] {
  const properties = staticReference(objects, 'java/lang/System', 'props');
  if (properties === 0) throw new ImageError('unsupported', 'the JVM had not yet set its properties');
  const text = (object: Address = 0): string => `${wholeValue(objects, object)}`;
  const entries = [...(storedProperties(objects, properties)?.entries ?? [])];
  return entries
    .map(({ key, value }): [string, string] => [text(key), text(value)])
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

/** The most bytes that direct buffers may take. Undefined if the image does not have it. */
export function directMemoryLimit(objects: ObjectReader): number | undefined {
  const type = objects.classes.loaded.find(({ internalName }) => VM_CLASSES.includes(internalName));
  const field = type?.fields.find(({ name, signature }) => name === 'directMemory' && signature === 'J');
  return (type && field && Number(objects.primitiveIn(type.mirror, field.offset, 'J'))) || undefined;
}

/**
 * What Runtime.maxMemory() gave as the JVM started, which is -Xmx less at most a survivor space. The JDK keeps that as the limit on
 * direct buffers. Undefined if -XX:MaxDirectMemorySize has taken its place.
 */
export function maxMemory(objects: ObjectReader): number | undefined {
  const setting = directMemorySetting(objects);
  if (!setting || (setting.length > 0 && !isText(objects, setting[1], '-1'))) return undefined;
  return directMemoryLimit(objects);
}

/** The name and the value of the property that -XX:MaxDirectMemorySize sets, if it is there. Undefined if that cannot be known. */
export function directMemorySetting(objects: ObjectReader): Address[] | undefined {
  const saved = VM_CLASSES.map((name) => staticReference(objects, name, 'savedProps')).find((each) => each !== 0);
  const entries = saved && collectionOf(objects, saved)?.entries;
  if (!entries) return undefined;
  for (const { key = 0, value } of entries)
    if (isText(objects, key, 'sun.nio.MaxDirectMemorySize')) return [key, value];
  return [];
}
