// Draws frames on the terminal, writing only the lines that have changed.

import { Box, renderToString, Text } from 'ink';
import type { ReactElement } from 'react';
import type { Line } from './lines.js';

const LINES_KEPT = 2000;

const FrameLine = ({ line, colour }: { line: Line; colour: boolean }): ReactElement => (
  <Text wrap="truncate-end">
    {line.length === 0 ? ' ' : null}
    {line.map((part, index) => (
      <Text
        // biome-ignore lint/suspicious/noArrayIndexKey: a span has no identity but its place.
        key={index}
        color={colour ? part.colour : undefined}
        bold={part.bold}
        dimColor={part.dim}
        inverse={part.inverse}
        underline={part.underline}
      >
        {part.text}
      </Text>
    ))}
  </Text>
);

const textOf = (line: Line): string => line.map(({ text }) => text).join('');

const isPlain = (line: Line): boolean =>
  line.every(
    ({ text, colour, bold, dim, inverse, underline }) =>
      !inverse && !underline && (text.trim() === '' || !(colour || bold || dim)),
  );

/**
 * Ink styles every cell of what it is given, and for a whole frame that is most of the time that a key takes. So it is
 * given only the new lines that have a style.
 */
export class Painter {
  private readonly drawn = new Map<string, string>();
  private onScreen: string[] = [];

  constructor(private readonly colour: boolean) {}

  /** Each line as the terminal is to have it. */
  linesOf(frame: readonly Line[], columns: number): string[] {
    const { drawn } = this;
    if (drawn.size > LINES_KEPT) drawn.clear();
    const keys = frame.map((line) => JSON.stringify(line));
    const needsInk = (key: string, row: number): boolean => !drawn.has(key) && !isPlain(frame[row]);
    const missing = new Map(keys.flatMap((key, row) => (needsInk(key, row) ? [[key, frame[row]] as const] : [])));
    if (missing.size > 0) {
      const lines = [...missing].map(([key, line]) => <FrameLine key={key} line={line} colour={this.colour} />);
      const texts = renderToString(<Box flexDirection="column">{lines}</Box>, { columns }).split('\n');
      for (const [index, key] of [...missing.keys()].entries()) drawn.set(key, texts[index] ?? '');
    }
    return keys.map((key, row) => drawn.get(key) ?? textOf(frame[row]).trimEnd());
  }

  /** The text and escape sequences that turn the last frame into this one. */
  changesTo(frame: readonly Line[], columns: number): string {
    const before = this.onScreen;
    this.onScreen = this.linesOf(frame, columns);
    return this.onScreen.map((text, row) => (text === before[row] ? '' : `\x1b[${row + 1};1H\x1b[2K${text}`)).join('');
  }

  /** Call this after the terminal was cleared, so that the next frame is drawn in full. */
  forget(): void {
    this.onScreen = [];
  }
}
