// Removes a half-written file even if this process is killed.

import type { Socket } from 'node:net';
import { isSingleExecutable } from './program-files.js';

/** The single executable cannot be given a script, so with this first argument it runs `removeWhenInputCloses`. */
export const AS_REMOVER = '--as-remover';

/** The second process's whole program. Its text is also given to `node -e`, so it uses nothing else of this file. */
export function removeWhenInputCloses(path: string): void {
  process.stdin.on('close', () => process.getBuiltinModule('node:fs').rmSync(path, { force: true })).resume();
}

/**
 * Deletes a temporary file if this process ends, even by SIGKILL, before the function that this gives is called.
 *
 * A second Node process waits on a pipe that only we hold open, and deletes the file when the pipe closes. It has its own
 * session, so Ctrl-C does not reach it. If it cannot start, a kill leaves the file behind.
 */
export function removeIfKilled(path: string): () => void {
  const words = isSingleExecutable() ? [AS_REMOVER] : ['-e', `(${removeWhenInputCloses})(process.argv[1])`, '--'];
  const child = process.getBuiltinModule('node:child_process').spawn(process.execPath, [...words, path], {
    detached: true,
    windowsHide: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    env: { ...process.env, NODE_OPTIONS: '', NODE_EXTRA_CA_CERTS: '' },
  });
  child.on('error', () => {});
  if (child.pid === undefined) return () => {};
  child.unref();
  (child.stdin as Socket).unref();
  child.stdin.on('error', () => {});
  return () => void child.kill('SIGKILL');
}
