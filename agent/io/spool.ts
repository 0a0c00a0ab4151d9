import * as fs from 'node:fs';
import { availableParallelism } from 'node:os';
import type { Range } from '../base/address.js';
import { ImageError } from '../base/errors.js';
import { mergeRanges } from '../base/ranges.js';
import { OWNER_ONLY, temporaryNameBeside } from './output-file.js';
import { WorkerPool } from './worker-pool.js';

/** Bytes of an open file, or of a process's memory. */
export interface Run {
  readonly fd: number;
  readonly position: number;
  readonly length: number;
}

/** The page cache keeps a write of this size in one piece, and is then fastest. */
const BLOCK = 1 << 21;
/** More would take the memory's bandwidth from whatever else runs on the machine, and gain little. */
const MOST_THREADS = 8;
/** Blocks are dealt to several files in turn, since a file system lets only one thread write to a file at a time. */
const FILES_PER_THREAD = 4;

interface CopyJob {
  readonly runs: readonly Run[];
  /** Where the first goes. The others follow it. */
  readonly start: number;
  readonly files: readonly number[];
  readonly block: number;
  readonly pageSize: number;
  /** The next block to copy. */
  readonly next: Int32Array;
  /** Not zero once the copy is called off. */
  readonly cancelled: Int32Array;
}

/** Gives the offsets of the pages that could not be read. It runs in workers too, from its source text. */
function copyBlocks({ runs, start, files, block, pageSize, next, cancelled }: CopyJob): number[] {
  const { readSync, writeSync } = process.getBuiltinModule('node:fs');
  const buffer = Buffer.allocUnsafeSlow(block);
  const unreadable: number[] = [];
  let run = 0;
  let runStart = start;
  const readAt = (offset: number, at: number): number => {
    const { fd, position, length } = runs[run];
    try {
      return readSync(fd, buffer, at, Math.min(block - at, runStart + length - offset), position + offset - runStart);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EIO') return 0;
      throw error;
    }
  };
  while (run < runs.length && Atomics.load(cancelled, 0) === 0) {
    const index = Atomics.add(next, 0, 1);
    let at = 0;
    while (at < block) {
      const offset = index * block + at;
      while (run < runs.length && offset >= runStart + runs[run].length) runStart += runs[run++].length;
      if (run === runs.length) break;
      const count = readAt(offset, at);
      if (count > 0) {
        at += count;
        continue;
      }
      // A file can end inside a page, whose rest then reads as zeros.
      if (at % pageSize === 0) unreadable.push(offset);
      buffer.fill(0, at, at + pageSize - (at % pageSize));
      at += pageSize - (at % pageSize);
    }
    const position = Math.floor(index / files.length) * block;
    for (let done = 0; done < at; )
      done += writeSync(files[index % files.length], buffer, done, at - done, position + done);
  }
  return unreadable;
}

/** Files with no name, which take a process's memory as fast as it can be read, and which no crash can leave behind. */
export class Spool {
  private readonly files: number[] = [];
  private readonly pool: WorkerPool<CopyJob, number[]>;
  private preparedBlocks = 0;
  private usedBlocks = 0;

  constructor(
    besidePath: string,
    private readonly pageSize: number,
  ) {
    const threads = Math.min(MOST_THREADS, availableParallelism());
    for (let index = 0; index < FILES_PER_THREAD * threads; index++) {
      const path = temporaryNameBeside(besidePath);
      this.files.push(fs.openSync(path, 'wx+', OWNER_ONLY));
      fs.unlinkSync(path);
    }
    this.pool = new WorkerPool(copyBlocks, threads - 1);
  }

  get preparedBytes(): number {
    return this.preparedBlocks * BLOCK;
  }

  /** Writes this much beforehand. Finding fresh pages would otherwise be most of a copy's time. */
  prepare(bytes: number, onProgress: (done: number, total: number) => void): void {
    const zeros = Buffer.alloc(BLOCK);
    for (; this.preparedBytes < bytes; this.preparedBlocks++) {
      onProgress(this.preparedBytes, bytes);
      const { fd, position } = this.locate(this.preparedBytes);
      fs.writeSync(fd, zeros, 0, BLOCK, position);
    }
    this.pool.waitUntilStarted();
  }

  /** Forgets what was copied, and keeps the room. */
  rewind(): void {
    this.usedBlocks = 0;
  }

  /** Copies runs of whole pages, one after another, on all threads. Gives where they start here, and which pages are lacking. */
  append(runs: readonly Run[], cancelled: Int32Array): { start: number; unreadable: Range[] } {
    const { files, pageSize, pool } = this;
    const start = this.usedBlocks * BLOCK;
    const next = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT)).fill(this.usedBlocks);
    const job = { runs, start, files, block: BLOCK, pageSize, next, cancelled };
    for (let index = 0; index < pool.size; index++) pool.submit(job);
    let pages = copyBlocks(job);
    while (pool.pending > 0) pages = pages.concat(pool.take());
    this.usedBlocks += Math.ceil(runs.reduce((sum, { length }) => sum + length, 0) / BLOCK);
    return { start, unreadable: mergeRanges(pages.map((page) => ({ start: page, end: page + pageSize }))) };
  }

  readInto(offset: number, target: Uint8Array): void {
    for (let done = 0; done < target.length; ) {
      const { fd, position } = this.locate(offset + done);
      const count = fs.readSync(fd, target, done, Math.min(target.length - done, BLOCK - (position % BLOCK)), position);
      if (count === 0) throw new ImageError('truncated', `the captured memory ends before byte ${offset + done}`);
      done += count;
    }
  }

  close(): void {
    this.pool.close();
    for (const fd of this.files) fs.closeSync(fd);
  }

  private locate(offset: number): { fd: number; position: number } {
    const { files } = this;
    const index = Math.floor(offset / BLOCK);
    return { fd: files[index % files.length], position: Math.floor(index / files.length) * BLOCK + (offset % BLOCK) };
  }
}
