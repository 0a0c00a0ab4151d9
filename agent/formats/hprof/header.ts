// Recognises an hprof file, and reads its header.

import { badInput, ImageError } from '../../base/errors.js';
import { type ByteSource, readBytes } from '../../io/byte-source.js';
import type { IdSize } from './records.js';

export const MAGIC = 'JAVA PROFILE ';
/** The magic, a version such as "1.0.2", a zero, the size of an id and the time. */
export const HEADER_SIZE = MAGIC.length + 6 + 4 + 8;

export interface Header {
  readonly version: string;
  readonly idSize: IdSize;
  /** When it was written, in milliseconds since 1970. */
  readonly time: number;
}

export const isHprof = (source: ByteSource): boolean =>
  readBytes(source, 0, Math.min(MAGIC.length, source.size)).toString('latin1') === MAGIC;

export const androidRefusal = (): ImageError =>
  badInput("this is an Android heap dump, and coldspot reads only HotSpot's; open it in Android Studio");

/** `bytes` are the first HEADER_SIZE of the file, or all that it has. */
export function readHeader(bytes: Buffer): Header {
  const [, version, end] = /^(1\.0\.\d)(.)/s.exec(bytes.toString('latin1', MAGIC.length)) ?? [];
  if (version === '1.0.3') throw androidRefusal();
  if (end === ',')
    throw badInput('this is the text form of an hprof file; run the hprof agent with format=b, or use "jmap -dump"');
  if (bytes.length < HEADER_SIZE)
    throw new ImageError('truncated', 'this heap dump is truncated within its header; copy it again');
  const idSize = bytes.readUInt32BE(HEADER_SIZE - 12);
  if (!['1.0.1', '1.0.2'].includes(version) || end !== '\0' || (idSize !== 4 && idSize !== 8))
    throw new ImageError('corrupt', 'the header of this heap dump is damaged; copy it again, in binary mode');
  return { version, idSize, time: Number(bytes.readBigUInt64BE(HEADER_SIZE - 8)) };
}
