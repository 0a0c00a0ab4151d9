// The note of a redacted snapshot. docs/snapshots.md specifies it.

import type { Range } from '../../base/address.js';
import { ByteMask } from '../../base/byte-mask.js';
import { ImageError, LIMITS } from '../../base/errors.js';
import type { Redaction } from '../../base/redaction.js';

export interface RedactedMemory {
  readonly redaction: Redaction;
  /** Where the Java heap is. */
  readonly heap: readonly Range[];
  /** The bytes outside that which the readers may use. */
  readonly readable: ByteMask;
  /** The estimates that were made from the original's contents: see `Image.estimated`. */
  readonly estimates: Readonly<Record<string, unknown>>;
}

const zlib = (): typeof import('node:zlib') => process.getBuiltinModule('node:zlib');

export function encodeRedactedMemory({ readable, ...facts }: RedactedMemory): Buffer {
  return zlib().gzipSync(Buffer.concat([Buffer.from(`${JSON.stringify(facts)}\0`), readable.encode()]), { level: 1 });
}

export function decodeRedactedMemory(data: Buffer): RedactedMemory {
  try {
    const bytes = zlib().gunzipSync(data, { maxOutputLength: LIMITS['bytes of notes'] });
    const end = bytes.indexOf(0);
    return { ...JSON.parse(bytes.toString('utf8', 0, end)), readable: ByteMask.decode(bytes.subarray(end + 1)) };
  } catch {
    throw new ImageError('corrupt', "the snapshot's record of what was redacted is damaged; copy the file again");
  }
}
