// A compressed image is unpacked once, into an encrypted file in the cache: see sealed-file.ts. Only the blocks that are
// not all zeros are stored. The file's header has the unpacked size, and the number and checksum of each block.

import { accessSync, constants, existsSync } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { crc32 } from 'node:zlib';
import { lowerBound } from '../base/column.js';
import { badInput, ImageError, isSystemError, LIMITS } from '../base/errors.js';
import type { ProgressListener } from '../base/task.js';
import type { ByteSource } from './byte-source.js';
import { cacheFolder, cacheLimit, entryPath, makeFolder, markUsed, trimCache } from './cache.js';
import { type Compression, unpackedPieces } from './compressed.js';
import { createAtomically } from './output-file.js';
import { openSealed, type SealedContents, type SealedFile, SealedWriter, secretOf } from './sealed-file.js';
import { inPieces } from './write-output.js';

const BLOCK = 1 << 14;
const MOST_BLOCKS_AT_ONCE = 32;
const SIZE_FIELD = Float64Array.BYTES_PER_ELEMENT;
/**
 * After this many bytes we check that the file is an image, and read from its headers how large it should be. It may exceed
 * that size by as much, for the tables that follow a core's last segment.
 */
const HEADROOM = 1 << 28;

/**
 * Gives the size that the start of an unpacked file promises, or throws if that is no image. It is asked again when the file
 * outgrows that, since a heap dump states the size of only one record at a time.
 */
export type SizeInHeaders = (start: ByteSource) => number;

interface BlockTable {
  readonly size: number;
  /** In order. */
  readonly numbers: Int32Array;
  readonly checksums: Uint32Array;
}

/** False if a block cannot be read, or is not the one that was written. */
function readBlocks(contents: SealedContents, table: BlockTable, position: number, target: Uint8Array): boolean {
  const { size, numbers, checksums } = table;
  const end = position + target.length;
  if (end > size) throw new ImageError('truncated', `the image is truncated: it ends before byte ${end}`);
  let done = position;
  let first = lowerBound(numbers, Math.floor(position / BLOCK));
  for (let count = 1; first < numbers.length && BLOCK * numbers[first] < end; first += count) {
    const start = BLOCK * numbers[first];
    const follows = (index: number): boolean => numbers[first + index] === numbers[first] + index;
    for (count = 1; count < MOST_BLOCKS_AT_ONCE && follows(count) && start + BLOCK * count < end; ) count++;
    const bytes = contents.read(BLOCK * first, BLOCK * count);
    if (!bytes) return false;
    for (let index = 0; index < count; index++)
      if (crc32(bytes.subarray(BLOCK * index, BLOCK * (index + 1))) !== checksums[first + index]) return false;
    const from = Math.max(start, position);
    target.fill(0, done - position, from - position);
    done = Math.min(end, start + bytes.length);
    target.set(bytes.subarray(from - start, done - start), from - position);
  }
  target.fill(0, done - position);
  return true;
}

function tableIn({ header }: SealedFile): BlockTable {
  const { buffer } = Uint8Array.from(header);
  const count = (header.length - SIZE_FIELD) / (2 * Int32Array.BYTES_PER_ELEMENT);
  const numbers = new Int32Array(buffer, SIZE_FIELD, count);
  return { size: header.readDoubleLE(), numbers, checksums: new Uint32Array(buffer, SIZE_FIELD + numbers.byteLength) };
}

const cacheFailure = (reason: string): ImageError =>
  badInput(
    `it cannot be unpacked into the cache, ${cacheFolder()}: ${reason}; set XDG_CACHE_HOME to a folder that you can write to and that has room, or unpack the image yourself`,
  );
const NOT_KEPT = 'what is written there does not read back';

