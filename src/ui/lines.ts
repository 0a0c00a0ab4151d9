// Styled lines of text, from which every screen is drawn, and the helpers that measure and cut them.

import cliTruncate from 'cli-truncate';
import stringWidth from 'string-width';
import { wrappedText } from '../queries/text.js';

/** Only colours that light and dark themes both keep readable, and never as the only sign of a state. */
export type Colour = 'red' | 'green' | 'blue' | 'magenta';

export interface Style {
  readonly colour?: Colour;
  readonly bold?: boolean;
  readonly dim?: boolean;
  readonly inverse?: boolean;
  readonly underline?: boolean;
}

export interface Span extends Style {
  readonly text: string;
}

export type Line = readonly Span[];

export const span = (text: string, style: Style = {}): Span => ({ text, ...style });
export const plain = (text: string, style: Style = {}): Line => [span(text, style)];

export const widthOf = (text: string): number => (text.length > LONGEST_MEASURED + 1 ? text.length : stringWidth(text));

/** Wider than any terminal. Measuring a text takes time quadratic in its length, and an image can hold megabytes of it. */
const LONGEST_MEASURED = 512;

export function cut(whole: string, width: number, keepEnd: boolean = false): string {
  const shortened = (): string =>
    keepEnd ? `…${whole.slice(-LONGEST_MEASURED)}` : `${whole.slice(0, LONGEST_MEASURED)}…`;
  const text = whole.length > LONGEST_MEASURED ? shortened() : whole;
  if (widthOf(text) <= width) return text;
  if (width < 1) return '';
  if (widthOf(text) === text.length)
    return keepEnd ? `…${text.slice(text.length - width + 1)}` : `${text.slice(0, width - 1)}…`;
  const to = (columns: number): string => cliTruncate(text, columns, { position: keepEnd ? 'start' : 'end' });
  // The library's cut keeps a wide character that straddles the limit, so the result is measured again.
  return widthOf(to(width)) > width ? to(width - 1) : to(width);
}

export function pad(text: string, width: number, alignsRight: boolean = false, keepEnd: boolean = false): string {
  const shown = cut(text, width, keepEnd);
  const padding = ' '.repeat(Math.max(0, width - widthOf(shown)));
  return alignsRight ? padding + shown : shown + padding;
}

/** Cuts a line to a width, and joins neighbouring spans that look the same. */
export function fitted(line: Line, width: number): Line {
  const spans: Span[] = [];
  let room = width;
  for (const { text, ...style } of line) {
    const shown = cut(text, room);
    room = shown === text ? room - widthOf(shown) : 0;
    const last = spans.at(-1);
    const looksSame =
      last && (['colour', 'bold', 'dim', 'inverse', 'underline'] as const).every((key) => last[key] === style[key]);
    if (looksSame) spans[spans.length - 1] = { ...last, text: last.text + shown };
    else if (shown !== '') spans.push({ ...style, text: shown });
  }
  return spans;
}

export function wrapped(text: string, width: number, style: Style = {}): Line[] {
  return wrappedText(text, width - 1).map((part) => plain(` ${part}`, style));
}

const EIGHTHS = ' ▏▎▍▌▋▊▉';

/** Anything above zero shows at least a sliver. */
export function bar(share: number, width: number, track: string = ' '): string {
  const eighths = share > 0 ? Math.max(1, Math.round(Math.min(1, share) * width * 8)) : 0;
  return ('█'.repeat(eighths >> 3) + (eighths & 7 ? EIGHTHS[eighths & 7] : '')).padEnd(width, track);
}
