import { existsSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import envPaths from 'env-paths';
import { type Compression, unpack } from './compressed.js';
import { ImageError } from './errors.js';
import { createAtomically, writeFailure } from './output-file.js';
import type { ProgressListener } from './task.js';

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
export function unpackedCopy(path: string, compression: Compression, progress: ProgressListener): string {
  const { dev, ino, size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
  const name = [dev, ino, size, mtimeNs, ctimeNs].map((part) => BigInt.asUintN(64, part)).join('-');
  const copy = join(cacheFolder(), `${name}.core`);
  if (existsSync(copy)) {
    utimesSync(copy, new Date(), new Date());
    return copy;
  }
  try {
    mkdirSync(cacheFolder(), { recursive: true, mode: 0o700 });
  } catch (error) {
    throw writeFailure(`${cacheFolder()} (XDG_CACHE_HOME moves it)`, error);
  }
  createAtomically({ path: copy, force: true }, (fd) => unpack(path, compression, fd, cacheLimit(), progress));
  trimCache(cacheLimit(), copy);
  return copy;
}
