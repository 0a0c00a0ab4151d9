import { accessSync, constants, existsSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import envPaths from 'env-paths';
import { ImageError, isSystemError } from '../base/errors.js';
import type { ProgressListener } from '../base/task.js';
import type { SizeInHeaders } from './compressed.js';
import { type Compression, unpack } from './compressed.js';
import { createAtomically } from './output-file.js';

const DEFAULT_GIB = 32;
const ENTRY_NAME = /^\d+(-\d+){4}\.core$/;

export const cacheFolder = (): string => envPaths('coldspot', { suffix: '' }).cache;

/** The most disk space that unpacked copies may take, in bytes. */
export function cacheLimit(): number {
  const setting = process.env.COLDSPOT_CACHE_GIB || `${DEFAULT_GIB}`;
  if (Number(setting) > 0) return Math.round(Number(setting) * 2 ** 30);
  throw new ImageError('bad-input', `COLDSPOT_CACHE_GIB is "${setting}"; set it to a number of GiB, such as 64`);
}

/** Most recently used first. */
export function cacheEntries(): { path: string; bytes: number; used: Date }[] {
  const folder = cacheFolder();
  return (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => ENTRY_NAME.test(name))
    .flatMap((name) => {
      const status = statSync(join(folder, name), { throwIfNoEntry: false });
      return status ? [{ path: join(folder, name), bytes: 512 * status.blocks, used: status.mtime }] : [];
    })
    .sort((a, b) => b.used.getTime() - a.used.getTime());
}

/** Deletes the least recently used copies until the rest fit. */
export function trimCache(bytes: number, spared?: string): void {
  let kept = 0;
  for (const entry of cacheEntries()) {
    kept += entry.bytes;
    if (kept > bytes && entry.path !== spared) rmSync(entry.path, { force: true });
  }
}

/** The path of a private unpacked copy of a compressed core, which is made if there is none. */
export function unpackedCopy(
  path: string,
  compression: Compression,
  progress: ProgressListener,
  sizeInHeaders: SizeInHeaders,
): string {
  const { dev, ino, size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
  const name = [dev, ino, size, mtimeNs, ctimeNs].map((part) => BigInt.asUintN(64, part)).join('-');
  const copy = join(cacheFolder(), `${name}.core`);
  if (existsSync(copy)) {
    markUsed(copy);
    return copy;
  }
  try {
    makeFolder(cacheFolder());
    accessSync(cacheFolder(), constants.W_OK);
    createAtomically({ path: copy, force: true }, (fd) =>
      unpack(path, compression, fd, cacheLimit(), progress, sizeInHeaders),
    );
  } catch (error) {
    const cause = error instanceof ImageError ? error.cause : error;
    if (!isSystemError(cause)) throw error;
    const reason = getSystemErrorMap().get(cause.errno ?? 0)?.[1] ?? cause.message;
    const remedy =
      'set XDG_CACHE_HOME to a folder that you can write to and that has room, or unpack the image yourself';
    throw new ImageError('bad-input', `it cannot be unpacked into the cache, ${cacheFolder()}: ${reason}; ${remedy}`);
  }
  trimCache(cacheLimit(), copy);
  return copy;
}

/** Node's own recursive mkdir never returns where a parent exists and refuses children, as /proc does. */
function makeFolder(folder: string): void {
  if (!existsSync(dirname(folder))) makeFolder(dirname(folder));
  try {
    mkdirSync(folder, { mode: 0o700 });
  } catch (error) {
    if (!isSystemError(error) || error.code !== 'EEXIST') throw error;
  }
}

function markUsed(copy: string): void {
  try {
    utimesSync(copy, new Date(), new Date());
  } catch (error) {
    // A cache that is read-only can still be read.
    if (!isSystemError(error)) throw error;
  }
}
