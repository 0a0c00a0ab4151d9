import {
  accessSync,
  constants,
  existsSync,
  fstatSync,
  mkdirSync,
  readdirSync,
  rmSync,
  statSync,
  utimesSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import envPaths from 'env-paths';
import { ImageError, isSystemError } from '../base/errors.js';
import type { ProgressListener } from '../base/task.js';
import type { SizeInHeaders } from './compressed.js';
import { type Compression, unpack } from './compressed.js';
import { createAtomically } from './output-file.js';

const DEFAULT_GIB = 32;
const ENTRY_NAME = /^\d+(-\d+){4}\.(core|[a-z-]+\.index)$/;
const UNFINISHED_NAME = /^\.\d.*\.tmp$/;
/** Nothing that is still being written stays unchanged for this long. */
const ABANDONED_AFTER_MS = 3_600_000;

export const cacheFolder = (): string => envPaths('coldspot', { suffix: '' }).cache;

/** The most disk space that unpacked copies and indexes may take, in bytes. */
export function cacheLimit(): number {
  const setting = process.env.COLDSPOT_CACHE_GIB || `${DEFAULT_GIB}`;
  if (Number(setting) > 0) return Math.round(Number(setting) * 2 ** 30);
  throw new ImageError('bad-input', `COLDSPOT_CACHE_GIB is "${setting}"; set it to a number of GiB, such as 64`);
}

/** Most recently used first. */
export function cacheEntries(names: RegExp = ENTRY_NAME): { path: string; bytes: number; used: Date }[] {
  const folder = cacheFolder();
  return (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => names.test(name))
    .flatMap((name) => {
      const status = statSync(join(folder, name), { throwIfNoEntry: false });
      return status ? [{ path: join(folder, name), bytes: 512 * status.blocks, used: status.mtime }] : [];
    })
    .sort((a, b) => b.used.getTime() - a.used.getTime());
}

/** Deletes the least recently used entries until the rest fit. */
export function trimCache(bytes: number, spared?: string): void {
  for (const { path, used } of cacheEntries(UNFINISHED_NAME))
    if (Date.now() - used.getTime() > ABANDONED_AFTER_MS) rmSync(path, { force: true });
  let kept = 0;
  for (const entry of cacheEntries()) {
    kept += entry.bytes;
    if (kept > bytes && entry.path !== spared) rmSync(entry.path, { force: true });
  }
}

/** Starts the names of a file's entries. Any write changes it, since nobody can set the time of the last change. */
export function identityOf(fd: number): string {
  const { dev, ino, size, mtimeNs, ctimeNs } = fstatSync(fd, { bigint: true });
  return [dev, ino, size, mtimeNs, ctimeNs].map((part) => BigInt.asUintN(64, part)).join('-');
}

/** The path of a private unpacked copy of a compressed core, which is made if there is none. */
export function unpackedCopy(
  path: string,
  identity: string,
  compression: Compression,
  progress: ProgressListener,
  sizeInHeaders: SizeInHeaders,
): string {
  const copy = join(cacheFolder(), `${identity}.core`);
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
export function makeFolder(folder: string): void {
  if (!existsSync(dirname(folder))) makeFolder(dirname(folder));
  try {
    mkdirSync(folder, { mode: 0o700 });
  } catch (error) {
    if (!isSystemError(error) || error.code !== 'EEXIST') throw error;
  }
}

export function markUsed(entry: string): void {
  try {
    utimesSync(entry, new Date(), new Date());
  } catch (error) {
    // A cache that is read-only can still be read.
    if (!isSystemError(error)) throw error;
  }
}
