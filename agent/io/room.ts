// Whether files will fit where they are to be written.

import { statfsSync } from 'node:fs';
import { dirname } from 'node:path';
import { badInput } from '../base/errors.js';
import { availableMemory } from './resources.js';

/** The f_type of tmpfs and ramfs, whose files take memory and count against a container's limit. */
const IN_MEMORY: readonly number[] = [0x01021994, 0x858458f6];

const megabytes = (count: number): string => `${Math.ceil(count / 1e6)} MB`;

export function freeBytesBeside(path: string): number {
  const { bavail, bsize, blocks } = statfsSync(dirname(path));
  // Some file systems state no size at all.
  return blocks === 0 ? Number.POSITIVE_INFINITY : bavail * bsize;
}

/** `place` is a folder, or an open file under /proc. */
export const isInMemory = (place: string): boolean => IN_MEMORY.includes(statfsSync(place).type);

/** Fails unless the file system of this path has this much free. */
export function checkDisk(path: string, bytes: number, remedy: string): void {
  const free = freeBytesBeside(path);
  if (free >= bytes) return;
  const need = `about ${megabytes(bytes)} are needed, and ${megabytes(free)} are free`;
  throw badInput(
    `cannot write in ${dirname(path)}: the disk is full, or will be: ${need}; free some space, or ${remedy}`,
  );
}

/** Fails unless this much more memory can be taken. */
export function checkFreeMemory(what: string, bytes: number, remedy: string): void {
  const free = availableMemory();
  if (free >= bytes) return;
  throw badInput(
    `${what} needs about ${megabytes(bytes)} of memory, and ${megabytes(free)} can be spared here; ${remedy}`,
  );
}
