// Finds the files that a core names, such as libjvm.so, on a machine where they may be somewhere else.

import { posix } from 'node:path';
import { isSystemError } from '../base/errors.js';
import type { FileSystem } from '../io/byte-source.js';

export interface FileLocations {
  /** A folder that stands for the root of the machine or container that the core came from. */
  readonly sysroot?: string;
  /** Where the JDK is now. */
  readonly javaHome?: string;
}

const MOST_LINKS = 40;
const MOST_JDK_DEPTH = 5;

export const withoutDeletedMark = (path: string): string => path.replace(/ \(deleted\)$/, '');

/** Resolves a path as if `root` were "/", so that neither ".." nor a symbolic link leads out of it. */
export function resolveInside(fs: FileSystem, root: string, path: string): string | undefined {
  const pending = path.split('/');
  let resolved = '/';
  let links = 0;
  for (let part = pending.shift(); part !== undefined; part = pending.shift()) {
    const next = posix.join(resolved, part);
    const target = next === '/' ? undefined : linkTarget(fs, posix.join(root, next));
    if (target === undefined) resolved = next;
    else if (++links > MOST_LINKS) return undefined;
    else {
      if (target.startsWith('/')) resolved = '/';
      pending.unshift(...target.split('/'));
    }
  }
  return posix.join(root, resolved);
}

function linkTarget(fs: FileSystem, path: string): string | undefined {
  try {
    return fs.readlinkSync(path);
  } catch (error) {
    if (isSystemError(error)) return undefined;
    throw error;
  }
}

/** Where a file named in a core may be now, best guess first. */
export function candidatePaths(fs: FileSystem, named: string, { sysroot, javaHome }: FileLocations): string[] {
  const path = posix.resolve('/', withoutDeletedMark(named));
  const parts = path.split('/');
  const inJavaHome =
    javaHome === undefined
      ? []
      : Array.from({ length: MOST_JDK_DEPTH }, (_, i) => posix.join(javaHome, ...parts.slice(i - MOST_JDK_DEPTH)));
  const atOldPath = sysroot === undefined ? path : resolveInside(fs, sysroot, path);
  return [...new Set([...inJavaHome, ...(atOldPath === undefined ? [] : [atOldPath])])];
}

/** Where `debuginfod-find` and gdb leave a file that they have fetched. */
export function inDebuginfodCache(id: string, kind: 'debuginfo' | 'executable'): string[] {
  const { DEBUGINFOD_CACHE_PATH, XDG_CACHE_HOME, HOME } = process.env;
  const caches = [
    DEBUGINFOD_CACHE_PATH,
    XDG_CACHE_HOME && `${XDG_CACHE_HOME}/debuginfod_client`,
    HOME && `${HOME}/.cache/debuginfod_client`,
    HOME && `${HOME}/.debuginfod_client_cache`,
  ];
  return caches.flatMap((cache) => (cache ? posix.join(cache, id, kind) : []));
}
