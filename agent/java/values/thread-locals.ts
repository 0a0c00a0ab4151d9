// A ThreadLocal has no name of its own. People know it by the static field that holds it.

import type { Address } from '../../base/address.js';
import { forHint } from '../../base/errors.js';
import type { JavaClass } from '../classes.js';
import type { ObjectReader } from '../object-reader.js';

export const THREAD_LOCAL = 'java/lang/ThreadLocal';
export const THREAD_LOCAL_MAP = 'java/lang/ThreadLocal$ThreadLocalMap';
export const THREAD_LOCAL_ENTRY = 'java/lang/ThreadLocal$ThreadLocalMap$Entry';

const knownNames = new WeakMap<ObjectReader, ReadonlyMap<Address, string>>();

function addNamesIn(objects: ObjectReader, { mirror }: JavaClass, names: Map<Address, string>): void {
  const { start = 0, end = 0 } = objects.trailingOffsets(mirror, objects.classOf(mirror)) ?? {};
  for (let offset = start; offset < end; offset += objects.layout.referenceSize) {
    const target = objects.referenceIn(mirror, offset);
    if (target === 0 || !objects.tryClassOf(target)?.extends(THREAD_LOCAL)) continue;
    const name = objects.nameAtOffset(mirror, offset).replace(/^static /, '');
    // If several static fields hold it, the first by name is taken, so that two images agree.
    if (name <= (names.get(target) ?? name)) names.set(target, name);
  }
}

function findNames(objects: ObjectReader): Map<Address, string> {
  const names = new Map<Address, string>();
  for (const type of objects.classes.loaded)
    forHint(() => type.isArray || type.mirror === 0 || addNamesIn(objects, type, names));
  return names;
}

/** Such as `Shop.currentUser`. Undefined for any other object, and for a ThreadLocal that no static field holds. */
export function threadLocalName(objects: ObjectReader, object: Address): string | undefined {
  if (object === 0 || !objects.classOf(object).extends(THREAD_LOCAL)) return undefined;
  const names = knownNames.get(objects) ?? findNames(objects);
  knownNames.set(objects, names);
  return names.get(object);
}
