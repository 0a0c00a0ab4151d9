import { availableParallelism } from 'node:os';
import type { ByteSink } from './output-file.js';
import { WorkerPool } from './worker-pool.js';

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
    private readonly level: number,
    private readonly sink: ByteSink,
  ) {}

  write(bytes: Uint8Array): void {
    const piece = { bytes, level: this.level };
    const threads = Math.min(MOST_THREADS, availableParallelism());
    if (threads === 1 || ++this.count <= PIECES_WITHOUT_THREADS) {
      this.sink(gzipPiece(piece));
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
