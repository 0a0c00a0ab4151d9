// The spool is the temporary file that takes a JVM's memory during the pause. The snapshot is written from it afterwards.

import * as fs from 'node:fs';
import { alignUp, type Range } from '../base/address.js';
import { attemptCall, ImageError } from '../base/errors.js';
import { MIB } from '../base/figures.js';
import { mergeRanges } from '../base/ranges.js';
import { availableMemory, hasMemoryLimit, threadsFor, unwrittenAllowance } from '../io/resources.js';
import { checkFreeMemory } from '../io/room.js';
import { systemCalls } from '../io/system-calls.js';
import { WorkerPool } from '../io/worker-pool.js';
import { openTemporary } from './room.js';
import { BLOCK, COPY_BLOCKS, type CopyJob, copyBlocks, type Run } from './spool-copy.js';

/** More would take the memory's bandwidth from whatever else runs on the machine, and gain little. */
const MOST_THREADS = 8;
const BYTES_PER_THREAD = 16 * MIB;

/**
 * A smaller spool is not mapped. A mapping counts towards our resident size, which it would double, and it would shorten
 * the pause by only about 15 ms.
 */
const SMALLEST_MAPPED = 320 * MIB;

const PROT_READ_WRITE = 3;
const MAP_SHARED = 1;
/** From Linux 5.14. Before that the call fails, and the pages are faulted in by the copy. */
const MADV_POPULATE_WRITE = 23;
const NOT_MAPPED: CopyJob['mapped'] = { address: 0, length: 0 };

/**
 * The spool has no name, so no crash can leave it behind. It is on a disk, where the kernel can write it out if memory is
 * short. Outside a container, and with plenty free, it is in memory instead.
 */
export class Spool {
  private fd: number;
  private isInMemory = false;
  private readonly pool: WorkerPool<CopyJob, number[]>;
  private mapped = NOT_MAPPED;
  private allowance = Number.POSITIVE_INFINITY;
  private usedBytes = 0;
  private checkedBytes = 0;

  constructor(
    folder: string | undefined,
    private readonly source: Pick<CopyJob, 'pid' | 'pageSize'>,
    /** Throws unless the spool may grow by so much on its disk, to this size. */
    private readonly checkRoom: (growth: number, size: number) => void,
  ) {
    this.fd = openTemporary(folder);
    this.pool = new WorkerPool(COPY_BLOCKS, threadsFor(BYTES_PER_THREAD, MOST_THREADS) - 1);
  }

  /**
   * Allocates the pages for this many bytes ahead of the pause, if they fit in memory. Allocating them would otherwise be
   * most of the copy's time. If it `mayNotWait`, this only checks that they would fit.
   */
  prepare(bytes: number, onProgress: (done: number, total: number) => void, mayNotWait: boolean): void {
    const length = alignUp(bytes, BLOCK);
    if (this.size === 0 && length > SMALLEST_MAPPED && !hasMemoryLimit() && length <= availableMemory() / 4)
      this.moveToMemory();
    this.checkFor(length);
    this.allowance = unwrittenAllowance() / (this.pool.size + 1);
    if (!mayNotWait && length > this.mapped.length && length <= availableMemory() / 2) {
      // Writing zeros reserves the disk space, and fails with an error if there is none. A store into a mapping would kill
      // us with SIGBUS.
      const zeros = Buffer.alloc(BLOCK);
      for (let done = this.size; done < length; done += fs.writeSync(this.fd, zeros, 0, BLOCK, done))
        onProgress(done, length);
      if (length > SMALLEST_MAPPED) this.map(length);
    }
    this.pool.waitUntilStarted();
  }

  /** Forgets what was copied, and keeps the room. */
  rewind(): void {
    this.usedBytes = 0;
  }

  /** Copies runs of whole pages, one after another, on all threads. Gives where they start here, and which pages are lacking. */
  append(runs: readonly Run[], cancelled: Int32Array): { start: number; unreadable: Range[] } {
    const { source, pool, mapped, allowance, usedBytes: start } = this;
    // The heap may have grown since the room was prepared, and in a collection all of it is copied.
    const end = alignUp(start + runs.reduce((sum, { length }) => sum + length, 0), BLOCK);
    if (end > this.checkedBytes) this.checkFor(end);
    const next = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT)).fill(start / BLOCK);
    const job = { ...source, runs, start, spool: this.fd, mapped, allowance, next, cancelled };
    for (let index = 0; index < pool.size; index++) pool.submit(job);
    let pages = copyBlocks(job);
    while (pool.pending > 0) pages = pages.concat(pool.take());
    this.usedBytes = end;
    return { start, unreadable: mergeRanges(pages.map((page) => ({ start: page, end: page + source.pageSize }))) };
  }

  /** Gives back the threads and the mapping. What was copied can still be read. */
  endCopying(): void {
    this.pool.close();
    this.unmap();
  }

  readInto(offset: number, target: Uint8Array): void {
    for (let done = 0; done < target.length; ) {
      const count = fs.readSync(this.fd, target, done, target.length - done, offset + done);
      if (count === 0) throw new ImageError('truncated', `the captured memory ends before byte ${offset + done}`);
      done += count;
    }
  }

  close(): void {
    this.endCopying();
    fs.closeSync(this.fd);
  }

  private get size(): number {
    return fs.fstatSync(this.fd).size;
  }

  /**
   * Replaces the file with one in memory. The kernel starts to write a large file to disk at once, and the copy would have
   * to wait for each page that is being written.
   */
  private moveToMemory(): void {
    const fd = attemptCall(() => openTemporary(undefined));
    if (fd === undefined) return;
    fs.closeSync(this.fd);
    this.fd = fd;
    this.isInMemory = true;
  }

  private checkFor(bytes: number): void {
    const growth = Math.max(0, bytes - this.size);
    if (this.isInMemory) checkFreeMemory('the rest of the copy', growth, 'try again when more is free');
    this.checkRoom(this.isInMemory ? 0 : growth, bytes);
    this.checkedBytes = bytes;
  }

  /** Some file systems cannot be mapped. All blocks are then written, as those beyond the mapping always are. */
  private map(length: number): void {
    const { mmap, madvise } = systemCalls();
    this.unmap();
    const address = mmap(0, length, PROT_READ_WRITE, MAP_SHARED, this.fd, 0);
    if (address === -1) return;
    madvise(address, length, MADV_POPULATE_WRITE);
    this.mapped = { address, length };
  }

  private unmap(): void {
    if (this.mapped !== NOT_MAPPED) systemCalls().munmap(this.mapped.address, this.mapped.length);
    this.mapped = NOT_MAPPED;
  }
}
