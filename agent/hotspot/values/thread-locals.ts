// A ThreadLocal has no name of its own. People know it by the static field that holds it.

import type { Address } from '../../base/address.js';
import { probe } from '../../base/errors.js';
import { resolver } from '../../typedb/vm.js';
import type { JavaClass } from '../classes/java-class.js';
import type { ObjectReader } from '../oops/object-reader.js';

export const THREAD_LOCAL = 'java/lang/ThreadLocal';
export const THREAD_LOCAL_ENTRY = 'java/lang/ThreadLocal$ThreadLocalMap$Entry';

const known = resolver((): { names?: Map<Address, string> } => ({}));

function addNamesIn(objects: ObjectReader, { mirror }: JavaClass, names: Map<Address, string>): void {
  const { start = 0, end = 0 } = objects.trailingSlots(mirror, objects.classOf(mirror)) ?? {};
  for (let slot = start; slot < end; slot += objects.references.size) {
    const target = objects.references.inHeap(slot);
    if (target === 0 || !objects.classInHeader(target)?.extends(THREAD_LOCAL)) continue;
    const name = objects.slotName(mirror, slot).replace(/^static /, '');
    // Of several, one that does not depend on the order of the classes, so that two images agree.
    if (name <= (names.get(target) ?? name)) names.set(target, name);
  }
}

function findNames(objects: ObjectReader): Map<Address, string> {
  const names = new Map<Address, string>();
  for (const type of objects.classes.loaded)
    probe(() => type.isArray || type.mirror === 0 || addNamesIn(objects, type, names));
  return names;
}

/** Such as `Shop.currentUser`. Undefined for any other object, and for a ThreadLocal that no static field holds. */
export function threadLocalName(objects: ObjectReader, object: Address): string | undefined {
  if (object === 0 || !objects.classOf(object).extends(THREAD_LOCAL)) return undefined;
  const cache = known(objects.vm);
  cache.names ??= findNames(objects);
  return cache.names.get(object);
}
