import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { PROGRAM } from '../support/cli.ts';

export const coldspot = (...words) => [process.execPath, PROGRAM, ...words.map(String)];
export const BARE_NODE = [process.execPath, '-e', '0'];
export const forgetIndexes = () =>
  rmSync(join(process.env.XDG_CACHE_HOME, 'coldspot'), { recursive: true, force: true });
export const summaryOf = ({ output }) => JSON.parse(output).summary;
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

function runOnce(command, input) {
  const began = performance.now();
  const { status, stdout, stderr, error } = spawnSync('/usr/bin/time', ['-f', '%M', ...command], {
    input,
    maxBuffer: 1 << 28,
  });
  const ms = performance.now() - began;
  if (status !== 0) throw new Error(`${command.join(' ')} failed: ${error ?? stderr}`);
  return { ms, mb: (1024 * Number(`${stderr}`.trim().split('\n').at(-1))) / 1e6, output: stdout };
}

/** Whole processes, run in turn so that they share the machine's moods: median time, and the highest peak of memory. */
export function compare(commands, runs, { input, before = () => {} } = {}) {
  const prepared = (command, index) => {
    before(index);
    return runOnce(command, input);
  };
  const samples = Array.from({ length: runs }, () => commands.map(prepared));
  return commands.map((_, index) => ({
    ms: median(samples.map((round) => round[index].ms)),
    mb: Math.max(...samples.map((round) => round[index].mb)),
    output: `${samples[0][index].output}`,
  }));
}

export const measure = (command, runs = 1, input = undefined) => compare([command], runs, { input })[0];

/** A peer that fails can still exit with 0, and would then look fast. */
export function expectOutput(result, pattern) {
  if (!pattern.test(result.output)) throw new Error(`Expected ${pattern} in:\n${result.output.slice(0, 2000)}`);
  return result;
}

export const duration = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`);
export const report = (label, text) => console.log(`  ${label.padEnd(58)}${text}`);
export const reportRun = (label, { ms, mb }) => report(label, `${duration(ms)}, ${Math.round(mb)} MB`);

export function reportTarget(label, value, { atLeast = 0, atMost = Number.POSITIVE_INFINITY }) {
  const target = atLeast ? `at least ${atLeast}` : `at most ${atMost}`;
  const verdict = value >= atLeast && value <= atMost ? 'met' : 'MISSED';
  report(label, `${value.toFixed(value < 100 ? 2 : 0)} (${target}: ${verdict})`);
}
