// Where a copy goes, and whether it fits, which must be known before the JVM is paused.

import { fstatSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { badInput } from '../base/errors.js';
import { MIB } from '../base/figures.js';
import type { OutputOptions } from '../io/output-file.js';
import { checkDisk, checkFreeMemory, isInMemory } from '../io/room.js';
import { isWritable, openScratch, pathOfDescriptor } from '../io/scratch.js';
import { lastError, systemCalls } from '../io/system-calls.js';
import { isGzipped } from '../io/write-output.js';

/** A gzipped snapshot of a typical heap is about this share of the plain one. */
const GZIP_SHARE = 0.25;
/** What planning and writing a snapshot take, beyond what we have by the time of the pause. */
const WORKING_MEMORY = 48 * MIB;
const MFD_CLOEXEC = 1;
const SET_TMPDIR = 'set TMPDIR to a folder on a disk that has room';

/** Undefined where /tmp is missing or read-only, so that temporary files must be in memory. */
export function temporaryFolder(): string | undefined {
  if (isWritable(tmpdir())) return tmpdir();
  if (!process.env.TMPDIR) return undefined;
  throw badInput(`the copy needs the folder ${tmpdir()}, which does not exist or cannot be written; ${SET_TMPDIR}`);
}

/** The spool is the temporary file that takes the JVM's memory during the pause. */
export const spoolFolder = ({ path, fd }: OutputOptions): string | undefined =>
  fd === undefined ? dirname(path) : temporaryFolder();

/** A file with no name, in this folder or else in memory. */
export function openTemporary(folder: string | undefined): number {
  if (folder !== undefined) return openScratch(folder);
  const fd = systemCalls().memfdCreate('coldspot', MFD_CLOEXEC);
  if (fd < 0) throw lastError('memfd_create');
  return fd;
}

/** Throws if there is no room for a copy of `copyBytes`. `spoolBytes` is how much the spool has yet to grow. */
export function checkRoom(output: OutputOptions, spoolBytes: number, copyBytes: number): void {
  const { fd } = output;
  const folder = spoolFolder(output);
  const outputBytes = isGzipped(output) ? GZIP_SHARE * copyBytes : copyBytes;
  const remedy = fd === undefined ? 'write to a disk that has room' : SET_TMPDIR;
  if (folder !== undefined) {
    const sharesDisk = fd === undefined || fstatSync(fd).dev === statSync(folder).dev;
    checkDisk(join(folder, 'spool'), spoolBytes + (sharesDisk ? outputBytes : 0), remedy);
  }
  const isSpoolInMemory = folder === undefined || isInMemory(folder);
  const isOutputInMemory = fd === undefined ? isSpoolInMemory : isInMemory(pathOfDescriptor(fd));
  const inMemory = (isSpoolInMemory ? spoolBytes : 0) + (isOutputInMemory ? outputBytes : 0);
  const cause =
    folder === undefined ? `${tmpdir()} cannot be written` : `${isSpoolInMemory ? folder : output.path} is on a tmpfs`;
  if (inMemory > 0) checkFreeMemory(`${cause}, so the copy`, inMemory + WORKING_MEMORY, remedy);
  checkFreeMemory('a snapshot', WORKING_MEMORY, 'take it from another container, or from the host');
}
