// What belongs to an image that is a file on disk: its helper threads, and its indexes in the cache.

import * as nodeFs from 'node:fs';
import type { ProgressListener } from '../base/task.js';
import { type ByteSource, descriptorSource } from '../io/byte-source.js';
import { compressionOf } from '../io/compressed.js';
import type { IndexFile } from '../io/index-file.js';
import type { PoolJobName } from '../io/pool-job.js';
import { secretOf } from '../io/sealed-file.js';
import { SharedWork } from '../io/shared-work.js';
import { unpackedCopy } from '../io/unpacked-copy.js';
import { readCore } from './core-file.js';
import type { FileLocations } from './file-search.js';

export interface WorkOptions {
  /** How many threads walk the heap. By default, as many as there are cores for, or one for a small heap. */
  readonly jobs?: number;
  /** False neither reads nor writes the index of the object graph in the cache. */
  readonly index?: boolean;
}

/** What another thread needs to read the same image. */
export interface OpenedImage {
  /** Of the file that the user named, which may be compressed. */
  readonly fd: number;
  readonly size: number;
  readonly name: string;
  /** It changes whenever the file does. */
  readonly identity: string;
  readonly locations: FileLocations;
}

/** The job of the threads that help to walk the heap. api/heap-thread.ts is their program. */
export const HEAP_HELPER: PoolJobName = { id: 'heap', program: '#heap-thread', remedy: '--jobs 1 does without them' };

const sourceOf = ({ fd, size, name }: OpenedImage): ByteSource => descriptorSource(nodeFs, fd, size, name);

/** The bytes of the core that a file is, or unpacks to. Closing them closes the file. */
export function coreBytesOf(open: OpenedImage, progress: ProgressListener = () => {}): ByteSource {
  const source = sourceOf(open);
  const compression = compressionOf(source);
  if (!compression) return source;
  return unpackedCopy(
    { source, compression, identity: open.identity },
    progress,
    (start) => readCore(start).expectedSize,
  );
}

/** The file on disk that an image is, with the threads and the indexes that go with it. */
export class ImageFile {
  readonly helpers: SharedWork;
  private readonly indexes: IndexFile[] = [];
  private knownSecret?: Buffer;

  constructor(
    private readonly open: OpenedImage,
    readonly options: WorkOptions,
  ) {
    this.helpers = new SharedWork(HEAP_HELPER, open);
  }

  get path(): string {
    return this.open.name;
  }

  get identity(): string {
    return this.open.identity;
  }

  /**
   * The secret that its indexes are encrypted with. It depends on the contents, so it also tells two files apart if their
   * times are the same.
   */
  get secret(): Buffer {
    this.knownSecret ??= secretOf(sourceOf(this.open));
    return this.knownSecret;
  }

  closeLater(index: IndexFile): void {
    this.indexes.push(index);
  }

  close(): void {
    this.helpers.close();
    for (const index of this.indexes.splice(0)) index.close();
  }
}
