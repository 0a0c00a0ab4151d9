// The parameters and parsers that several queries share.

import { type Address, hex, parseAddress } from '../../agent/base/address.js';
import { badInput } from '../../agent/base/errors.js';
import type { CaptureOptions } from '../../agent/capture/capture.js';
import type { OutputOptions } from '../../agent/io/output-file.js';
import type { Vm } from '../../agent/typedb/vm.js';
import type { Context } from './query.js';

export const ADDRESS = { type: 'string', positional: true, required: true, describe: 'an address, in hex' } as const;
export const OPTIONAL_ADDRESS = { ...ADDRESS, required: false } as const;
export const PATTERN = {
  type: 'string',
  describe: 'text to look for in any letter case, or a whole name with * and ? as wildcards',
} as const;

export const OUTPUT_PARAMETERS = {
  output: {
    type: 'string',
    alias: 'o',
    required: true,
    describe: 'the file to write, gzipped if its name ends in .gz, or - for standard output',
  },
  force: { type: 'boolean', isForShell: true, describe: 'replace the file if it exists' },
  gzip: { type: 'boolean', isForShell: true, describe: 'gzip it whatever its name, as for standard output' },
} as const;

export const STANDARD_OUTPUT = '-';

/** Where a query with those parameters writes. */
export function outputOf(
  context: Context,
  { output: path, force, gzip }: { output: string; force?: boolean; gzip?: boolean },
): OutputOptions {
  if (path !== STANDARD_OUTPUT) return { path, force, gzip };
  if (context.output === undefined)
    throw badInput("standard output has the answers here; give a file's name, or run this as a command of its own");
  return { path: 'standard output', fd: context.output, gzip };
}

/** An address that the user typed, which the process must have had. */
export function mappedAddress(vm: Vm, text: string): Address {
  const address = parseAddress(text);
  if (vm.image.isMapped(address)) return address;
  throw badInput(`${hex(address)} is not mapped in this image; check that it comes from this process`);
}

/** Dots and slashes match each other, so that a class can be written either way. */
export function matcher(pattern: string | undefined): (name: string) => boolean {
  if (pattern === undefined) return () => true;
  const source = pattern
    .trim()
    .replace(/[\\^$+()[\]{}|]/g, '\\$&')
    .replace(/[./]/g, '[./]')
    .replace(/\*+/g, '.*')
    .replaceAll('?', '.');
  const expression = new RegExp(/[*?]/.test(pattern) ? `^${source}$` : source, 'isu');
  return (name) => expression.test(name);
}

const UNITS = 'kmgt';

/** A number of bytes: decimal or 0x hex, with an optional unit as the JVM's own options have. */
export function parseSize(text: string): number {
  const match = /^(0x[0-9a-f]+|\d+(?:\.\d+)?)\s*(?:([kmgt])i?)?b?$/i.exec(text.trim());
  if (!match) throw badInput(`"${text}" is not a size; write it as in 4096, 0x100, 64k or 1.5m`);
  return Math.round(Number(match[1]) * 1024 ** (match[2] ? UNITS.indexOf(match[2].toLowerCase()) + 1 : 0));
}

/** The lines of text that a person saved: any line ends, and no blank lines. */
export const linesOf = (text: string): string[] =>
  text
    .replace(/\r\n?/g, '\n')
    .split('\n')
    .filter((line) => line.trim() !== '');

/** The words of an --only, which may be in any case and be separated by commas. */
export function sectionsNamed<T extends string>(
  words: readonly string[] | undefined,
  known: readonly T[],
): T[] | undefined {
  const names = words?.flatMap((text) => text.toLowerCase().split(/[,\s]+/)).filter((name) => name !== '') as
    | T[]
    | undefined;
  const unknown = names?.find((name) => !known.includes(name));
  if (unknown) throw badInput(`"${unknown}" is not a section; use ${known.join(', ')}`);
  return names;
}

export function parseSeconds(option: string, text: string): number {
  const seconds = /^(\d+\.?\d*|\.\d+) *s?$/i.exec(text.trim())?.[1];
  if (seconds === undefined) throw badInput(`--${option} takes seconds, such as 60 or 0.5, and "${text}" is not that`);
  return Number(seconds);
}

/** How a running JVM may be paused. */
export const PAUSE_PARAMETERS = {
  'max-pause': {
    type: 'count',
    isForShell: true,
    describe: 'fail and write nothing rather than stop the JVM for more milliseconds',
  },
  'no-stop': {
    type: 'boolean',
    isForShell: true,
    describe: 'copy the JVM while it runs; answers from that image are approximate',
  },
} as const;

export function pauseOptions(args: { 'max-pause'?: number; 'no-stop'?: boolean }): CaptureOptions {
  const { 'max-pause': maxPauseMs, 'no-stop': noStop } = args;
  if (maxPauseMs === 0 && !noStop) throw badInput('no copy fits in --max-pause 0; allow more, or use --no-stop');
  return { maxPauseMs, noStop };
}
