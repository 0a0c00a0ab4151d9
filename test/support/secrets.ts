// The secrets of test/cases/Secrets.java, and the comparison of an image with its redacted copy.
import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { withCase } from './cases.ts';
import { json } from './cli.ts';

export const TEXT = 'hunter2-Zq7xWv9-token';
export const NUMBER = 0x7a3d91c65ec2e7a1n;

const bothOrders = (name, bytes) => [
  [name, bytes],
  [`${name}, reversed`, Buffer.from(bytes).reverse()],
];
const int = (value) => Buffer.from(Int32Array.of(value).buffer);
const hash = [...TEXT].reduce((sum, character) => (31 * sum + character.charCodeAt(0)) | 0, 0);
const pieces = Array.from({ length: TEXT.length - 7 }, (_, start) => TEXT.slice(start, start + 8));

/** Any eight characters in a row count, and either half of the number. */
const FORMS = [
  ...pieces.flatMap((piece) => [
    [piece, Buffer.from(piece)],
    [`${piece} in UTF-16`, Buffer.from(piece, 'utf16le').subarray(0, -1)],
  ]),
  ['the number as text', Buffer.from(NUMBER.toString(16).slice(0, 8))],
  ...bothOrders('the low half', int(Number(BigInt.asIntN(32, NUMBER)))),
  ...bothOrders('the high half', int(Number(NUMBER >> 32n))),
  ...bothOrders('the hash', int(hash)),
  ...bothOrders('the spread hash', int(hash ^ (hash >>> 16))),
];

/** Each form that a file has, with its position. */
export function secretsIn(path) {
  const bytes = readFileSync(path);
  return FORMS.flatMap(([name, form]) => (bytes.includes(form) ? `${name} at ${bytes.indexOf(form)}` : []));
}

export const withSecrets = (jdk, flags, use, more = '') =>
  withCase(
    jdk,
    [...flags, `-Dpassword=${TEXT}`, `-XX:HeapDumpPath=${TEXT}`],
    `Secrets ${TEXT} ${NUMBER.toString(16)}${more}`,
    use,
    {
      launcher: ['/usr/bin/env', `TOKEN=${TEXT}`],
    },
  );

export const OF_ANY_IMAGE = [['histo'], ['retained', '--by-class'], ['threads'], ['pools'], ['loaders'], ['triage']];
export const OF_A_VM = [
  ['footprint'],
  ['footprint', '--by', 'buffers'],
  ['cards'],
  ['cards', '--by-class'],
  ['threads', '--mixed'],
  ['regions'],
  ['crash'],
];

/** The one content that a finding quotes. The redacted image must say it in these other words. */
const withoutPattern = (text) =>
  text.replace(/the regular expression \\".*?\\" against/g, 'a regular expression against');

/** Each command must give both images the same rows and problems. */
export async function expectSameAnswers(original, redacted, commands) {
  for (const [command, ...rest] of commands) {
    const answerOf = async (image) => {
      const { status, rows, problems, err } = await json(command, image, ...rest);
      const text = JSON.stringify(rows ?? []).replaceAll(image, 'IMAGE');
      return { status, problems, err, rows: JSON.parse(image === original ? withoutPattern(text) : text) };
    };
    expect(await answerOf(redacted), [command, ...rest].join(' ')).toEqual(await answerOf(original));
  }
}
