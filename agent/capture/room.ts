// Whether a copy fits, which must be known before the JVM is paused.

import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { badInput } from '../base/errors.js';
import { MIB } from '../base/figures.js';
import type { OutputOptions } from '../io/output-file.js';
import { checkDisk, checkFreeMemory, isInMemory } from '../io/room.js';
import { isGzipped } from '../io/write-output.js';

/** A gzipped snapshot of a typical heap is about this share of the plain one. */
const GZIP_SHARE = 0.25;
/** What planning and writing a snapshot take, beyond what we have by the time of the pause. */
const WORKING_MEMORY = 48 * MIB;

/** The spool is the temporary file that takes the JVM's memory during the pause. It goes into the folder of this path. */
export const spoolPlace = ({ path, fd }: OutputOptions): string =>
  fd === undefined ? path : join(tmpdir(), 'coldspot');

/** Throws if there is no room for a copy of `copyBytes`. `spoolBytes` is how much the spool has yet to grow. */
export function checkRoom(output: OutputOptions, spoolBytes: number, copyBytes: number): void {
  const isStreamed = output.fd !== undefined;
  const place = spoolPlace(output);
  const folder = dirname(place);
  const outputBytes = isGzipped(output) ? GZIP_SHARE * copyBytes : copyBytes;
  const remedy = isStreamed ? 'set TMPDIR to a folder on a disk that has room' : 'write to a disk that has room';
  if (isStreamed && !existsSync(folder))
    throw badInput(`the copy needs the folder ${folder}, which does not exist; ${remedy}`);
  checkDisk(place, spoolBytes + (isStreamed ? 0 : outputBytes), remedy);
  const outputPlace = isStreamed ? `/proc/self/fd/${output.fd}` : folder;
  const inMemory = (isInMemory(folder) ? spoolBytes : 0) + (isInMemory(outputPlace) ? outputBytes : 0);
  if (inMemory > 0)
    checkFreeMemory(
      `${isInMemory(folder) ? folder : output.path} is on a tmpfs, so the copy`,
      inMemory + WORKING_MEMORY,
      remedy,
    );
  checkFreeMemory('a snapshot', WORKING_MEMORY, 'take it from another container, or from the host');
}
