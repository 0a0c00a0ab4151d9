// The cache folder, which holds unpacked copies of compressed images and the indexes of object graphs.

import { existsSync, fstatSync, lstatSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import envPaths from 'env-paths';
import { attemptCall, ImageError, isSystemError } from '../base/errors.js';
import { isWritable } from './scratch.js';

const DEFAULT_GIB = 32;
/**
 * The name of every file that coldspot writes here starts with the identity of an image. A file that is still being written
 * has a dot before that.
 */
const OWN_NAME = /^\.?\d+-\d+-/;
const UNFINISHED_NAME = /\.tmp$/;
const SEALED_NAME = /\.sealed\.(core|index)$/;
/** An unfinished file that has not changed for this long was left behind by a run that was killed. */
const ABANDONED_AFTER_MS = 3_600_000;

/** With no home folder to write in, as in many containers, the cache is among the temporary files. */
export function cacheFolder(): string {
  const usual = envPaths('coldspot', { suffix: '' }).cache;
  const parent = dirname(usual);
  if (process.env.XDG_CACHE_HOME || existsSync(usual) || [parent, dirname(parent)].some(isWritable)) return usual;
  const user = process.getuid?.();
  const temporary = join(tmpdir(), `coldspot-${user}`);
  // Another user could have put a link or a folder there.
  const existing = attemptCall(() => lstatSync(temporary));
  return !existing || (existing.isDirectory() && existing.uid === user) ? temporary : usual;
}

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

/**
 * Identifies a file and its contents, for the names of its entries in the cache. It includes the file's ctime, which every
 * write changes and no program can set.
 */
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
