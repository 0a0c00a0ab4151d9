// Compresses a stream of bytes with gzip, on all cores.

import { MIB } from '../base/figures.js';
import type { PoolJob } from './pool-job.js';
import { threadsFor } from './resources.js';
import { WorkerPool } from './worker-pool.js';

export type ByteSink = (bytes: Uint8Array) => void;

export interface GzipOptions {
  readonly level: number;
  /** The most bytes that one member unpacks to. */
  readonly memberSize?: number;
  /** For the header of the first member. */
  readonly comment?: string;
}

const HEADER = { flags: 3, size: 10, hasComment: 0x10 } as const;

function withComment(member: Uint8Array, comment: string): Uint8Array {
  const bytes = Buffer.concat([
    member.subarray(0, HEADER.size),
    Buffer.from(`${comment}\0`),
    member.subarray(HEADER.size),
  ]);
  bytes[HEADER.flags] |= HEADER.hasComment;
  return bytes;
}

interface Piece {
  readonly bytes: Uint8Array;
  readonly level: number;
}

const gzipPiece = ({ bytes, level }: Piece): Uint8Array =>
  process.getBuiltinModule('node:zlib').gzipSync(bytes, { level, chunkSize: MIB });

export const GZIP_PIECE: PoolJob<Piece, Uint8Array> = { id: 'gzip', run: gzipPiece };

const MOST_THREADS = 16;
/** What one thread's pieces and results take. Most of that is garbage which has not yet been collected. */
const BYTES_PER_THREAD = 96 * MIB;
/** Starting threads takes about as long as compressing this many pieces. */
const PIECES_WITHOUT_THREADS = 2;

/** A gzip file may be a series of members, so pieces are compressed each by itself, on all cores. */
export class GzipSink {
  private pool?: WorkerPool<Piece, Uint8Array>;
  private readonly threads = threadsFor(BYTES_PER_THREAD, MOST_THREADS);
  private count = 0;

  constructor(
    private readonly options: GzipOptions,
    private readonly sink: ByteSink,
  ) {}

  write(bytes: Uint8Array): void {
    const { level, comment } = this.options;
    const piece = { bytes, level };
    const { threads } = this;
    if (++this.count <= PIECES_WITHOUT_THREADS || threads === 1) {
      const member = gzipPiece(piece);
      this.sink(this.count === 1 && comment ? withComment(member, comment) : member);
      return;
    }
    this.pool ??= new WorkerPool(GZIP_PIECE, threads);
    // Two pieces for each thread are kept under way, so that none is idle while we take a result.
    if (this.pool.pending === 2 * threads) this.sink(this.pool.take());
    this.pool.submit(piece);
  }

  finish(): void {
    while (this.pool?.pending) this.sink(this.pool.take());
  }

  close(): void {
    this.pool?.close();
  }
}
