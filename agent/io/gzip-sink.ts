import { availableParallelism } from 'node:os';
import type { ByteSink } from './output-file.js';
import { WorkerPool } from './worker-pool.js';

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

/** It runs in workers too. */
const gzipPiece = ({ bytes, level }: Piece): Uint8Array =>
  process.getBuiltinModule('node:zlib').gzipSync(bytes, { level, chunkSize: 1 << 20 });

const MOST_THREADS = 16;
/** Starting threads takes about as long as compressing this many pieces. */
const PIECES_WITHOUT_THREADS = 2;

/** A gzip file may be a series of members, so pieces are compressed each by itself, on all cores. */
export class GzipSink {
  private pool?: WorkerPool<Piece, Uint8Array>;
  private count = 0;

  constructor(
    private readonly options: GzipOptions,
    private readonly sink: ByteSink,
  ) {}

  write(bytes: Uint8Array): void {
    const { level, comment } = this.options;
    const piece = { bytes, level };
    const threads = Math.min(MOST_THREADS, availableParallelism());
    if (++this.count <= PIECES_WITHOUT_THREADS || threads === 1) {
      const member = gzipPiece(piece);
      this.sink(this.count === 1 && comment ? withComment(member, comment) : member);
      return;
    }
    this.pool ??= new WorkerPool(gzipPiece, threads);
    // Each has its next piece at hand when it finishes one.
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
