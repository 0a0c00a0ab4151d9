// Temporary files that have no name, so that no crash can leave them behind.

import { accessSync, constants, openSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { attemptCall } from '../base/errors.js';

export const OWNER_ONLY = 0o600;

export const isWritable = (folder: string): boolean =>
  attemptCall(() => accessSync(folder, constants.W_OK) ?? true) ?? false;

export function openScratch(folder: string): number {
  const path = join(folder, `.coldspot.${crypto.randomUUID()}.tmp`);
  const fd = openSync(path, 'wx+', OWNER_ONLY);
  unlinkSync(path);
  return fd;
}

/** A path by which an open file can be opened again, even if it has no name. */
export const pathOfDescriptor = (fd: number): string => `/proc/self/fd/${fd}`;
