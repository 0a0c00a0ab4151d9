// The caches of Guava and Caffeine. An entry that has expired is listed until the cache removes it, since it still takes memory. One
// whose key or value was collected is not.

import type { Address } from '../../../base/address.js';
import type { Instance } from '../../instance.js';
import { type Entry, map, type Renderers } from '../../renderer.js';
import { chainedNodes } from '../nodes.js';
import { over, wrapping } from '../views.js';
import { byFields, withSubclasses } from './versions.js';

export const GUAVA = 'com/google/common/cache';
export const CAFFEINE = 'com/github/benmanes/caffeine/cache';

/** Both are often shaded into another package, as Guava is in Spark. This gives a class's own name. */
export const unshaded = (internalName: string): string =>
  internalName.includes('/cache/')
    ? internalName
        .replace(/^.*\/cache(?=\/LocalCache(\$|$))(?<!caffeine\/cache)/, GUAVA)
        .replace(/^.*caffeine\/cache(?=\/)/, CAFFEINE)
    : internalName;

/** While a value is being loaded, the cache has the one before it, or a placeholder with no fields. */
function guavaValue(reference: Instance | undefined): Address {
  const loaded = reference?.has('oldValue') ? reference.optional('oldValue') : reference;
  return loaded?.has('referent') ? loaded.reference('referent') : 0;
}

function* guavaEntries(self: Instance, cycles: Address[]): Generator<Entry> {
  const segments = self.array('segments');
  for (let index = segments.length - 1; index >= 0; index--) {
    const bins = self.at(segments.at(index))?.optional('table')?.array('array');
    for (let bin = (bins?.length ?? 0) - 1; bin >= 0; bin--) {
      for (const entry of chainedNodes(self.at(bins?.at(bin) ?? 0), (each) => each.hiding('next'), cycles)) {
        const key = entry.reference(entry.fieldAmong('key', 'referent'));
        const value = guavaValue(entry.optional('valueReference'));
        if (key !== 0 && value !== 0) yield { key, value };
      }
    }
  }
}

/** A weak or soft key or value is behind one of Caffeine's own references. */
function heldIn(node: Instance, field: string): Address {
  const held = node.optional(field);
  const isReference = held && unshaded(held.type.internalName).startsWith(`${CAFFEINE}/References$`);
  return isReference ? held.reference('referent') : (held?.address ?? 0);
}

/** A bounded cache's map has a node of its own as each value. */
function* caffeineEntries(nodes: Iterable<Entry>, self: Instance): Generator<Entry> {
  for (const { value: address } of nodes) {
    const node = self.at(address);
    const [key, value] = node ? [heldIn(node, 'key'), heldIn(node, 'value')] : [0, 0];
    if (key !== 0 && value !== 0) yield { key, value };
  }
}

const aroundCache = withSubclasses(byFields({ cache: wrapping('cache') }));

export const CACHES: Renderers = {
  [`${GUAVA}/LocalCache`]: byFields({ segments: map(guavaEntries) }),
  [`${GUAVA}/LocalCache$LocalManualCache`]: withSubclasses(byFields({ localCache: wrapping('localCache') })),
  [`${CAFFEINE}/BoundedLocalCache`]: withSubclasses(byFields({ data: over(['data'], caffeineEntries) })),
  [`${CAFFEINE}/UnboundedLocalCache`]: byFields({ data: wrapping('data') }),
  ...Object.fromEntries(
    ['Bounded', 'Unbounded'].flatMap((kind) =>
      ['Manual', 'Async', 'AsyncLoading'].map((use) => [
        `${CAFFEINE}/${kind}LocalCache$${kind}Local${use}Cache`,
        aroundCache,
      ]),
    ),
  ),
};
