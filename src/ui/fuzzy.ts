// Fuzzy matching of names, for the palette.

const SCORE = { whole: 0, start: 1, wordStart: 2, inside: 3, scattered: 4, none: Number.POSITIVE_INFINITY } as const;

/** Lower is better, and Infinity is no match. Letter case does not count, and a slash is a dot. */
export function fuzzyScorer(typed: string): (name: string) => number {
  const wanted = typed.toLowerCase().replaceAll('/', '.');
  return (original) => {
    const name = original.toLowerCase();
    const at = name.lastIndexOf(wanted);
    if (name === wanted) return SCORE.whole;
    if (name.startsWith(wanted)) return SCORE.start;
    if (at >= 0) return '.$ '.includes(name[at - 1]) ? SCORE.wordStart : SCORE.inside;
    // It matches from the end, since that is the distinctive part of a class's name.
    let first = name.length;
    let last = -1;
    for (let index = wanted.length - 1; index >= 0; index--) {
      first = first === 0 ? -1 : name.lastIndexOf(wanted[index], first - 1);
      if (first < 0) return SCORE.none;
      last = Math.max(last, first);
    }
    return SCORE.scattered + 1 - wanted.length / (last - first + 1);
  };
}
