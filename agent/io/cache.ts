import { existsSync, fstatSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import envPaths from 'env-paths';
import { ImageError, isSystemError } from '../base/errors.js';

const DEFAULT_GIB = 32;
/** Every file that coldspot has written here starts with the identity of an image. One that is being written is hidden. */
const OWN_NAME = /^\.?\d+-\d+-/;
const UNFINISHED_NAME = /\.tmp$/;
const SEALED_NAME = /\.sealed\.(core|index)$/;
/** Nothing that is still being written stays unchanged for this long. */
const ABANDONED_AFTER_MS = 3_600_000;

export const cacheFolder = (): string => envPaths('coldspot', { suffix: '' }).cache;

/** The most disk space that unpacked copies and indexes may take, in bytes. */
export function cacheLimit(): number {
  const setting = process.env.COLDSPOT_CACHE_GIB || `${DEFAULT_GIB}`;
  if (Number(setting) > 0) return Math.round(Number(setting) * 2 ** 30);
  throw new ImageError('bad-input', `COLDSPOT_CACHE_GIB is "${setting}"; set it to a number of GiB, such as 64`);
}

export const entryPath = (identity: string, kind: 'core' | 'index', name?: string): string =>
  join(cacheFolder(), [identity, name, 'sealed', kind].filter(Boolean).join('.'));

export interface CacheEntry {
  readonly path: string;
  readonly bytes: number;
  readonly used: Date;
}

/** Most recently used first. What an interrupted run has left is among them. */
export function cacheEntries(): CacheEntry[] {
  const folder = cacheFolder();
  return (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => OWN_NAME.test(name))
    .flatMap((name) => {
      const status = statSync(join(folder, name), { throwIfNoEntry: false });
      return status ? [{ path: join(folder, name), bytes: 512 * status.blocks, used: status.mtime }] : [];
    })
    .sort((a, b) => b.used.getTime() - a.used.getTime());
}

export function clearCache(): void {
  for (const { path } of cacheEntries()) rmSync(path, { force: true });
}

/** Deletes the least recently used entries until the rest fit, and any that is abandoned or is not encrypted. */
export function trimCache(spared?: string): void {
  let kept = 0;
  for (const { path, bytes, used } of cacheEntries()) {
    const isBeingWritten = UNFINISHED_NAME.test(path) && Date.now() - used.getTime() < ABANDONED_AFTER_MS;
    if (SEALED_NAME.test(path)) kept += bytes;
    const stays = isBeingWritten || path === spared || (SEALED_NAME.test(path) && kept <= cacheLimit());
    if (!stays) rmSync(path, { force: true });
  }
}

/** Starts the names of a file's entries. Any write changes it, since nobody can set the time of the last change. */
export function identityOf(fd: number): string {
  const { dev, ino, size, mtimeNs, ctimeNs } = fstatSync(fd, { bigint: true });
  return [dev, ino, size, mtimeNs, ctimeNs].map((part) => BigInt.asUintN(64, part)).join('-');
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
