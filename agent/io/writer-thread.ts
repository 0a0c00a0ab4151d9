// Writes to a descriptor from another thread. The kernel's copy into the page cache takes about as long as making the bytes does.

import { writeSync } from 'node:fs';
import { copyInto, sharedArray } from '../base/column.js';
import { isSystemError } from '../base/errors.js';
import { sleep } from '../base/waiting.js';
import type { PoolJob } from './pool-job.js';
import { WorkerPool } from './worker-pool.js';

const PIPE_WAIT_MS = 0.05;
/** Together they stay in the processor's last cache. */
const PIECES = { count: 4, size: 1 << 21 } as const;

/** Node makes a pipe on standard output non-blocking, so a write fails while its reader is behind. */
export function writeAll(fd: number, bytes: Uint8Array): void {
  for (let done = 0; done < bytes.length; ) {
    try {
      done += writeSync(fd, bytes, done);
    } catch (error) {
      if (!isSystemError(error) || error.code !== 'EAGAIN') throw error;
      sleep(PIPE_WAIT_MS);
    }
  }
}

interface Piece {
  readonly fd: number;
  /** They are in shared memory, so the message does not copy them. */
  readonly bytes: Uint8Array;
}

export const WRITE_PIECE: PoolJob<Piece, number> = {
  id: 'write-piece',
  mustFinish: true,
  remedy: '--jobs 1 does without it',
  run({ fd, bytes }) {
    writeAll(fd, bytes);
    return bytes.length;
  },
};

export class WriterThread {
  private readonly pool = new WorkerPool(WRITE_PIECE, 1);
  private readonly pieces: Uint8Array[] = Array.from({ length: PIECES.count }, () =>
    sharedArray(Uint8Array, PIECES.size),
  );
  private used = 0;

  /** `onWritten` is told the size of each piece once it is written. */
  constructor(
    private readonly fd: number,
    private readonly onWritten: (length: number) => void,
  ) {}

  write(bytes: Uint8Array): void {
    for (let done = 0; done < bytes.length; ) {
      const part = bytes.subarray(done, done + PIECES.size - this.used);
      copyInto(this.pieces[0], part, this.used);
      done += part.length;
      this.used += part.length;
      if (this.used === PIECES.size) this.submit();
    }
  }

  finish(): void {
    this.submit();
    while (this.pool.pending > 0) this.onWritten(this.pool.take());
  }

  close(): void {
    this.pool.close();
  }

  private submit(): void {
    const piece = this.pieces.shift() as Uint8Array;
    this.pool.submit({ fd: this.fd, bytes: piece.subarray(0, this.used) });
    this.pieces.push(piece);
    this.used = 0;
    if (this.pool.pending === PIECES.count) this.onWritten(this.pool.take());
  }
}
