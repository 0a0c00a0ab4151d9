// Streams bytes into a file or a pipe, gzipped or not.

import { closeSync, fdatasync, fdatasyncSync, fstatSync, openSync } from 'node:fs';
import { type ByteSink, type GzipOptions, GzipSink } from './gzip-sink.js';
import { checkOutput, createAtomically, type OutputOptions, writeFailure } from './output-file.js';
import { unwrittenAllowance } from './resources.js';
import { WriterThread, writeAll } from './writer-thread.js';

const PIECE_SIZE = 1 << 22;
const FLUSH_SIZE = 1 << 26;

export const isGzipped = ({ path, gzip }: OutputOptions): boolean => gzip === true || /\.gz$/i.test(path);

/** Gathers small writes into pieces. The same buffer is used for each. */
export function inPieces(
  produce: (sink: ByteSink) => void,
  sink: ByteSink,
  { size = PIECE_SIZE, takesAnySize = false }: { size?: number; takesAnySize?: boolean } = {},
): void {
  const pending = Buffer.allocUnsafe(size);
  let used = 0;
  produce((bytes) => {
    if (takesAnySize && bytes.length >= size / 4) {
      sink(pending.subarray(0, used));
      used = 0;
      sink(bytes);
      return;
    }
    for (let done = 0; done < bytes.length; ) {
      const count = Math.min(bytes.length - done, size - used);
      pending.set(bytes.subarray(done, done + count), used);
      done += count;
      used += count;
      if (used < size) continue;
      sink(pending);
      used = 0;
    }
  });
  sink(pending.subarray(0, used));
}

/** Calls `act` each time that this many more bytes have passed. */
function everyBytes(step: number, act: () => void): (size: number) => void {
  let last = 0;
  return (size) => {
    if (size - last < step) return;
    last = size;
    act();
  };
}

export interface WriteOptions {
  readonly gzip: GzipOptions;
  /** Lets another thread do the writing, if the output is not gzipped. */
  readonly inThread?: boolean;
  /** Makes the file, unless the output is already open. */
  readonly create?: typeof createAtomically;
}

/** Gives the size of what was written. */
export function writeOutput(
  output: OutputOptions,
  { gzip: gzipOptions, inThread, create = createAtomically }: WriteOptions,
  produce: (sink: ByteSink) => void,
): number {
  checkOutput(output);
  let size = 0;
  const fill = (fd: number, onWritten: (size: number) => void = () => {}): void => {
    const waitForDisk = fstatSync(fd).isFile() ? everyBytes(unwrittenAllowance(), () => fdatasyncSync(fd)) : undefined;
    const count = (length: number): void => {
      size += length;
      onWritten(size);
      waitForDisk?.(size);
    };
    const toFile: ByteSink = (bytes) => {
      writeAll(fd, bytes);
      count(bytes.length);
    };
    const gzip = isGzipped(output) ? new GzipSink(gzipOptions, toFile) : undefined;
    const thread = inThread && !gzip ? new WriterThread(fd, count) : undefined;
    try {
      if (gzip) inPieces(produce, (piece) => gzip.write(piece), { size: gzipOptions.memberSize });
      else if (thread) produce((bytes) => thread.write(bytes));
      else inPieces(produce, toFile, { takesAnySize: true });
      (gzip ?? thread)?.finish();
    } catch (error) {
      throw writeFailure(output.path, error);
    } finally {
      (gzip ?? thread)?.close();
    }
  };
  if (output.fd !== undefined) fill(output.fd);
  else
    create(output, (fd, temporary) => {
      // A second descriptor flushes in the background while we write. Linux reports a write error once to each descriptor,
      // so with one of its own it cannot hide an error from the final flush.
      const flusher = openSync(temporary, 'r');
      try {
        fill(
          fd,
          everyBytes(FLUSH_SIZE, () => fdatasync(flusher, () => {})),
        );
      } finally {
        closeSync(flusher);
      }
    });
  return size;
}
