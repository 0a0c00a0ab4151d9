// What belongs to an image that is a file on disk: its helper threads, and its indexes in the cache.

import * as nodeFs from 'node:fs';
import { NO_PROGRESS, type ProgressListener } from '../base/task.js';
import { type ByteSource, descriptorSource } from './byte-source.js';
import { entryPath } from './cache.js';
import { compressionOf } from './compressed.js';
import { IndexStore } from './index-store.js';
import type { PoolJobName } from './pool-job.js';
import { threadsFor } from './resources.js';
import { secretOf } from './sealed-file.js';
import type { SharedWork } from './shared-work.js';
import { type SizeInHeaders, unpackedCopy } from './unpacked-copy.js';

export interface WorkOptions {
  /** How many threads walk the heap. By default, as many as there are cores for, or one for a small heap. */
  readonly jobs?: number;
  /** False neither reads nor writes the index of the object graph in the cache. */
  readonly index?: boolean;
}

/** What another thread needs to read the same file. */
export interface OpenedFile {
  /** Of the file that the user named, which may be compressed. */
  readonly fd: number;
  readonly size: number;
  readonly name: string;
  /** It changes whenever the file does. */
  readonly identity: string;
}

const remedy = '--jobs 1 does without them';
/** The jobs of the threads that help to walk the heap of a core, and that of a heap dump. Their programs are in api/. */
export const HEAP_HELPER: PoolJobName = { id: 'heap', program: 'heap-thread.cjs', remedy };
export const DUMP_HELPER: PoolJobName = { id: 'dump', program: 'dump-thread.cjs', remedy };

/** A thread takes as long to start as walking about this much does. */
const BYTES_PER_HELPER = 1 << 27;
/** More threads would only wait for the main one, which takes all their results. */
const MOST_THREADS = 16;
/** A helper reads the classes for itself. */
const MEMORY_PER_THREAD = 1 << 26;
/** For a smaller heap, computing a result again is as quick as reading it from an index. */
const LEAST_INDEXED_BYTES = 1 << 25;

export const sourceOf = ({ fd, size, name }: OpenedFile): ByteSource => descriptorSource(nodeFs, fd, size, name);

/** The bytes that a file is, or unpacks to. Closing them closes the file. */
export function unpackedBytes(
  open: OpenedFile,
  sizeInHeaders: SizeInHeaders,
  progress: ProgressListener = NO_PROGRESS,
): ByteSource {
  const source = sourceOf(open);
  const compression = compressionOf(source);
  return compression ? unpackedCopy({ source, compression, identity: open.identity }, progress, sizeInHeaders) : source;
}

/** The file on disk that an image is, with the threads and the indexes that go with it. */
export class ImageFile {
  private readonly stores: IndexStore[] = [];
  private knownSecret?: Buffer;

  constructor(
    private readonly open: OpenedFile,
    private readonly options: WorkOptions,
    readonly helpers: SharedWork,
  ) {}

  get path(): string {
    return this.open.name;
  }

  /** Whether another thread may write a file while this one works. */
  get mayUseThreads(): boolean {
    return (this.options.jobs ?? threadsFor(MEMORY_PER_THREAD, MOST_THREADS)) > 1;
  }

  /** Starts the helper threads that a heap of this size is worth. Undefined if this thread should work alone. */
  startHelpers(heapBytes: number): SharedWork | undefined {
    const worthwhile = Math.floor(heapBytes / BYTES_PER_HELPER);
    const jobs =
      this.options.jobs ??
      (worthwhile === 0 ? 1 : threadsFor(MEMORY_PER_THREAD, Math.min(worthwhile + 1, MOST_THREADS)));
    this.helpers.start(jobs - 1);
    return jobs > 1 ? this.helpers : undefined;
  }

  /** Whether an index of this name seems to be there. It may yet turn out to be of no use. */
  hasIndex(name: string): boolean {
    return this.options.index !== false && nodeFs.existsSync(entryPath(this.open.identity, 'index', name));
  }

  isWorthIndexing(heapBytes: number): boolean {
    return this.options.index !== false && heapBytes >= LEAST_INDEXED_BYTES;
  }

  /** `dependencies` are all that the indexes depend on, beside the file and coldspot's build. `prefix` starts their names. */
  indexStore(dependencies: unknown, prefix: string = ''): IndexStore {
    const key = JSON.stringify([process.env.COLDSPOT_BUILD, dependencies]);
    // The secret depends on the contents, so it also tells two files apart if their times are the same.
    this.knownSecret ??= secretOf(sourceOf(this.open));
    const secret = this.knownSecret;
    const store = new IndexStore(
      (name) => ({ path: entryPath(this.open.identity, 'index', prefix + name), secret, key }),
      this.mayUseThreads,
    );
    this.stores.push(store);
    return store;
  }

  close(): void {
    this.helpers.close();
    for (const store of this.stores.splice(0)) store.close();
  }
}
