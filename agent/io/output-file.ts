import {
  closeSync,
  existsSync,
  fdatasync,
  fsyncSync,
  linkSync,
  lstatSync,
  openSync,
  renameSync,
  rmSync,
  statfsSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { badInput, ImageError, isSystemError } from '../base/errors.js';
import { type GzipOptions, GzipSink } from './gzip-sink.js';
import { removeIfKilled } from './watchdog.js';

export interface OutputOptions {
  readonly path: string;
  /** Replace a file that is there. */
  readonly force?: boolean;
}

export type ByteSink = (bytes: Uint8Array) => void;

export const OWNER_ONLY = 0o600;
const PIECE_SIZE = 1 << 22;
const FLUSH_SIZE = 1 << 26;
const WRITE_FAILURES: Record<string, string> = {
  ENOSPC: 'the disk is full; free some space, or write somewhere else',
  EDQUOT: 'the disk quota is used up; free some space, or write somewhere else',
  EFBIG: 'the file is larger than "ulimit -f" or the file system allows',
  ENOENT: 'its folder does not exist',
  EACCES: 'permission denied; choose a folder that you can write to',
  EROFS: 'the file system is read-only; write somewhere else',
};

export const temporaryNameBeside = (path: string): string =>
  join(dirname(path), `.${basename(path).slice(0, 48)}.${crypto.randomUUID()}.tmp`);

export function writeFailure(path: string, error: unknown): unknown {
  if (!isSystemError(error)) return error;
  const message = `cannot write ${path}: ${WRITE_FAILURES[error.code ?? ''] ?? error.message}`;
  return Object.assign(new ImageError('bad-input', message), { cause: error });
}

const alreadyThere = (path: string): ImageError =>
  new ImageError('bad-input', `${path} already exists; choose another name, or add --force to replace it`);

/** Fails early if writing would lose something. `input` is a file that must not be replaced even with force. */
export function checkOutput({ path, force }: OutputOptions, input?: string): void {
  const existing = lstatSync(path, { throwIfNoEntry: false });
  if (!existing) return;
  const source = input === undefined ? undefined : statSync(input, { throwIfNoEntry: false });
  if (source?.ino === existing.ino && source.dev === existing.dev)
    throw new ImageError('bad-input', `${path} is the image being read; choose another name`);
  if (!existing.isFile())
    throw new ImageError('bad-input', `${path} is not a regular file; give the name of a new file`);
  if (!force) throw alreadyThere(path);
}

/** Lets `fill` write a private file, which appears under its name only once it is whole. */
export function createAtomically(output: OutputOptions, fill: (fd: number, temporary: string) => void): void {
  const temporary = temporaryNameBeside(output.path);
  const dismiss = removeIfKilled(temporary);
  try {
    const fd = openSync(temporary, 'wx+', OWNER_ONLY);
    try {
      fill(fd, temporary);
      fsyncSync(fd);
    } finally {
      closeSync(fd);
    }
    if (output.force) renameSync(temporary, output.path);
    else renameWithoutReplacing(temporary, output.path);
  } catch (error) {
    throw writeFailure(output.path, error);
  } finally {
    rmSync(temporary, { force: true });
    dismiss();
  }
}

/** The same without a watchdog and a wait for the disk: for one of thousands of files, or one that can be made again. */
export function createQuickly(
  output: OutputOptions,
  fill: (fd: number) => void,
  temporary: string = temporaryNameBeside(output.path),
): void {
  try {
    const fd = openSync(temporary, 'wx', OWNER_ONLY);
    try {
      fill(fd);
    } finally {
      closeSync(fd);
    }
    (output.force ? renameSync : renameWithoutReplacing)(temporary, output.path);
  } finally {
    rmSync(temporary, { force: true });
  }
}

function renameWithoutReplacing(from: string, to: string): void {
  try {
    linkSync(from, to);
  } catch {
    if (existsSync(to)) throw alreadyThere(to);
    // Some file systems have no hard links.
    renameSync(from, to);
  }
}

export const isGzipName = (path: string): boolean => /\.gz$/i.test(path);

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

/** Streams bytes into a new file, gzipped if its name ends in .gz, and gives its size. */
export function writeOutput(
  output: OutputOptions,
  gzipOptions: GzipOptions,
  produce: (sink: ByteSink) => void,
): number {
  checkOutput(output);
  let size = 0;
  createAtomically(output, (fd, temporary) => {
    // The disk works while we do. Each descriptor is told of a failure once, so this has its own, and the last wait reports it.
    const flusher = openSync(temporary, 'r');
    let flushed = 0;
    const toFile: ByteSink = (bytes) => {
      writeFileSync(fd, bytes);
      size += bytes.length;
      if (size - flushed < FLUSH_SIZE) return;
      flushed = size;
      fdatasync(flusher, () => {});
    };
    const gzip = isGzipName(output.path) ? new GzipSink(gzipOptions, toFile) : undefined;
    try {
      if (gzip) inPieces(produce, (piece) => gzip.write(piece), { size: gzipOptions.memberSize });
      else inPieces(produce, toFile, { takesAnySize: true });
      gzip?.finish();
    } finally {
      gzip?.close();
      closeSync(flusher);
    }
  });
  return size;
}

export function freeBytesBeside(path: string): number {
  const { bavail, bsize, blocks } = statfsSync(dirname(path));
  // Some file systems state no size at all.
  return blocks === 0 ? Number.POSITIVE_INFINITY : bavail * bsize;
}

/** Fails unless the output's file system has this much free. */
export function checkRoom({ path }: OutputOptions, bytes: number): void {
  const free = freeBytesBeside(path);
  if (free >= bytes) return;
  const megabytes = (count: number): string => `${Math.ceil(count / 1e6)} MB`;
  const need = `about ${megabytes(bytes)} are needed, and ${megabytes(free)} are free`;
  throw badInput(
    `cannot write ${path}: the disk is full, or will be: ${need}; free some space, or write somewhere else`,
  );
}