function writeBlocks(writer: SealedWriter, pieces: Iterable<Uint8Array>, sizeInHeaders: SizeInHeaders): void {
  const zeros = Buffer.alloc(BLOCK);
  const numbers: number[] = [];
  const checksums: number[] = [];
  let size = 0;
  let expected = 0;
  const table = (): BlockTable => ({ size, numbers: Int32Array.from(numbers), checksums: Uint32Array.from(checksums) });
  const promisedSize = (): number => {
    const known = table();
    const readInto = (position: number, target: Uint8Array): void => {
      if (!readBlocks(writer, known, position, target)) throw cacheFailure(NOT_KEPT);
    };
    return sizeInHeaders({ size, readInto, close: () => {} });
  };
  const refuse = (reason: string): ImageError => badInput(`it unpacks to more than ${reason}`);
  const addPiece = (piece: Uint8Array): void => {
    const kept: Uint8Array[] = [];
    for (let at = 0; at < piece.length; at += BLOCK) {
      const rest = piece.subarray(at, at + BLOCK);
      const block = rest.length === BLOCK ? rest : Buffer.concat([rest], BLOCK);
      if (zeros.equals(block)) continue;
      numbers.push((size + at) / BLOCK);
      checksums.push(crc32(block));
      kept.push(block);
    }
    writer.append(Buffer.concat(kept));
    size += piece.length;
    if (writer.size > cacheLimit())
      throw refuse(`the cache's limit of ${cacheLimit()} bytes; raise COLDSPOT_CACHE_GIB, or unpack it yourself`);
    if (size < expected + HEADROOM) return;
    expected = promisedSize();
    if (expected > LIMITS['unpacked bytes'])
      throw refuse(`the limit of ${LIMITS['unpacked bytes']} bytes; unpack it yourself`);
    if (size >= expected + HEADROOM)
      throw refuse(`the ${expected} bytes that its headers describe, so it is not a core or a heap dump`);
  };
  inPieces((sink) => {
    for (const piece of pieces) sink(piece);
  }, addPiece);
  // This throws if the file is no image, so that no other file is kept.
  promisedSize();
  const whole = table();
  const parts = [Float64Array.of(size), whole.numbers, whole.checksums];
  writer.finish(Buffer.concat(parts.map(({ buffer }) => new Uint8Array(buffer))));
}

export interface PackedImage {
  readonly source: ByteSource;
  readonly compression: Compression;
  readonly identity: string;
}

/** The unpacked bytes of a compressed image. A copy that is missing, damaged or another file's is made again. It closes `source`. */
export function unpackedCopy(
  { source, compression, identity }: PackedImage,
  progress: ProgressListener,
  sizeInHeaders: SizeInHeaders,
): ByteSource {
  const path = entryPath(identity, 'core');
  const secret = secretOf(source);
  const unpack = (listener: ProgressListener): SealedFile => {
    try {
      makeFolder(cacheFolder());
      accessSync(cacheFolder(), constants.W_OK);
      createAtomically({ path, force: true }, (fd) =>
        writeBlocks(new SealedWriter(fd, secret), unpackedPieces(source, compression, listener), sizeInHeaders),
      );
    } catch (error) {
      const cause = error instanceof ImageError ? error.cause : error;
      if (!isSystemError(cause)) throw error;
      if (cause.code === 'ENOENT' && existsSync(cacheFolder()))
        throw badInput('the cache was cleared while it was being unpacked there; run the command again');
      throw cacheFailure(getSystemErrorMap().get(cause.errno ?? 0)?.[1] ?? cause.message);
    }
    const made = openSealed(path, secret);
    trimCache(path);
    if (!made) throw cacheFailure(NOT_KEPT);
    return made;
  };
  let file: SealedFile | undefined = openSealed(path, secret) ?? unpack(progress);
  let table = tableIn(file);
  markUsed(path);
  return {
    size: table.size,
    readInto(position, target) {
      if (!file) throw badInput('the image is closed; call close() after its last use');
      if (readBlocks(file, table, position, target)) return;
      const damaged = file;
      file = unpack(() => {});
      table = tableIn(file);
      damaged.close();
      if (!readBlocks(file, table, position, target)) throw cacheFailure(NOT_KEPT);
    },
    close() {
      file?.close();
      file = undefined;
      source.close();
    },
  };
}
