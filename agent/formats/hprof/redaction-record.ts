// The mark of a redacted heap dump. It is the file's first record: a string that nothing refers to, which other readers pass over.

import { ImageError } from '../../base/errors.js';
import type { Redaction } from '../../base/redaction.js';
import type { Cursor } from './cursor.js';
import { HEADER_SIZE } from './header.js';
import { RECORD, RECORD_HEADER_SIZE } from './records.js';

const PREFIX = 'redacted by coldspot: ';
const LONGEST = { string: 0xffff, unpacked: 1 << 26 } as const;

const zlib = (): typeof import('node:zlib') => process.getBuiltinModule('node:zlib');

/** If the list of fields is too long for a string, its end is dropped. Their zeros then show as redacted. */
export function redactionText(redaction: Redaction): string {
  const text = PREFIX + zlib().gzipSync(JSON.stringify(redaction)).toString('base64');
  if (text.length <= LONGEST.string) return text;
  const { fields, keep } = redaction;
  return redactionText({
    ...redaction,
    fields: fields.slice(0, fields.length >> 1),
    keep: keep.slice(0, keep.length >> 1),
  });
}

export function redactionIn(cursor: Cursor): Redaction | undefined {
  const start = HEADER_SIZE + RECORD_HEADER_SIZE + cursor.idSize;
  const { end } = cursor.source.files[0];
  if (end < start + PREFIX.length || cursor.moveTo(HEADER_SIZE).u8() !== RECORD.string) return undefined;
  const length = cursor.skip(4).u32() - cursor.idSize;
  if (cursor.moveTo(start).bytes(PREFIX.length).toString('latin1') !== PREFIX) return undefined;
  try {
    const packed = Buffer.from(cursor.bytes(length - PREFIX.length).toString('latin1'), 'base64');
    return JSON.parse(zlib().gunzipSync(packed, { maxOutputLength: LONGEST.unpacked }).toString());
  } catch {
    throw new ImageError('corrupt', "the dump's record of what was redacted is damaged; copy the file again");
  }
}
