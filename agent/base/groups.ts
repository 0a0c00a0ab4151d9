/** Groups items by a key. The largest group comes first. */
export function groupsOf<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): [Key, T[]][] {
  const groups = new Map<Key, T[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return [...groups].sort(([, a], [, b]) => b.length - a.length);
}
