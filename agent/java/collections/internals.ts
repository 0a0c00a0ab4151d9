// Which references stay within a collection, and which lead to what it holds.

import type { JavaClass, JavaField } from '../classes.js';
import { rendererOf } from '../values/renderers.js';

/** Where a reference leads from a collection, or from one of its internals. */
export type Part = 'inside' | 'element' | 'field';

const NODE = /^\[?L?java\/(util\/|lang\/ThreadLocal).*\$(\w*Node|Entry|TreeBin|\w*Index);?$/;
const OWN_CLASS = /^java\/(util\/|lang\/ThreadLocal\$)/;
const KEY_FIELDS = ['key', 'referent', 'k', 'k0'];
const ELEMENT_FIELDS = new Set([...KEY_FIELDS, 'value', 'val', 'item', 'element', 'e0', 'e1', 'v', 'v0']);

export const isKeyField = (name: string): boolean => KEY_FIELDS.includes(name);

export const isCollection = (type: JavaClass): boolean => rendererOf(type).contents !== undefined;

/** A table, a node, or the collection behind a wrapper. */
export const canBeInside = (type: JavaClass): boolean =>
  type.kind === 'objectArray' || NODE.test(type.internalName) || isCollection(type);

/** It is `inside` only if the target can be. An array has no field. */
export function partThrough(holder: JavaClass, field: JavaField | undefined): Part {
  if (holder.isArray) return NODE.test(holder.internalName) ? 'inside' : 'element';
  if (field?.name === 'referent') return 'element';
  // A Properties' defaults are another's.
  if (!field || !OWN_CLASS.test(field.owner.internalName) || field.name === 'defaults') return 'field';
  return ELEMENT_FIELDS.has(field.name) ? 'element' : 'inside';
}
