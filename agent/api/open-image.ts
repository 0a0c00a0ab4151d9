// Opens an image file as a Vm.

import * as nodeFs from 'node:fs';
import { badInput, ImageError, isSystemError } from '../base/errors.js';
import type { ProgressListener } from '../base/task.js';
import { attach } from '../hotspot/runtime/attach.js';
import { type ByteSource, type FileSystem, openFile } from '../io/byte-source.js';
import { identityOf } from '../io/cache.js';
import { readCore } from '../process/core-file.js';
import type { FileLocations } from '../process/file-search.js';
import { Image } from '../process/image.js';
import { coreBytesOf, ImageFile, type WorkOptions } from '../process/image-file.js';
import type { Vm } from '../typedb/vm.js';

export interface OpenOptions extends FileLocations, WorkOptions {
  /** In place of node:fs. A compressed image can be opened only without it. */
  readonly fs?: FileSystem;
  /** Told how unpacking goes and, with `open`, any other long work. It may throw to cancel. */
  readonly progress?: ProgressListener;
}

const MOST_JOBS = 256;

const SYSTEM_ERRORS: Record<string, string> = {
  ENOENT: 'no such file; check the path',
  ENOTDIR: 'no such file; check the path',
  EACCES: 'permission denied; a core is usually readable only by its owner, so run as that user or copy it',
};

/**
 * Opens an ELF core or a snapshot, read-only. Throws an ImageError if it is not that of a HotSpot JVM. A truncated core
 * opens even when the VM's own data is lost, and fails where that is needed.
 */
export function openImage(path: string, options: OpenOptions = {}): Vm {
  const fs = options.fs ?? nodeFs;
  const { jobs, index, sysroot, javaHome } = options;
  if (jobs !== undefined && !(Number.isInteger(jobs) && jobs >= 1 && jobs <= MOST_JOBS))
    throw badInput(`the number of jobs must be from 1 to ${MOST_JOBS}, and ${jobs} is not`);
  let source: ByteSource | undefined;
  try {
    source = openFile(fs, path);
    const locations = { sysroot, javaHome };
    let file: ImageFile | undefined;
    if (!options.fs) {
      const fd = source.fd as number;
      const open = { fd, size: source.size, name: path, identity: identityOf(fd), locations };
      source = coreBytesOf(open, options.progress);
      file = new ImageFile(open, { jobs, index });
    }
    return attach(new Image(readCore(source), fs, locations, file));
  } catch (error) {
    source?.close();
    if (error instanceof ImageError) {
      throw error.message.startsWith(path)
        ? error
        : new ImageError(error.kind, `${path}: ${error.message}`, error.address);
    }
    if (isSystemError(error))
      throw new ImageError('bad-input', `${path}: ${SYSTEM_ERRORS[error.code ?? ''] ?? error.message}`);
    throw error;
  }
}
