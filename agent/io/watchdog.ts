import type { Socket } from 'node:net';
import { ImageError } from '../base/errors.js';

/**
 * Starts a shell that runs `command` if this process ends, however it ends, and gives the function that dismisses it.
 * The shell waits on a pipe that only we hold open. It has its own session, out of reach of Ctrl-C. The operand
 * reaches the command as $1, and is never parsed.
 */
export function watchdog(command: string, operand: string): () => void {
  const { spawn } = process.getBuiltinModule('node:child_process');
  const child = spawn('/bin/sh', ['-c', `trap '' HUP INT TERM; read -r _; ${command}`, 'coldspot-watchdog', operand], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  child.on('error', () => {});
  if (child.pid === undefined)
    throw new ImageError(
      'unsupported',
      'cannot start /bin/sh, which cleans up if coldspot is killed; nothing was done',
    );
  child.unref();
  (child.stdin as Socket).unref();
  return () => void child.kill('SIGKILL');
}
