// Writes Markdown in which text from an image stays text.

import { visible } from './text.js';

/** A word that a tracker would act on: a mention, a reference to an issue, an emoji or a bare link. */
const ACTIVE_WORD = /((?:@\w+|#\d+|(?<!:):[a-z_]+:|\b[a-z]+:\/\/|\bwww\.)+`*)/i;
const SIGNS = /[\\`*_[\]<>&|~$#!]|^[-+=]|(?<=^\d+)[.)](?= |$)/g;

/** For prose and the cells of a table. A backslash does not stop a mention, so such a word is set as code. */
export const markdownText = (text: string): string =>
  visible(text)
    .trim()
    .split(ACTIVE_WORD)
    .map((part, index) => (index % 2 === 1 ? markdownCode(part) : part.replace(SIGNS, '\\$&')))
    .join('');

const longestRun = (text: string): number =>
  (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);

export function markdownCode(text: string): string {
  const ticks = '`'.repeat(longestRun(text) + 1);
  const padding = ticks.length > 1 ? ' ' : '';
  return `${ticks}${padding}${visible(text)}${padding}${ticks}`;
}

export function markdownBlock(lines: readonly string[]): string[] {
  const fence = '`'.repeat(Math.max(3, longestRun(lines.join('\n')) + 1));
  return [`${fence}text`, ...lines.map(visible), fence];
}

export const markdownRow = (cells: readonly string[]): string => `| ${cells.map(markdownText).join(' | ')} |`;

export const markdownHeading = (columns: readonly { name: string; isNumeric: boolean }[]): string[] => [
  markdownRow(columns.map(({ name }) => name)),
  `|${columns.map(({ isNumeric }) => (isNumeric ? ' ---: ' : ' --- ')).join('|')}|`,
];
