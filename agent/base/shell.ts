// Command lines that can be pasted into a shell.

const escaped = (character: string): string =>
  [...Buffer.from(character)].map((byte) => `\\x${byte.toString(16).padStart(2, '0')}`).join('');

function quoted(word: string): string {
  if (/^[\w./:,@%+-][\w./:,@%+=-]*$/.test(word)) return word;
  // Control and format characters would act on the terminal. Only bash's $'...' quoting can write them as escapes.
  if (/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u.test(word)) return `$'${word.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}'\\]/gu, escaped)}'`;
  return `'${word.replaceAll("'", String.raw`'\''`)}'`;
}

export const shellLine = (words: readonly string[]): string => words.map(quoted).join(' ');

/** Writes a path that starts with a dash as ./-name, so that no program takes it for an option. */
export const asOperand = (path: string): string => (path.startsWith('-') ? `./${path}` : path);
