import { readSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { HelperThreads } from '../io/helper-threads.js';
import type { IndexFile } from '../io/index-file.js';
import type { FileLocations } from './file-search.js';

export interface WorkOptions {
  /** How many threads walk the heap. By default, as many as there are cores for, or one for a small heap. */
  readonly jobs?: number;
  /** False neither reads nor writes the index of the object graph in the cache. */
  readonly index?: boolean;
}

/** What another thread needs to read the same image. */
export interface OpenFile {
  readonly fd: number;
  readonly size: number;
  readonly name: string;
  readonly locations: FileLocations;
}

const SAMPLES = { count: 64, bytes: 4096 } as const;

/** The file on disk that an image is, with the threads and the indexes that go with it. */
export class ImageFile {
  readonly helpers: HelperThreads;
  private readonly indexes: IndexFile[] = [];

  /** `identity` changes whenever the file does. */
  constructor(
    private readonly open: OpenFile,
    readonly identity: string,
    readonly options: WorkOptions,
  ) {
    this.helpers = new HelperThreads(open);
  }

  get path(): string {
    return this.open.name;
  }

  /** Tells contents apart where a file system's times do not. */
  get fingerprint(): string {
    const { fd, size, locations } = this.open;
    const sample = Buffer.alloc(SAMPLES.bytes);
    let checksum = 0;
    for (let index = 0; index < SAMPLES.count; index++) {
      readSync(fd, sample, 0, sample.length, Math.floor((size * index) / SAMPLES.count));
      checksum = crc32(sample, checksum);
    }
    return JSON.stringify([checksum, locations]);
  }

  closeLater(index: IndexFile): void {
    this.indexes.push(index);
  }

  close(): void {
    this.helpers.close();
    for (const index of this.indexes.splice(0)) index.close();
  }
}
