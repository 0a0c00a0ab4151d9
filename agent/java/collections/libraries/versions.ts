// A library changes its classes' fields from one release to the next. A reader is chosen by the fields that a class has, and a
// class that none fits is an ordinary object.

import { ImageError } from '../../../base/errors.js';
import type { Instance } from '../../instance.js';
import { MissingField } from '../../object-reader.js';
import type { Entry, Renderer } from '../../renderer.js';

/** A collection seemed to be of a known version, and its nodes are not. */
export class UnknownVersion extends ImageError {
  constructor({ type, address }: Instance) {
    super('unsupported', `this version of ${type.name} cannot be listed; read its fields instead`, address);
  }
}

function* guarded(self: Instance, entries: Iterable<Entry>): Generator<Entry> {
  try {
    yield* entries;
  } catch (error) {
    throw error instanceof MissingField ? new UnknownVersion(self) : error;
  }
}

/** Each key lists the fields that its reader needs, separated by spaces. The first that fits is used, and the empty key fits all. */
export function byFields(readers: Readonly<Record<string, Renderer>>): Renderer {
  const versions = Object.entries(readers).map(([names, reader]) => ({
    names: names.split(' ').filter(Boolean),
    reader,
  }));
  return {
    contents(self, open) {
      const contents = versions
        .find(({ names }) => names.every((name) => self.has(name)))
        ?.reader.contents?.(self, open);
      return contents && { ...contents, entries: guarded(self, contents.entries) };
    },
  };
}

/** For a class whose subclasses are all the library's own. */
export const withSubclasses = (renderer: Renderer): Renderer => ({ ...renderer, isInherited: true });

/** No trie of 32-bit hashes is deeper, so one that seems to be has been damaged. */
export function checkDepth(node: Instance, depth: number): void {
  if (depth > 32) throw new ImageError('corrupt', `the trie at the ${node.label} runs in a circle`, node.address);
}

/**
 * The entries of two parallel arrays, in which a free slot has nulls in both. Only an array of hashes, which redaction removes, would
 * tell such a slot from the entry of null and null. The size tells too.
 */
export function* parallelEntries(self: Instance, keyField: string, valueField: string, size: number): Generator<Entry> {
  const [keys, values] = [self.array(keyField), self.array(valueField)];
  let count = 0;
  for (let index = 0; index < keys.length; index++) {
    const entry = { key: keys.at(index), value: index < values.length ? values.at(index) : 0 };
    if (entry.key === 0 && entry.value === 0) continue;
    count++;
    yield entry;
  }
  if (count < size) yield { key: 0, value: 0 };
}
