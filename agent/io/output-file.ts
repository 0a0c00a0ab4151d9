// Creates output files safely: readable only by their owner, never half written, and never over another file unless forced.

import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  fsyncSync,
  linkSync,
  lstatSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { attemptCall, badInput, ImageError, isSystemError } from '../base/errors.js';
import { removeIfKilled } from './remove-if-killed.js';
import { OWNER_ONLY, pathOfDescriptor } from './scratch.js';
import { lastError, systemCalls } from './system-calls.js';

export interface OutputOptions {
  readonly path: string;
  /** Replace a file that is there. */
  readonly force?: boolean;
  /** Write to this open descriptor instead, such as 1 for standard output. The path is then only a name for messages. */
  readonly fd?: number;
  /** Compress it, as a name that ends in .gz also asks. */
  readonly gzip?: boolean;
}

const O_TMPFILE = 0o20000000 | constants.O_DIRECTORY;
const STANDARD_ERROR = 2;
const AT_FDCWD = -100;
const AT_SYMLINK_FOLLOW = 0x400;
const WRITE_FAILURES: Record<string, string> = {
  ENOSPC: 'the disk is full; free some space, or write somewhere else',
  EDQUOT: 'the disk quota is used up; free some space, or write somewhere else',
  EFBIG: 'the file is larger than "ulimit -f" or the file system allows',
  ENOENT: 'its folder does not exist',
  EACCES: 'permission denied; choose a folder that you can write to',
  EPIPE: 'its reader has gone, so what it got is incomplete',
  EROFS: 'the file system is read-only; write somewhere else',
};

export const temporaryNameBeside = (path: string): string =>
  join(dirname(path), `.${basename(path).slice(0, 48)}.${crypto.randomUUID()}.tmp`);

export function writeFailure(path: string, error: unknown): unknown {
  if (!isSystemError(error) || error.code === 'ENOMEM') return error;
  const message = `cannot write ${path}: ${WRITE_FAILURES[error.code ?? ''] ?? error.message}`;
  return Object.assign(new ImageError('bad-input', message), { cause: error });
}

const alreadyThere = (path: string): ImageError =>
  new ImageError('bad-input', `${path} already exists; choose another name, or add --force to replace it`);

/** Fails early if writing would lose something. `input` is a file that must not be replaced even with force. */
export function checkOutput({ path, force, fd }: OutputOptions, input?: string): void {
  if (fd !== undefined) {
    const [own, errors] = [fd, STANDARD_ERROR].map((each) => fstatSync(each));
    if (own.ino === errors.ino && own.dev === errors.dev && !own.isCharacterDevice())
      throw badInput(
        `standard error goes where ${path} does, and would spoil the file; redirect it elsewhere, and not with 2>&1`,
      );
    if (!process.getBuiltinModule('node:tty').isatty(fd)) return;
    throw badInput(
      `${path} is a terminal, which would garble the bytes; redirect it to a file or a pipe, and give kubectl or docker no -t`,
    );
  }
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

/**
 * Like `createAtomically`, but with O_TMPFILE, which needs the native code that only capture loads. The file has no name
 * until it is whole, so nothing is left even if the whole container is killed, and no second process has to watch over it.
 */
export function createUnnamed(output: OutputOptions, fill: (fd: number, temporary: string) => void): void {
  const fd = attemptCall(() => openSync(dirname(output.path), O_TMPFILE | constants.O_RDWR, OWNER_ONLY));
  // NFS, for one, has no files without a name.
  if (fd === undefined) {
    createAtomically(output, fill);
    return;
  }
  const unnamed = pathOfDescriptor(fd);
  const name = output.force ? temporaryNameBeside(output.path) : output.path;
  try {
    fill(fd, unnamed);
    fsyncSync(fd);
    if (systemCalls().linkat(AT_FDCWD, unnamed, AT_FDCWD, name, AT_SYMLINK_FOLLOW) < 0) {
      const error = lastError('linkat');
      throw error.code === 'EEXIST' ? alreadyThere(name) : error;
    }
    if (output.force) renameSync(name, output.path);
  } catch (error) {
    if (output.force) rmSync(name, { force: true });
    throw writeFailure(output.path, error);
  } finally {
    closeSync(fd);
  }
}

/**
 * Like `createAtomically`, but faster and less safe: a kill leaves the temporary file behind, and the data is not flushed
 * to disk. It is for one of thousands of files, or for a file that can be made again.
 */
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
