// Which references stay within a collection, and which lead to what it holds.

import type { JavaClass, JavaField } from '../classes.js';
import { rendererOf } from '../values/renderers.js';
import {
  canBeInsideLibrary,
  isArrayOfLibraryNodes,
  isLibraryKey,
  isLibraryNode,
  libraryRole,
} from './libraries/nodes.js';

/**
 * What a reference from a collection, or from one of its internals, leads to: more internals, an element, or an ordinary
 * field's value.
 */
export type FieldRole = 'inside' | 'element' | 'field';

const NODE = /^\[?L?java\/(util\/|lang\/ThreadLocal).*\$(\w*Node|(Hash)?Entry|Segment|TreeBin|\w*Index);?$/;
const OWN_CLASS = /^java\/(util\/|lang\/ThreadLocal\$)/;
const KEY_FIELDS = ['key', 'referent', 'k', 'k0'];
const ELEMENT_FIELDS = new Set([...KEY_FIELDS, 'value', 'val', 'item', 'element', 'e0', 'e1', 'v', 'v0']);

export const isKeyField = (name: string): boolean => KEY_FIELDS.includes(name) || isLibraryKey(name);

export const isCollection = (type: JavaClass): boolean => rendererOf(type).contents !== undefined;

/** Whether an object of this class can be an internal: a table, a node, or the collection behind a wrapper. */
export const canBeInside = (type: JavaClass): boolean =>
  type.kind === 'objectArray' || NODE.test(type.internalName) || isCollection(type) || canBeInsideLibrary(type);

/** Whether it is an internal whatever leads to it. The tries of Scala and Clojure have such nodes among their elements. */
export const isAlwaysInside = (type: JavaClass): boolean => isLibraryNode(type) && !isCollection(type);

/**
 * The role of a field. The caller must still check a result of `inside` against the target's class. `field` is undefined
 * for an array.
 */
export function roleOfField(holder: JavaClass, field: Pick<JavaField, 'name' | 'owner'> | undefined): FieldRole {
  if (holder.isArray) return NODE.test(holder.internalName) || isArrayOfLibraryNodes(holder) ? 'inside' : 'element';
  if (field?.name === 'referent') return 'element';
  const ofLibrary = field && libraryRole(field);
  if (ofLibrary) return ofLibrary;
  // The `defaults` of a Properties are a separate collection, and not part of this one.
  if (!field || !OWN_CLASS.test(field.owner.internalName) || field.name === 'defaults') return 'field';
  return ELEMENT_FIELDS.has(field.name) ? 'element' : 'inside';
}
