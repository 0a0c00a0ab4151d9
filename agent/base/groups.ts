/** Groups items by a key, in the order in which the keys first appear. */
export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** Groups items by a key. The largest group comes first. */
export const groupsOf = <T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): [Key, T[]][] =>
  [...groupBy(items, keyOf)].sort(([, a], [, b]) => b.length - a.length);
