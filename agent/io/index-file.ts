// Flat arrays in a file of the cache: the arrays, a header, and the header's length and checksum. Each block has one too.

import * as nodeFs from 'node:fs';
import { fstatSync, writeFileSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { type Arrays, BLOCK_LENGTH, Column, type ColumnsOf, type NumberArray } from '../base/column.js';
import { attemptCall, probe } from '../base/errors.js';
import type { ProgressListener } from '../base/task.js';
import { type ByteSource, openFile, readBytes } from './byte-source.js';
import { cacheFolder, cacheLimit, makeFolder, markUsed, trimCache } from './cache.js';
import { createQuickly, freeBytesBeside } from './output-file.js';

const ARRAY_TYPES = { Uint8Array, Uint16Array, Int32Array, Uint32Array, Float64Array };
const TRAILER_SIZE = 8;
const OTHERS_MAY_WRITE = 0o022;

interface Placement {
  readonly type: keyof typeof ARRAY_TYPES;
  readonly length: number;
  readonly position: number;
  readonly checksums: number[];
}

interface Header {
  readonly key: string;
  readonly facts: unknown;
  readonly placements: Record<string, Placement>;
}

function bytesOfBlock(array: NumberArray, block: number): Uint8Array {
  const { buffer, byteOffset, byteLength } = array.subarray(block * BLOCK_LENGTH, (block + 1) * BLOCK_LENGTH);
  return new Uint8Array(buffer, byteOffset, byteLength);
}

function writeContents(fd: number, key: string, arrays: Arrays, facts: unknown, progress: ProgressListener): void {
  const total = sizeOfAll(arrays);
  const placements: Header['placements'] = {};
  let position = 0;
  for (const [name, array] of Object.entries(arrays)) {
    const checksums: number[] = [];
    placements[name] = { type: array[Symbol.toStringTag], length: array.length, position, checksums };
    while (checksums.length * BLOCK_LENGTH < array.length) {
      progress('Saving the index', position, total);
      const bytes = bytesOfBlock(array, checksums.length);
      checksums.push(crc32(bytes));
      writeFileSync(fd, bytes);
      position += bytes.length;
    }
  }
  const header = Buffer.from(JSON.stringify({ key, facts, placements } satisfies Header));
  writeFileSync(fd, header);
  writeFileSync(fd, Uint32Array.of(header.length, crc32(header)));
}

const sizeOfAll = (arrays: Arrays): number =>
  Object.values(arrays).reduce((sum, { byteLength }) => sum + byteLength, 0);

/** Does nothing where the cache is too small or cannot be written, or where it would take most of the disk's free space. */
export function writeIndex(
  path: string,
  key: string,
  arrays: Arrays,
  facts: unknown,
  progress: ProgressListener,
): void {
  const size = sizeOfAll(arrays);
  if (size > cacheLimit()) return;
  attemptCall(() => {
    makeFolder(cacheFolder());
    if (2 * size > freeBytesBeside(path)) return;
    createQuickly({ path, force: true }, (fd) => writeContents(fd, key, arrays, facts, progress));
    trimCache(cacheLimit());
  });
}

/** False if the bytes cannot be read, or are not those that were written. */
function readChecked(source: ByteSource, position: number, target: Uint8Array, checksum: number): boolean {
  const isRead = attemptCall(() => probe(() => source.readInto(position, target) ?? true));
  return isRead === true && crc32(target) === checksum;
}

function readHeader(source: ByteSource): Header | undefined {
  const { uid, mode } = fstatSync(source.fd as number);
  const isOursAlone = !process.geteuid || (uid === process.geteuid() && (mode & OTHERS_MAY_WRITE) === 0);
  if (!isOursAlone || source.size < TRAILER_SIZE) return undefined;
  const end = source.size - TRAILER_SIZE;
  const [length, checksum] = new Uint32Array(readBytes(source, end, TRAILER_SIZE).buffer);
  if (length === 0 || length > end) return undefined;
  const header = Buffer.allocUnsafeSlow(length);
  return readChecked(source, end - length, header, checksum) ? JSON.parse(header.toString()) : undefined;
}

export class IndexFile {
  private constructor(
    private readonly source: ByteSource,
    private readonly header: Header,
  ) {}

  /** Undefined unless the file is there, is ours alone, and was written with this key. */
  static open(path: string, key: string): IndexFile | undefined {
    const source = attemptCall(() => probe(() => openFile(nodeFs, path)));
    const header = source && attemptCall(() => probe(() => readHeader(source)));
    if (!source || header?.key !== key) return void source?.close();
    markUsed(path);
    return new IndexFile(source, header);
  }

  get facts(): unknown {
    return this.header.facts;
  }

  /** A block that turns out to be damaged is taken from `rebuilt`. */
  columns<A extends Arrays>(rebuilt: () => A): ColumnsOf<A> {
    const columns = Object.entries(this.header.placements).map(([name, { type, length, position, checksums }]) => {
      const array: NumberArray = new ARRAY_TYPES[type](length);
      const fill = (block: number): void => {
        const bytes = bytesOfBlock(array, block);
        if (!readChecked(this.source, position + bytes.byteOffset, bytes, checksums[block]))
          bytes.set(bytesOfBlock(rebuilt()[name], block));
      };
      return [name, new Column(array, fill)];
    });
    return Object.fromEntries(columns);
  }

  close(): void {
    this.source.close();
  }
}
