// Where the results about one image are kept between runs. Large ones are written by another thread, while the work goes on.

import type { Arrays } from '../base/column.js';
import type { ProgressListener } from '../base/task.js';
import { IndexFile, type IndexLocation, writeIndex } from './index-file.js';
import type { PoolJob } from './pool-job.js';
import { WorkerPool } from './worker-pool.js';

interface IndexContents {
  readonly location: IndexLocation;
  readonly arrays: Arrays;
  readonly metadata: unknown;
}

export const WRITE_INDEX: PoolJob<IndexContents, void> = {
  id: 'write-index',
  mustFinish: true,
  makesGarbage: true,
  run: ({ location, arrays, metadata }) => writeIndex(location, arrays, metadata, () => {}),
};

/** Starting a thread takes as long as writing about this much does. */
const WORTH_A_THREAD = 1 << 24;

/** The indexes of one image. Arrays in shared memory can be written by another thread, and so must not change once they are saved. */
export class IndexStore {
  private readonly opened: IndexFile[] = [];
  /** One thread writes them all in turn, since each thread takes some 30 MB. */
  private readonly writer = new WorkerPool(WRITE_INDEX, 0);
  private readonly givenToWriter = new Set<string>();

  constructor(
    private readonly locationOf: (name: string) => IndexLocation,
    private readonly mayUseThreads: boolean,
  ) {}

  /** An index is read on demand, so it stays open until the store is closed. */
  open(name: string): IndexFile | undefined {
    if (this.givenToWriter.has(name)) this.finishWriting();
    const index = IndexFile.open(this.locationOf(name));
    if (index) this.opened.push(index);
    return index;
  }

  save(name: string, arrays: Arrays, metadata: unknown, progress: ProgressListener): void {
    const location = this.locationOf(name);
    const entries = Object.entries(arrays);
    const isShared = ({ buffer }: Arrays[string]): boolean => buffer instanceof SharedArrayBuffer;
    const sharedBytes = entries.reduce((sum, [, array]) => sum + (isShared(array) ? array.byteLength : 0), 0);
    if (!this.mayUseThreads || sharedBytes < WORTH_A_THREAD) {
      writeIndex(location, arrays, metadata, progress);
      return;
    }
    // A program need not close its image, and its next run should still find the index.
    if (this.writer.size === 0) process.once('exit', this.finishWriting);
    this.writer.growTo(1);
    this.givenToWriter.add(name);
    // A message copies the whole buffer of an array that is not shared, which may be far larger than the array.
    this.writer.submit({
      location,
      metadata,
      arrays: Object.fromEntries(entries.map(([key, array]) => [key, isShared(array) ? array : array.slice()])),
    });
  }

  /** Waits for the thread that is writing, which then no longer holds the arrays. */
  readonly finishWriting = (): void => {
    this.writer.close();
    this.givenToWriter.clear();
    process.off('exit', this.finishWriting);
  };

  close(): void {
    this.finishWriting();
    for (const index of this.opened.splice(0)) index.close();
  }
}
