// Reads a gzip file in place, if it is a series of small members, as HotSpot's -gz option writes a heap dump. No member states its
// packed length, so their starts are found by searching for their headers. RFC 1952 has the format.

import { lowerBound } from '../base/column.js';
import { ImageError } from '../base/errors.js';
import type { ProgressListener } from '../base/task.js';
import { type ByteSource, readBytes } from './byte-source.js';

/** Each list has one more entry, for the end. */
export type MemberTable = {
  /** Where each member starts in the file. */
  readonly packed: Float64Array;
  /** Where its bytes start once they are unpacked. */
  readonly unpacked: Float64Array;
};

const MAGIC = Buffer.from('1f8b08', 'hex');
const HEADER = { size: 10, flags: 3, time: 4, hasComment: 0x10 } as const;
/** A member ends with its checksum and its unpacked size. */
const TRAILER_SIZE = 8;
const LARGEST_MEMBER = 1 << 24;
const SEARCH_STEP = 1 << 20;
/** For a read this close to a member's start, only the start is unpacked. */
const PEEK = { unpacked: 1 << 10, packed: 1 << 11 } as const;
const MEMBERS_KEPT = 16;

const zlib = (): typeof import('node:zlib') => process.getBuiltinModule('node:zlib');

/** The most that a member unpacks to, if the comment in the first one promises that. */
export function promisedMemberSize(source: ByteSource): number | undefined {
  const start = readBytes(source, 0, Math.min(64, source.size));
  if (!MAGIC.equals(start.subarray(0, MAGIC.length)) || start[HEADER.flags] !== HEADER.hasComment) return undefined;
  const size = Number(/^HPROF BLOCKSIZE=(\d+)\0/.exec(start.toString('latin1', HEADER.size))?.[1]);
  return size > 0 && size <= LARGEST_MEMBER ? size : undefined;
}

/** Deflate stores bytes that it cannot shrink, with a little overhead. */
const packedBound = (memberSize: number): number => memberSize + (memberSize >> 6) + 1024;

/** Unpacks the member that these bytes start with. Undefined if it is damaged or, unless `mayBeCut`, not all there. */
function unpackMember(
  packed: Buffer,
  memberSize: number,
  mayBeCut: boolean,
): { bytes: Buffer; packedSize: number } | undefined {
  const { inflateRawSync, crc32, constants } = zlib();
  const start = packed[HEADER.flags] === HEADER.hasComment ? packed.indexOf(0, HEADER.size) + 1 : HEADER.size;
  try {
    const options = {
      info: true,
      maxOutputLength: memberSize,
      chunkSize: Math.min(memberSize, 32 * packed.length) + 64,
      finishFlush: mayBeCut ? constants.Z_SYNC_FLUSH : constants.Z_FINISH,
    };
    // With `info` the result has the engine too, which Node's types do not say.
    const { buffer, engine } = inflateRawSync(packed.subarray(start), options) as unknown as {
      buffer: Buffer;
      engine: { bytesWritten: number };
    };
    const end = start + engine.bytesWritten;
    const isSound = end + TRAILER_SIZE > packed.length ? mayBeCut : crc32(buffer) === packed.readUInt32LE(end);
    return isSound ? { bytes: buffer, packedSize: Math.min(end + TRAILER_SIZE, packed.length) } : undefined;
  } catch {
    return undefined;
  }
}

