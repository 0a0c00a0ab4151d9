// Turns Ink's keyboard input into the names of keys.

import { type Key, useInput } from 'ink';
import type { Inspector } from './inspector.js';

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

/** A component that only listens for keys. The drawing is done by painter.tsx. */
export function Keys({ inspector }: { inspector: Inspector }): null {
  useInput((input, key) => {
    for (const name of keysOf(input, key)) inspector.press(name);
  });
  return null;
}
