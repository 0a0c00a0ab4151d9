import { Box, type Key, Text, useInput } from 'ink';
import { memo, type ReactElement, useSyncExternalStore } from 'react';
import type { Inspector } from './inspector.js';
import type { Line } from './lines.js';

const NAMED_KEYS: Partial<Record<keyof Key, string>> = {
  upArrow: 'up',
  downArrow: 'down',
  leftArrow: 'left',
  rightArrow: 'right',
  pageUp: 'pageUp',
  pageDown: 'pageDown',
  home: 'home',
  end: 'end',
  return: 'enter',
  escape: 'escape',
  tab: 'tab',
  backspace: 'backspace',
  delete: 'backspace',
};
const CONTROLS: Record<string, string> = {
  '\r': 'enter',
  '\n': 'enter',
  '\t': 'tab',
  '\x7f': 'backspace',
  '\x03': 'ctrl-c',
};

/** Pasted or quickly typed text arrives as one input, and is taken a key at a time. */
function keysOf(input: string, key: Key): string[] {
  if (key.tab && key.shift) return ['shift-tab'];
  const named = Object.entries(NAMED_KEYS).find(([flag]) => key[flag as keyof Key])?.[1];
  if (named) return [named];
  if (key.ctrl) return [`ctrl-${input}`];
  // Esc and a key in quick succession look like that key with Alt.
  return [...(key.meta ? ['escape'] : []), ...[...input].map((character) => CONTROLS[character] ?? character)];
}

const FrameLine = memo(
  ({ line, colour }: { line: Line; colour: boolean }): ReactElement => (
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
  ),
  (before, after) => JSON.stringify(before) === JSON.stringify(after),
);

export function App({ inspector, colour }: { inspector: Inspector; colour: boolean }): ReactElement {
  const frame = useSyncExternalStore(inspector.subscribe, () => inspector.frame);
  useInput((input, key) => {
    for (const name of keysOf(input, key)) inspector.press(name);
  });
  return (
    <Box flexDirection="column">
      {frame.map((line, row) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a line has no identity but its row.
        <FrameLine key={row} line={line} colour={colour} />
      ))}
    </Box>
  );
}
