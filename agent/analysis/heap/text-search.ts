// Matches a text or a pattern against the bytes of Java arrays, in each encoding that they may have.

import type { Address } from '../../base/address.js';
import type { ObjectReader } from '../../java/object-reader.js';

// The encodings that are tried, since an array does not record its own.
type Encoding = 'latin1' | 'utf16le' | 'utf16be' | 'utf8';

const swapped = (bytes: Buffer): Buffer => Buffer.from(bytes.subarray(0, bytes.length & ~1)).swap16();
const encode = (text: string, encoding: Encoding): Buffer =>
  encoding === 'utf16be' ? swapped(Buffer.from(text, 'utf16le')) : Buffer.from(text, encoding);
const decode = (bytes: Buffer, encoding: Encoding): string =>
  encoding === 'utf16be' ? swapped(bytes).toString('utf16le') : bytes.toString(encoding);

/**
 * Whether UTF-16 looks big-endian: it starts with a byte order mark, as Java's encoder writes one, or with an ASCII
 * character.
 */
const looksBigEndian = (bytes: Buffer, start: number): boolean =>
  bytes[start] === 0xfe || (bytes[start] === 0 && bytes[start + 1] !== 0);

/** An array that is longer than this is searched in pieces, which overlap. */
const PIECE = 1 << 24;
const OVERLAP = 1 << 16;
const FIRST_UTF8_LEAD = 0xc2;
/**
 * How many bytes are decoded at a time. That is far cheaper than decoding each array alone, and it stays below the size at
 * which V8 gives a string pages of its own.
 */
const DECODED_AT_ONCE = 1 << 15;
const CONTEXT = 40;

export class Search {
  private readonly needles: readonly { encoding: Encoding; bytes: Buffer }[];

  private readonly wanted: string | RegExp;

  constructor(wanted: string | RegExp) {
    // A global or sticky pattern would remember where it last matched.
    this.wanted = typeof wanted === 'string' ? wanted : new RegExp(wanted, wanted.flags.replace(/[gy]/g, ''));
    const encodings: Encoding[] = ['latin1', 'utf16le', 'utf16be', 'utf8'];
    const all =
      typeof wanted === 'string' ? encodings.map((encoding) => ({ encoding, bytes: encode(wanted, encoding) })) : [];
    this.needles = all.filter(({ encoding, bytes }) => decode(bytes, encoding) === wanted);
  }

  /** False only if no array among these bytes can match. */
  mayBeIn(bytes: Buffer): boolean {
    return typeof this.wanted !== 'string' || this.needles.some((needle) => bytes.includes(needle.bytes));
  }

  /**
   * Like `mayBeIn`, for many ranges of one window. They must be asked for in order, and each must start at an even offset.
   */
  within(window: Buffer): ((start: number, end: number) => boolean) | undefined {
    const { wanted } = this;
    if (typeof wanted === 'string')
      return this.mayBeIn(window) ? (start, end) => this.mayBeIn(window.subarray(start, end)) : undefined;
    let decoded = { first: 0, last: 0, narrow: '', wide: '' };
    return (start, end) => {
      if (end > decoded.last) {
        const last = Math.max(end, start + DECODED_AT_ONCE);
        decoded = {
          first: start,
          last,
          narrow: window.toString('latin1', start, last),
          wide: window.toString('utf16le', start, last),
        };
      }
      const from = start - decoded.first;
      const to = end - decoded.first;
      if (wanted.test(decoded.narrow.slice(from, to)) || wanted.test(decoded.wide.slice(from >> 1, to >> 1)))
        return true;
      if (looksBigEndian(window, start) && wanted.test(decode(window.subarray(start, end), 'utf16be'))) return true;
      let at = start;
      while (at < end && window[at] < FIRST_UTF8_LEAD) at++;
      return at < end && wanted.test(window.toString('utf8', start, end));
    };
  }

  indexIn(text: string): number {
    return typeof this.wanted === 'string' ? text.indexOf(this.wanted) : text.search(this.wanted);
  }

  /** The text around the match, in the first encoding that has one. */
  excerptFrom(bytes: Buffer, encodings: readonly Encoding[]): string | undefined {
    if (!this.mayBeIn(bytes)) return undefined;
    for (const encoding of encodings) {
      const text = decode(bytes, encoding);
      const index = this.indexIn(text);
      if (index < 0) continue;
      const start = Math.max(0, index - CONTEXT);
      const end = index + 3 * CONTEXT;
      return `${start > 0 ? '…' : ''}${text.slice(start, end)}${end < text.length ? '…' : ''}`;
    }
    return undefined;
  }
}

export const ENCODINGS: Readonly<Record<string, readonly Encoding[]>> = {
  '[B': ['utf8', 'latin1', 'utf16le', 'utf16be'],
  '[C': ['utf16le'],
};

export function excerptOf(objects: ObjectReader, array: Address, search: Search): string | undefined {
  const { elementShift, name } = objects.classOf(array);
  const length = objects.lengthOf(array) * 2 ** elementShift;
  for (let at = 0; at === 0 || at + OVERLAP < length; at += PIECE) {
    const excerpt = search.excerptFrom(
      objects.arrayBytes(array, at, Math.min(PIECE + OVERLAP, length - at)),
      ENCODINGS[name],
    );
    if (excerpt !== undefined) return excerpt;
  }
  return undefined;
}
