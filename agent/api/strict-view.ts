// Makes a misspelt member of a view throw, where JavaScript would give undefined.

import { badInput } from '../base/errors.js';

export const INSPECT = Symbol.for('nodejs.util.inspect.custom');

/** JavaScript, Node's printer and test runners ask any object for such names, and expect undefined. */
export const isProtocol = (name: string): boolean =>
  /^(then|toJSON|constructor|asymmetricMatch|nodeType|tagName|hasAttribute|href|\$\$typeof|_isMockFunction|@@.*)$/.test(
    name,
  );

const guards = new WeakSet<object>();

/** The members of a view, with those that its class has. */
export function membersOf(view: object): string[] {
  const names: string[] = [];
  for (let each = view; each && !guards.has(each); each = Object.getPrototypeOf(each))
    names.push(...Object.getOwnPropertyNames(each));
  return [...new Set(names)].filter((name) => name !== 'constructor' && name !== 'toString');
}

interface Guard {
  /** Members that a view may lack, and that are then undefined. */
  readonly optional?: readonly string[];
  /** What to do in place of using a name that people expect. */
  readonly hints?: Readonly<Record<string, string>>;
  /** What the view inherits from. */
  readonly parent?: object;
}

/**
 * A prototype that throws for any name that reaches it. A view's own members are found first, so they cost nothing, and the
 * view stays an ordinary object that can be printed and copied.
 */
export function guardingPrototype(
  title: string,
  { optional = [], hints = {}, parent = Object.prototype }: Guard = {},
): object {
  const guard = new Proxy(Object.create(parent), {
    get(target, key, view) {
      if (typeof key === 'symbol' || key in target) return Reflect.get(target, key, view);
      if (optional.includes(key) || isProtocol(key)) return undefined;
      const members = [...new Set([...membersOf(view), ...optional])];
      const hint = Object.hasOwn(hints, key) ? hints[key] : `it has ${members.join(', ')}`;
      throw badInput(`${title} has no member named ${key}; ${hint}`);
    },
  });
  guards.add(guard);
  return guard;
}

type OptionalKeys<T> = { [K in keyof T]-?: object extends Pick<T, K> ? K : never }[keyof T];

/** Gives the function that makes a record into a view. The type checker sees to it that `optional` has every optional member. */
export function viewsOf<T extends object>(title: string, optional: Record<OptionalKeys<T>, true>): (view: T) => T {
  const prototype = guardingPrototype(title, { optional: Object.keys(optional) });
  return (view) => Object.setPrototypeOf(view, prototype);
}

/** Lets a class's methods be taken from their object, as in `const { instances } = vm`. */
export function bindMethods(view: object): void {
  for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(Object.getPrototypeOf(view))))
    if (typeof value === 'function' && name !== 'constructor')
      Object.defineProperty(view, name, { value: value.bind(view) });
}
