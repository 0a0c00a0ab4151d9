// The phrases that the sentences of several findings share.

import { formatBytes, percent } from '../../base/figures.js';
import type { Figures } from './figures.js';
import type { Cause, FindingType } from './findings.js';

/** A sentence has no full stop yet. `quote` is absent where the application's data must be left out. */
export type Sentences = {
  readonly [Type in FindingType]: (figures: Figures[Type], cause: Cause, quote: string | undefined) => string;
};

/** Joins the clauses that apply. */
export const clauses = (...parts: (string | false | 0 | undefined)[]): string => parts.filter(Boolean).join('; ');

export const inFrame = (frame: string | undefined): string => (frame ? ` in ${frame}` : '');
export const seconds = (time: number): string => (time < 1 ? `${Math.round(1000 * time)} ms` : `${time.toFixed(1)} s`);
export const shareOfHeap = ({ retained, live }: { retained: number; live: number }): string =>
  `${formatBytes(retained)}, ${percent(retained, live)} of the live heap`;
export const madeBy = ({ maker }: Cause): string | undefined => maker && `they are probably made in ${maker}`;
