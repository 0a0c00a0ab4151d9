// The loop that fills a spool. Several threads run it at once, while the JVM is paused.

import { fdatasyncSync, writeSync } from 'node:fs';
import { badInput } from '../base/errors.js';
import { bufferForPages } from '../io/copy-speed.js';
import type { PoolJob } from '../io/pool-job.js';
import { lastError, systemCalls } from '../io/system-calls.js';

/** In place of a descriptor, for the memory of the process. */
export const PROCESS_MEMORY = -1;

/** Bytes of an open file, or of the process's memory. */
export interface Run {
  readonly fd: number;
  readonly position: number;
  readonly length: number;
}

/** What one thread takes at a time. The page cache keeps a write of this size in one piece, and is then fastest. */
export const BLOCK = 1 << 21;

export interface CopyJob {
  readonly pid: number;
  readonly pageSize: number;
  readonly runs: readonly Run[];
  /** Where in the spool the first run goes. The others follow it. */
  readonly start: number;
  readonly spool: number;
  /** The part of the spool, from its start, that is mapped into our memory. */
  readonly mapped: { readonly address: number; readonly length: number };
  /** How much a thread may write before it waits for the disk. */
  readonly allowance: number;
  /** The next block to copy. */
  readonly next: Int32Array;
  /** Not zero once the copy is called off. */
  readonly cancelled: Int32Array;
}

/** Gives how many bytes were read, which is 0 at a page that cannot be. */
export function readRun(pid: number, { fd, position, length }: Run, target: Uint8Array | number): number {
  const calls = systemCalls();
  const isMemory = fd === PROCESS_MEMORY;
  const count = isMemory ? calls.readProcess(pid, position, target, length) : calls.pread(fd, target, length, position);
  if (count >= 0) return count;
  const error = lastError(isMemory ? 'process_vm_readv' : 'pread');
  // The last means that the process has ended, which the caller finds out for itself.
  if (['EFAULT', 'EIO', 'ESRCH'].includes(error.code ?? '')) return 0;
  if (error.code === 'ENOMEM') throw error;
  throw badInput(`cannot read ${isMemory ? 'the memory' : 'a mapped file'} of process ${pid}: ${error.message}`);
}

/** The blocks that this thread gets, each with the parts of the runs that fall into it. */
function* takeBlocks({ runs, start, next, cancelled }: CopyJob): Generator<{ offset: number; parts: Run[] }> {
  let [index, runStart] = [0, start];
  while (Atomics.load(cancelled, 0) === 0) {
    const offset = BLOCK * Atomics.add(next, 0, 1);
    const parts: Run[] = [];
    for (let at = offset; at < offset + BLOCK; ) {
      while (index < runs.length && at >= runStart + runs[index].length) runStart += runs[index++].length;
      if (index === runs.length) break;
      const { fd, position, length: whole } = runs[index];
      const length = Math.min(runStart + whole, offset + BLOCK) - at;
      parts.push({ fd, position: position + at - runStart, length });
      at += length;
    }
    if (parts.length === 0) return;
    yield { offset, parts };
  }
}

/**
 * Reads straight into the mapped spool, so that each byte is copied only once. Gives false if a read fell short, because of
 * an unreadable page or a full disk.
 */
function copyDirectly(pid: number, parts: readonly Run[], address: number): boolean {
  let at = address;
  for (const part of parts) {
    if (readRun(pid, part, at) !== part.length) return false;
    at += part.length;
  }
  return true;
}

/** Reads a block into a buffer, past the pages that cannot be read. Gives its length, and where those pages are in it. */
function readBlock({ pid, pageSize }: CopyJob, parts: readonly Run[], buffer: Buffer): [number, number[]] {
  const unreadable: number[] = [];
  let at = 0;
  for (const { fd, position, length } of parts) {
    for (const start = at; at < start + length; ) {
      const rest = { fd, position: position + at - start, length: start + length - at };
      const count = readRun(pid, rest, buffer.subarray(at));
      at += count;
      if (count > 0) continue;
      // A file can end inside a page, whose rest then reads as zeros.
      if (at % pageSize === 0) unreadable.push(at);
      const pageEnd = at + pageSize - (at % pageSize);
      buffer.fill(0, at, pageEnd);
      at = pageEnd;
    }
  }
  return [at, unreadable];
}

/** Gives the offsets in the spool of the pages that could not be read. */
export function copyBlocks(job: CopyJob): number[] {
  const { pid, spool, mapped, allowance } = job;
  const buffer = bufferForPages(BLOCK);
  const unreadable: number[] = [];
  let unwritten = 0;
  for (const { offset, parts } of takeBlocks(job)) {
    if (offset + BLOCK <= mapped.length && copyDirectly(pid, parts, mapped.address + offset)) continue;
    const [length, pages] = readBlock(job, parts, buffer);
    for (const page of pages) unreadable.push(offset + page);
    for (let done = 0; done < length; ) done += writeSync(spool, buffer, done, length - done, offset + done);
    unwritten += length;
    if (unwritten < allowance) continue;
    fdatasyncSync(spool);
    unwritten = 0;
  }
  return unreadable;
}

export const COPY_BLOCKS: PoolJob<CopyJob, number[]> = {
  id: 'copy',
  mustFinish: true,
  prepare: systemCalls,
  run: copyBlocks,
};
