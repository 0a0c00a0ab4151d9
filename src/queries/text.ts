// Makes text from an image safe to print.

import type { Value } from './columns.js';
import type { Summary } from './query.js';

/** Control characters, and those that reorder or break a line. */
const UNSAFE = /[\p{Cc}\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

export const unicodeEscape = (character: string): string =>
  `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Text that is safe to put on a terminal, whoever wrote it. */
export const visible = (text: string): string =>
  text.replace(UNSAFE, (character) => (character === '\n' ? '\\n' : unicodeEscape(character)));

const PLAIN_LINE = /^[\t -~]*$/;

/** Like `visible`, but it keeps tabs, for a line whose tabs we wrote ourselves. */
export const visibleLine = (line: string): string => (PLAIN_LINE.test(line) ? line : line.replace(/[^\t]+/g, visible));

/** A value as one line for people. */
export function cellText(value: Value): string {
  if (value === null || value === undefined) return '';
  if (typeof value !== 'object') return visible(String(value));
  if (Array.isArray(value))
    return value.map((item: Value) => (Array.isArray(item) ? `[${cellText(item)}]` : cellText(item))).join(', ');
  return Object.entries(value)
    .map(([key, item]) => `${visible(key)}:${cellText(item)}`)
    .join(' ');
}

/** A value of a summary, with a line for each of its parts if they are sentences. */
export function cellLines(value: Value): string[] {
  const text = cellText(value);
  if (typeof value !== 'object' || value === null || text.length < 60) return [text];
  return Object.entries(value).map(([key, item]) => (Array.isArray(value) ? '' : `${key}: `) + cellText(item));
}

export function* summaryLines(summary: Summary): Generator<string> {
  const entries = Object.entries(summary).filter(([, value]) => cellText(value) !== '');
  const width = Math.max(...entries.map(([key]) => key.length)) + 1;
  for (const [key, value] of entries) {
    for (const [index, line] of cellLines(value).entries())
      yield `${(index === 0 ? `${key}:` : '').padEnd(width)} ${line}`;
  }
}

export const wrappedText = (text: string, width: number): string[] =>
  text.match(new RegExp(`\\S.{0,${Math.max(1, width - 1)}}(?=\\s|$)|\\S{1,${Math.max(1, width)}}`, 'g')) ?? [];
