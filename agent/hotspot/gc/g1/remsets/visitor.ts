// The interface through which both forms of G1's remembered sets are read.

/** From JDK 18, and then those that a howl's buckets have, and then the tables through 17. */
export const CONTAINER_KINDS = [
  'inline',
  'array',
  'howl',
  'full',
  'howl inline',
  'howl array',
  'howl bitmap',
  'howl full',
  'sparse',
  'fine',
  'coarse',
] as const;
export type ContainerKind = (typeof CONTAINER_KINDS)[number];

/** Is told all that one remembered set holds. Cards are numbered from the heap's first address. */
export interface SetVisitor {
  /** Called for each container, before its cards. The container covers the cards from `firstCard` on. */
  container(kind: ContainerKind, firstCard: number, bytes: number): void;
  cards(first: number, count: number): void;
  /** Called for memory that belongs to no container, such as the hash table's own. */
  overhead(bytes: number): void;
}

export function visitBits(bits: Uint8Array, firstCard: number, visitor: SetVisitor): number {
  let count = 0;
  for (let index = 0; index < bits.length; index++)
    for (let rest = bits[index]; rest !== 0; rest &= rest - 1, count++)
      visitor.cards(firstCard + 8 * index + 31 - Math.clz32(rest & -rest), 1);
  return count;
}