/** The places that look like the start of a member, each with the size that the trailer before it states. */
function findHeaders(source: ByteSource, memberSize: number, progress: ProgressListener): Map<number, number> {
  const found = new Map<number, number>();
  const buffer = Buffer.allocUnsafeSlow(SEARCH_STEP + HEADER.size + TRAILER_SIZE);
  for (let start = 0; start < source.size; start += SEARCH_STEP) {
    progress('Finding the gzip members', start, source.size);
    const bytes = buffer.subarray(0, source.size - start);
    source.readInto(start, bytes);
    for (
      let at = bytes.indexOf(MAGIC, TRAILER_SIZE);
      at >= 0 && at + HEADER.size <= bytes.length;
      at = bytes.indexOf(MAGIC, at + 1)
    ) {
      // HotSpot's members have no time, and the first of each part of a parallel dump has the comment.
      if ((bytes[at + HEADER.flags] & ~HEADER.hasComment) !== 0 || bytes.readUInt32LE(at + HEADER.time) !== 0) continue;
      const size = bytes.readUInt32LE(at - 4);
      if (size > 0 && size <= memberSize) found.set(start + at, size);
    }
  }
  return found;
}

/**
 * Finds the members. A heap can itself hold gzip data, which may look like the start of a member. With `confirms`, each member is
 * unpacked to find its true end, which takes as long as unpacking the file.
 */
export function findMembers(
  source: ByteSource,
  memberSize: number,
  confirms: boolean,
  progress: ProgressListener,
): MemberTable {
  const sizesBefore = findHeaders(source, memberSize, progress);
  const headers = [...sizesBefore.keys()];
  const packed = [0];
  const unpacked = [0];
  for (let start = 0; start < source.size; ) {
    progress('Checking the gzip members', start, source.size);
    const next: number | undefined = headers[lowerBound(headers, start + 1)];
    const rest = source.size - start;
    const read = (): Buffer => readBytes(source, start, Math.min(rest, packedBound(memberSize)));
    const member = confirms || next === undefined ? unpackMember(read(), memberSize, true) : undefined;
    // A damaged member still takes up its place, so that those after it can be read.
    if (!member && next === undefined) break;
    start = member ? start + member.packedSize : next;
    packed.push(start);
    unpacked.push(unpacked[unpacked.length - 1] + (member?.bytes.length ?? (sizesBefore.get(next) as number)));
  }
  return { packed: Float64Array.from(packed), unpacked: Float64Array.from(unpacked) };
}

/** The unpacked bytes. A read of a damaged member throws. Closing them closes `source`. */
export function membersSource(source: ByteSource, { packed, unpacked }: MemberTable): ByteSource {
  const size = unpacked[unpacked.length - 1];
  /** The most recently used is last. Undefined stands for a damaged one. */
  const kept = new Map<number, Buffer | undefined>();
  const unpack = (index: number, most: number): Buffer | undefined => {
    const memberSize = unpacked[index + 1] - unpacked[index];
    const length = packed[index + 1] - packed[index];
    const mayBeCut = most < length || packed[index + 1] === source.size;
    const bytes = readBytes(source, packed[index], Math.min(length, most, packedBound(memberSize)));
    return unpackMember(bytes, memberSize, mayBeCut)?.bytes;
  };
  const wholeMember = (index: number): Buffer => {
    const memberSize = unpacked[index + 1] - unpacked[index];
    const bytes = kept.has(index) ? kept.get(index) : unpack(index, Number.POSITIVE_INFINITY);
    kept.delete(index);
    kept.set(index, bytes);
    if (kept.size > MEMBERS_KEPT) kept.delete(kept.keys().next().value as number);
    if (bytes?.length === memberSize) return bytes;
    throw new ImageError('corrupt', `the gzip member at byte ${packed[index]} is damaged; copy the file again`);
  };
  return {
    size,
    readInto(position, target) {
      if (position + target.length > size)
        throw new ImageError('truncated', `it ends before byte ${position + target.length}`);
      for (let done = 0, index = lowerBound(unpacked, position + 1) - 1; done < target.length; index++) {
        const from = position + done - unpacked[index];
        const to = Math.min(from + target.length - done, unpacked[index + 1] - unpacked[index]);
        const start = to <= PEEK.unpacked && !kept.has(index) ? unpack(index, PEEK.packed) : undefined;
        target.set((start && start.length >= to ? start : wholeMember(index)).subarray(from, to), done);
        done += to - from;
      }
    },
    close: source.close,
  };
}
