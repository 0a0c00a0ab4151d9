import {
  closeSync,
  existsSync,
  fsyncSync,
  linkSync,
  lstatSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';

import { ImageError, isSystemError } from '../base/errors.js';
import { watchdog } from './watchdog.js';

export interface OutputOptions {
  readonly path: string;
  /** Replace a file that is there. */
  readonly force?: boolean;
}

export type ByteSink = (bytes: Uint8Array) => void;

export const OWNER_ONLY = 0o600;
const PIECE_SIZE = 1 << 22;
const WRITE_FAILURES: Record<string, string> = {
  ENOSPC: 'the disk is full; free some space, or write somewhere else',
  EDQUOT: 'the disk quota is used up; free some space, or write somewhere else',
  EFBIG: 'the file is larger than "ulimit -f" or the file system allows',
  ENOENT: 'its folder does not exist',
  EACCES: 'permission denied; choose a folder that you can write to',
  EROFS: 'the file system is read-only; write somewhere else',
};

export const temporaryNameBeside = (path: string): string =>
  join(dirname(path), `.${basename(path).slice(0, 64)}.${crypto.randomUUID()}.tmp`);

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
export function createAtomically(output: OutputOptions, fill: (fd: number) => void): void {
  const temporary = temporaryNameBeside(output.path);
  const dismiss = watchdog('rm -f -- "$1"', temporary);
  try {
    const fd = openSync(temporary, 'wx+', OWNER_ONLY);
    try {
      fill(fd);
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

function renameWithoutReplacing(from: string, to: string): void {
  try {
    linkSync(from, to);
  } catch {
    if (existsSync(to)) throw alreadyThere(to);
    // Some file systems have no hard links.
    renameSync(from, to);
  }
}

/** Streams bytes into a new file, gzipped if its name ends in .gz, and gives its size. */
export function writeOutput(output: OutputOptions, gzipLevel: number, produce: (sink: ByteSink) => void): number {
  checkOutput(output);
  const { gzipSync } = process.getBuiltinModule('node:zlib');
  const isGzipped = /\.gz$/i.test(output.path);
  const pending = Buffer.allocUnsafe(PIECE_SIZE);
  let used = 0;
  let size = 0;
  createAtomically(output, (fd) => {
    const flush = (): void => {
      // A gzip file may be a series of members, which lets us compress a piece at a time.
      const piece = isGzipped ? gzipSync(pending.subarray(0, used), { level: gzipLevel }) : pending.subarray(0, used);
      writeFileSync(fd, piece);
      size += piece.length;
      used = 0;
    };
    produce((bytes) => {
      for (let done = 0; done < bytes.length; ) {
        const count = Math.min(bytes.length - done, PIECE_SIZE - used);
        pending.set(bytes.subarray(done, done + count), used);
        done += count;
        used += count;
        if (used === PIECE_SIZE) flush();
      }
    });
    flush();
  });
  return size;
}
