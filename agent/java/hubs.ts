// Classes, threads, loaders and references lead to everything, so a search for what is near an object stops at them.

import type { JavaClass } from './classes.js';

const HUBS = [
  'java/lang/Class',
  'java/lang/Thread',
  'java/lang/ThreadGroup',
  'java/lang/ClassLoader',
  'java/lang/ref/Reference',
];
const known = new WeakMap<JavaClass, boolean>();

export function isHub(type: JavaClass): boolean {
  if (!known.has(type)) known.set(type, !type.isArray && HUBS.some((name) => type.extends(name)));
  return known.get(type) as boolean;
}
