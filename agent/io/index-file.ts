// Flat arrays in a sealed file of the cache. Its header says where each is, and has a checksum for each block.

import { crc32 } from 'node:zlib';
import { type Arrays, BLOCK_LENGTH, Column, type ColumnsOf, type NumberArray } from '../base/column.js';
import { attemptCall } from '../base/errors.js';
import type { ProgressListener } from '../base/task.js';
import { cacheFolder, cacheLimit, makeFolder, markUsed, trimCache } from './cache.js';
import { createQuickly } from './output-file.js';
import { availableMemory } from './resources.js';
import { freeBytesBeside, isInMemory } from './room.js';
import { openSealed, type SealedFile, SealedWriter } from './sealed-file.js';

/** Where an index is kept, and what it must have been written with. */
export interface IndexLocation {
  readonly path: string;
  /** The secret of the image that it is about, from which the key for its encryption is made. */
  readonly secret: Buffer;
  /** Everything else that the contents depend on, such as coldspot's build. An index with another key is ignored. */
  readonly key: string;
}

const ARRAY_TYPES = { Uint8Array, Uint16Array, Int32Array, Uint32Array, Float64Array };

interface Placement {
  readonly type: keyof typeof ARRAY_TYPES;
  readonly length: number;
  readonly position: number;
  readonly checksums: number[];
}

interface Header {
  readonly key: string;
  readonly metadata: unknown;
  readonly placements: Record<string, Placement>;
}

function bytesOfBlock(array: NumberArray, block: number): Uint8Array {
  const { buffer, byteOffset, byteLength } = array.subarray(block * BLOCK_LENGTH, (block + 1) * BLOCK_LENGTH);
  return new Uint8Array(buffer, byteOffset, byteLength);
}

function writeContents(
  writer: SealedWriter,
  key: string,
  arrays: Arrays,
  metadata: unknown,
  progress: ProgressListener,
): void {
  const total = sizeOfAll(arrays);
  const placements: Header['placements'] = {};
  for (const [name, array] of Object.entries(arrays)) {
    const checksums: number[] = [];
    placements[name] = { type: array[Symbol.toStringTag], length: array.length, position: writer.size, checksums };
    while (checksums.length * BLOCK_LENGTH < array.length) {
      progress('Saving the index', writer.size, total);
      const bytes = bytesOfBlock(array, checksums.length);
      checksums.push(crc32(bytes));
      writer.append(bytes);
    }
  }
  writer.finish(Buffer.from(JSON.stringify({ key, metadata, placements } satisfies Header)));
}

const sizeOfAll = (arrays: Arrays): number =>
  Object.values(arrays).reduce((sum, { byteLength }) => sum + byteLength, 0);

/** Does nothing where the cache is too small or cannot be written, or where it would take most of the disk's free space. */
export function writeIndex(
  { path, secret, key }: IndexLocation,
  arrays: Arrays,
  metadata: unknown,
  progress: ProgressListener,
): void {
  const size = sizeOfAll(arrays);
  if (size > cacheLimit()) return;
  attemptCall(() => {
    makeFolder(cacheFolder());
    if (2 * size > freeBytesBeside(path) || (isInMemory(cacheFolder()) && 2 * size > availableMemory())) return;
    createQuickly({ path, force: true }, (fd) =>
      writeContents(new SealedWriter(fd, secret), key, arrays, metadata, progress),
    );
    trimCache();
  });
}

export class IndexFile {
  private constructor(
    private readonly file: SealedFile,
    private readonly header: Header,
  ) {}

  /** Undefined unless the file is there, is ours alone, and was written with this secret and key. */
  static open({ path, secret, key }: IndexLocation): IndexFile | undefined {
    const file = openSealed(path, secret);
    const header: Header | undefined = file && JSON.parse(file.header.toString());
    if (!file || header?.key !== key) return void file?.close();
    markUsed(path);
    return new IndexFile(file, header);
  }

  get metadata(): unknown {
    return this.header.metadata;
  }

  /**
   * The arrays, each read on demand. If a block turns out to be damaged, `rebuilt` is called, and the block is taken from
   * what that gives.
   */
  columns<A extends Arrays>(rebuilt: () => A): ColumnsOf<A> {
    const columns = Object.entries(this.header.placements).map(([name, { type, length, position, checksums }]) => {
      const array: NumberArray = new ARRAY_TYPES[type](length);
      const fill = (block: number): void => {
        const bytes = bytesOfBlock(array, block);
        const stored = this.file.read(position + bytes.byteOffset, bytes.length);
        bytes.set(stored && crc32(stored) === checksums[block] ? stored : bytesOfBlock(rebuilt()[name], block));
      };
      return [name, new Column(array, fill)];
    });
    return Object.fromEntries(columns);
  }

  close(): void {
    this.file.close();
  }
}
