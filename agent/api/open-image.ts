// Opens an image file, as a Vm or as a heap dump, by what it holds.

import * as nodeFs from 'node:fs';
import { type JavaImage, vmOf } from '../analysis/image.js';
import { attemptCall, badInput, ImageError, isSystemError } from '../base/errors.js';
import { NO_PROGRESS, type ProgressListener } from '../base/task.js';
import { isHprof } from '../formats/hprof/header.js';
import { attach } from '../hotspot/runtime/attach.js';
import { MOST_FILES, NeedsVm, sizeInRecords } from '../hprof/dump-files.js';
import { type DumpInput, openDump } from '../hprof/open-dump.js';
import { type ByteSource, type FileSystem, openFile } from '../io/byte-source.js';
import { identityOf } from '../io/cache.js';
import { promisedMemberSize } from '../io/gzip-members.js';
import { HEAP_HELPER, ImageFile, type OpenedFile, unpackedBytes, type WorkOptions } from '../io/image-file.js';
import { SharedWork } from '../io/shared-work.js';
import { readCore } from '../process/core-file.js';
import type { FileLocations } from '../process/file-search.js';
import { Image } from '../process/image.js';
import type { Vm } from '../typedb/vm.js';

export interface OpenOptions extends FileLocations, WorkOptions {
  /** In place of node:fs. A compressed image can be opened only without it. */
  readonly fs?: FileSystem;
  /** Told how unpacking goes and, with `open`, any other long work. It may throw to cancel. */
  readonly progress?: ProgressListener;
}

/** What a helper thread needs to read the same core. */
export interface OpenedCore extends OpenedFile {
  readonly locations: FileLocations;
}

const MOST_JOBS = 256;
/** A JVM deletes each part once it has appended it, and one of its threads may have made none. So many may be missing in a row. */
const MOST_MISSING_PARTS = 256;

const SYSTEM_ERRORS: Record<string, string> = {
  ENOENT: 'no such file; check the path',
  ENOTDIR: 'no such file; check the path',
  EACCES:
    'permission denied; a core or a heap dump is usually readable only by its owner, so run as that user or copy it',
};

export const sizeInHeaders = (start: ByteSource): number =>
  isHprof(start) ? sizeInRecords(start) : readCore(start).expectedSize;

const exists = (fs: FileSystem, path: string): boolean => attemptCall(() => fs.statSync(path)) !== undefined;

/** The file that a path stands for. `FILE#2` is the second dump in FILE, and `FILE.p0` is a part of the dump FILE. */
function meantBy(fs: FileSystem, path: string): { name: string; number?: number } {
  const [, name, number] = /^(.+)#(\d+)$/s.exec(path) ?? [];
  if (name && !exists(fs, path)) return { name, number: Number(number) };
  const main = /^(.+)\.p\d+$/s.exec(path)?.[1];
  if (!main || !exists(fs, main) || !exists(fs, path)) return { name: path };
  const source = openFile(fs, main);
  try {
    return { name: isHprof(source) || promisedMemberSize(source) ? main : path };
  } finally {
    source.close();
  }
}

function openInput(path: string, { fs }: OpenOptions): DumpInput {
  const source = openFile(fs ?? nodeFs, path);
  const fd = source.fd as number;
  return { source, opened: fs ? undefined : { fd, size: source.size, name: path, identity: identityOf(fd) } };
}

/** From JDK 22 each of the JVM's threads writes FILE.p0, FILE.p1 and so on, which are appended to FILE at the end. */
function openParts(path: string, options: OpenOptions): DumpInput[] {
  const parts: DumpInput[] = [];
  for (let index = 0, last = 0; index - last < MOST_MISSING_PARTS && parts.length + 1 < MOST_FILES; index++) {
    if (!exists(options.fs ?? nodeFs, `${path}.p${index}`)) continue;
    parts.push(openInput(`${path}.p${index}`, options));
    last = index;
  }
  return parts;
}

function openAs(path: string, options: OpenOptions, allowsDump: boolean): JavaImage {
  const { fs = nodeFs, jobs, index, sysroot, javaHome, progress = NO_PROGRESS } = options;
  const { name, number } = meantBy(fs, path);
  let { source, opened } = openInput(name, options);
  try {
    const memberSize = promisedMemberSize(source);
    if (opened && !memberSize) source = unpackedBytes(opened, sizeInHeaders, progress);
    if (memberSize || isHprof(source)) {
      if (!allowsDump) throw new NeedsVm();
      const parts = (): DumpInput[] => openParts(name, options);
      return openDump({
        path,
        main: { source, opened },
        openParts: parts,
        memberSize,
        number,
        options: { jobs, index },
        progress,
      });
    }
    if (number !== undefined)
      throw badInput(`#${number} chooses among the heap dumps in a file, and this is none; leave it out`);
    const locations = { sysroot, javaHome };
    const helpers = new SharedWork(HEAP_HELPER, opened && ({ ...opened, locations } satisfies OpenedCore));
    return attach(
      new Image(readCore(source), fs, locations, opened && new ImageFile(opened, { jobs, index }, helpers)),
    );
  } catch (error) {
    source.close();
    throw error;
  }
}

function openNamingPath(path: string, options: OpenOptions, allowsDump: boolean): JavaImage {
  const { jobs } = options;
  if (jobs !== undefined && !(Number.isInteger(jobs) && jobs >= 1 && jobs <= MOST_JOBS))
    throw badInput(`the number of jobs must be from 1 to ${MOST_JOBS}, and ${jobs} is not`);
  try {
    return openAs(path, options, allowsDump);
  } catch (error) {
    if (error instanceof NeedsVm) throw error;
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

/**
 * Opens an ELF core, a snapshot or a heap dump, read-only. Throws an ImageError if it is not that of a HotSpot JVM. A truncated
 * core opens even when the VM's own data is lost, and fails where that is needed.
 */
export const openJavaImage = (path: string, options: OpenOptions = {}): JavaImage =>
  openNamingPath(path, options, true);

/** The same for work that needs the VM. It refuses a heap dump before reading that. */
export const openImage = (path: string, options: OpenOptions = {}): Vm => vmOf(openNamingPath(path, options, false));
