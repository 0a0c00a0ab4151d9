import { spawnSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { run } from '../../src/cli/run.ts';
import { PROGRAM, ROOT } from './jdks.ts';

export { PROGRAM };

const pairIn = (folder) => ({
  before: join(ROOT, folder, 'before.core.gz'),
  after: join(ROOT, folder, 'after.core.gz'),
});
export const DEMO = pairIn('images');
/** Never replaced, so tests can rely on its every figure. */
export const VERSION_1 = pairIn('images/version-1');
/** Of test/cases/RegisterRing.java, without the registers of its running thread. */
export const VERSION_2 = join(ROOT, 'images/version-2/running.core.gz');
export const scratchFolder = () => mkdtempSync(join(tmpdir(), 'scratch-'));

/** A snapshot of a process would spend a second on measuring its threads, which only a test that asks for it needs. */
const withoutSampling = ([name, target, ...rest]) =>
  name === 'snapshot' && /^\d+$/.test(target) && rest.length > 0 ? [name, target, '--sample', 0, ...rest] : undefined;

/** Runs a command line in this process. */
export async function cli(words, input = '') {
  let [out, err] = ['', ''];
  const status = await run((withoutSampling(words) ?? words).map(String), {
    colour: false,
    isInteractive: false,
    progress() {},
    write: async (text) => {
      out += text;
    },
    warn: (message) => {
      err += `${message}\n`;
    },
    readInput: async () => input,
  });
  return { status, out, err };
}

/** The JSON answer, whatever the exit status. */
export async function json(...words) {
  const { status, out, err } = await cli([...words, '--json']);
  return { status, err, ...(out && JSON.parse(out)) };
}

/** The JSON answer, which must be whole. */
export async function ask(...words) {
  const answer = await json(...words);
  expect(answer.err).toBe('');
  expect(answer, JSON.stringify(answer.rows?.slice(0, 3))).toMatchObject({
    status: 0,
    schema: 1,
    complete: true,
    problems: [],
  });
  return answer;
}

/** Runs the built program. */
export function program(words, options = {}) {
  return spawnSync(process.execPath, [PROGRAM, ...words.map(String)], {
    encoding: 'utf8',
    maxBuffer: 1 << 28,
    ...options,
  });
}

export const rowsBy = (rows, key) => Object.fromEntries(rows.map((row) => [row[key], row]));
export const workloadStatics = async (core) => rowsBy((await ask('statics', core, 'Workload')).rows, 'field');
export const hex = (value) => `0x${value.toString(16)}`;
