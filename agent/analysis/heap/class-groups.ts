// Groups classes by their package or their loader.

import type { Address } from '../../base/address.js';
import { groupBy } from '../../base/groups.js';
import type { Task } from '../../base/task.js';
import { sourceName } from '../../formats/classfile/class-names.js';
import type { JavaClass } from '../../java/classes.js';
import type { ObjectReader } from '../../java/object-reader.js';

const DEFAULT_PACKAGE = '(default)';
const PRIMITIVE_ARRAYS = '(primitive arrays)';

export interface ClassGroup<Key> {
  readonly key: Key;
  readonly types: JavaClass[];
}

/** An array is in the package of its elements. */
export function packageOf({ name }: JavaClass): string {
  if (/^\[+[A-Z]$/.test(name)) return PRIMITIVE_ARRAYS;
  const dotted = sourceName(name).replace(/[./]0x[0-9a-f]+(\[\])*$/, '');
  const end = dotted.lastIndexOf('.');
  return end < 0 ? DEFAULT_PACKAGE : dotted.slice(0, end);
}

const groupedBy = <Key>(types: readonly JavaClass[], keyOf: (type: JavaClass) => Key): ClassGroup<Key>[] =>
  Array.from(groupBy(types, keyOf), ([key, members]) => ({ key, types: members }));

export const byPackage = (types: readonly JavaClass[]): ClassGroup<string>[] => groupedBy(types, packageOf);

/** The key is the loader's object, 0 for the bootstrap loader, and undefined for a class that no loader lists. */
export const loaderOf = ({ classes }: ObjectReader, type: JavaClass, task: Task): Address | undefined =>
  task.attempt('a class loader', () => classes.loaderOf(type)?.object);

export const byLoader = (
  objects: ObjectReader,
  types: readonly JavaClass[],
  task: Task,
): ClassGroup<Address | undefined>[] => groupedBy(types, (type) => loaderOf(objects, type, task));

/** Whether a class is in this package or one below it. All are below the empty name. */
export const isUnder = (type: JavaClass, parent: string): boolean =>
  parent === '' || `${packageOf(type)}.`.startsWith(`${parent}.`);

/**
 * One level of the tree of packages, for classes that are all under `parent`. A package below it is a group with all that is under
 * that, and a class of `parent` itself is a group alone. Levels with no choice are skipped: if all of `org` is in `org.h2`, the key
 * is `org.h2`.
 */
export function packageLevel(types: readonly JavaClass[], parent: string): ClassGroup<string | JavaClass>[] {
  const depth = parent === '' ? 1 : parent.split('.').length + 1;
  const keyOf = (type: JavaClass): string | JavaClass =>
    packageOf(type) === parent ? type : packageOf(type).split('.', depth).join('.');
  return groupedBy(types, keyOf).map((group) =>
    typeof group.key === 'string' ? { ...group, key: sharedPackage(group.types) } : group,
  );
}

function sharedPackage(types: readonly JavaClass[]): string {
  const [first, ...others] = [...new Set(types.map(packageOf))].map((name) => name.split('.'));
  const end = first.findIndex((part, index) => others.some((other) => other[index] !== part));
  return first.slice(0, end < 0 ? undefined : end).join('.');
}
