// Shortens a deep recursion in a stack to one round, with a count.

/** The fields of a frame's row that folding reads and writes. */
interface Foldable {
  readonly class: string | null;
  readonly method: string | null;
  readonly line: number | null;
  readonly pc?: string;
  readonly locks?: readonly unknown[];
  readonly locals?: readonly unknown[];
  readonly repeats?: number;
  readonly cycle?: number;
}

const LONGEST_CYCLE = 32;
/** Less recursion than this is easier to read as it is. */
const FEWEST_FOLDED = 64;
const FEWEST_ROUNDS = 3;

const isSame = (a: Foldable, b: Foldable | undefined): boolean =>
  b !== undefined &&
  a.pc === b.pc &&
  a.line === b.line &&
  a.method === b.method &&
  a.class === b.class &&
  !a.locks &&
  !b.locks &&
  !a.locals?.length &&
  !a.repeats;

function roundsAt(rows: readonly Foldable[], start: number, cycle: number): number {
  let end = start;
  while (end < rows.length && isSame(rows[end], rows[end + cycle])) end++;
  return 1 + Math.floor((end - start) / cycle);
}

/** Replaces each long recursion with one round of it. Frames that have locks or locals are all kept. */
export function folded<R extends Foldable>(rows: R[], mayFold: (cycle: readonly R[]) => boolean = () => true): R[] {
  if (rows.length < FEWEST_FOLDED) return rows;
  const result: R[] = [];
  for (let start = 0; start < rows.length; ) {
    let cycle = 1;
    let repeats = 1;
    for (; cycle <= LONGEST_CYCLE; cycle++) {
      repeats = roundsAt(rows, start, cycle);
      if (repeats >= FEWEST_ROUNDS && repeats * cycle >= FEWEST_FOLDED) break;
    }
    if (cycle > LONGEST_CYCLE) {
      result.push(rows[start++]);
      continue;
    }
    const round = rows.slice(start, start + cycle);
    const end = start + repeats * cycle;
    const kept = mayFold(round) ? round.with(-1, { ...round[cycle - 1], repeats, cycle }) : rows.slice(start, end);
    for (const row of kept) result.push(row);
    start = end;
  }
  return result;
}
