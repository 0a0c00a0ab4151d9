// Runs a program beside the test, for commands that wait.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { PROGRAM } from './jdks.ts';

/** `ended` gives its status and output, with the fields of its answer if that is JSON. */
export function started(words, { launcher = [process.execPath, PROGRAM], ...options } = {}) {
  const [command, ...rest] = [...launcher, ...words].map(String);
  const child = spawn(command, rest, {
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: 90_000,
    killSignal: 'SIGKILL',
    ...options,
  });
  const textOf = async (stream) => (stream ? Buffer.concat(await stream.toArray()).toString() : '');
  const ended = Promise.all([once(child, 'exit'), textOf(child.stdout), textOf(child.stderr)]).then(
    ([[status], out, err]) => ({
      status,
      out,
      err,
      ...(out.startsWith('{') && JSON.parse(out)),
    }),
  );
  return { child, ended };
}

export const finished = (words, options) => started(words, options).ended;

/** Waits until `snapshot --when` has looked at the JVM this many more times. It sleeps after each look. */
export async function untilLooked({ child }, times) {
  const sleeps = () =>
    Number(/^voluntary_ctxt_switches:\s*(\d+)/m.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]);
  // While it starts, it sleeps for other reasons, and several times between two of our readings.
  for (let [looks, last] = [0, 0]; looks < times && child.exitCode === null && !child.killed; await sleep(50)) {
    const now = sleeps();
    if (now > last && now - last <= 2) looks++;
    last = now;
  }
}

/** Gives test/cases/Rising.java some steps. */
export async function rise(jvm, ...steps) {
  for (const step of steps) {
    jvm.child.stdin.write(`${step}\n`);
    await jvm.until(/^done/);
  }
}
