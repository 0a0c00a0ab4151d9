// The parameters that the queries about the heap share.

import { comparableName } from '../../../agent/formats/classfile/class-names.js';
import type { JavaClass } from '../../../agent/java/classes.js';
import type { ObjectReader } from '../../../agent/java/object-reader.js';
import { matcher } from '../arguments.js';

export const CLASS = {
  type: 'string',
  describe:
    "a class, as in java.util.HashMap$Node or byte[]; its simple name if no other has that; or its Klass's address",
} as const;

export const LIVE = { type: 'boolean', describe: 'take only the objects that a root keeps alive' } as const;

export const FOLD = {
  type: 'boolean',
  describe: "show a collection's internals as one step, as tables do unless --no-fold is given",
} as const;

/** The loaded classes that a pattern matches, by name. */
export function classesMatching({ classes }: ObjectReader, pattern: string | undefined): JavaClass[] {
  const matches = matcher(pattern);
  const exact = pattern === undefined ? undefined : comparableName(pattern);
  return classes.loaded
    .filter(({ name }) => matches(name) || name === exact)
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}
