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
  /** It comes before its cards, and stands for those from `firstCard` on. */
  container(kind: ContainerKind, firstCard: number, bytes: number): void;
  cards(first: number, count: number): void;
  /** Memory that no container has. */
  overhead(bytes: number): void;
}

export function visitBits(bits: Uint8Array, firstCard: number, visitor: SetVisitor): number {
  let count = 0;
  for (let index = 0; index < bits.length; index++)
    for (let rest = bits[index]; rest !== 0; rest &= rest - 1, count++)
      visitor.cards(firstCard + 8 * index + 31 - Math.clz32(rest & -rest), 1);
  return count;
}
