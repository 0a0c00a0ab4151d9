import type { Socket } from 'node:net';
import { ImageError } from '../base/errors.js';

export interface Watchdog {
  tell(line: string): void;
  dismiss(): void;
}

/**
 * Starts a program that waits on a pipe that only we hold open, and so acts when this process ends, however it ends. It has
 * its own session, out of reach of Ctrl-C. Undefined if it cannot start.
 */
function watchdog(program: string, words: readonly string[]): Watchdog | undefined {
  const child = process.getBuiltinModule('node:child_process').spawn(program, words, {
    detached: true,
    windowsHide: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    env: { ...process.env, NODE_OPTIONS: '', NODE_EXTRA_CA_CERTS: '' },
  });
  child.on('error', () => {});
  if (child.pid === undefined) return undefined;
  child.unref();
  (child.stdin as Socket).unref();
  child.stdin.on('error', () => {});
  return { tell: (line) => void child.stdin.write(`${line}\n`), dismiss: () => void child.kill('SIGKILL') };
}

const REMOVE = "process.stdin.on('close', () => require('fs').rmSync(process.argv[1], { force: true })).resume()";

/** It is another Node, since reading an image must need no shell. Without it, a kill only leaves the file behind. */
export const removeIfKilled = (path: string): (() => void) =>
  watchdog(process.execPath, ['-e', REMOVE, '--', path])?.dismiss ?? (() => {});

/**
 * It acts if the last thing that it was told is "stopped". It is a shell, which is ready at once and takes no memory from the
 * container. The id reaches it as $1.
 */
export function resumeIfKilled(pid: number): Watchdog {
  const script = `trap '' HUP INT TERM; while read -r line; do last=$line; done; [ "$last" = stopped ] && kill -s CONT "$1"`;
  const started = watchdog('/bin/sh', ['-c', script, 'coldspot-watchdog', `${pid}`]);
  if (started) return started;
  throw new ImageError(
    'unsupported',
    'cannot start /bin/sh, which resumes the JVM if coldspot is killed; nothing was done. --no-stop needs no shell',
  );
}
