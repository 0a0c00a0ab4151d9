// Loads a native addon that is inside the single executable. The dynamic loader takes only files, so it must be written to one.

import { readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { attemptCall, badInput } from '../base/errors.js';
import { programFile } from './program-files.js';
import { openScratch, pathOfDescriptor } from './scratch.js';

/** A line of /proc/self/mounts. A file system on the network is left alone, since it could hang. */
const LOCAL_MOUNT = /^\S+ (\S+) (?:tmpfs|devtmpfs|ext4|xfs|btrfs|zfs|overlay) (rw\S*)/gm;

/** A container with a read-only root often has /tmp mounted noexec too, so any other mount that would do is tried next. */
function foldersForCode(): string[] {
  const mounts = [...readFileSync('/proc/self/mounts', 'utf8').matchAll(LOCAL_MOUNT)];
  return [tmpdir(), '.', ...mounts.flatMap(([, folder, options]) => (options.includes('noexec') ? [] : folder))];
}

function exportsOf(path: string): unknown {
  const addon = { exports: {} };
  process.dlopen(addon, path);
  return addon.exports;
}

export function loadEmbeddedAddon(name: string): unknown {
  const { getEnvironmentData, setEnvironmentData } = process.getBuiltinModule('node:worker_threads');
  // A thread uses the copy that its parent has loaded.
  const loaded = getEnvironmentData(name);
  if (loaded) return exportsOf(`${loaded}`);
  let cause = 'none can be written';
  for (const folder of foldersForCode()) {
    // It is never closed, since the loader knows a library by its path.
    const fd = attemptCall(() => openScratch(folder));
    if (fd === undefined) continue;
    try {
      writeFileSync(fd, programFile(name));
      const addon = exportsOf(pathOfDescriptor(fd));
      setEnvironmentData(name, pathOfDescriptor(fd));
      return addon;
    } catch (error) {
      cause = `in ${folder}: ${(error as Error).message}`;
    }
  }
  throw badInput(
    `copying a running JVM needs a folder for 2 MB of native code (${cause}); set TMPDIR to one that is neither read-only nor mounted noexec`,
  );
}
