// Checks of what a pause sees, and of what it leaves behind. The tests make a few rounds of each, and a sweep many.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { withCase } from './cases.ts';
import { json, PROGRAM, scratchFolder } from './cli.ts';
import { stateOf } from './jvm.ts';
import { histogramOf } from './oracles.ts';

/** Starts the built program beside the test. A launcher goes before it. */
export function startSnapshot(pid, words, { launcher = [], ...options } = {}) {
  const [program, ...rest] = [...launcher, process.execPath, PROGRAM, 'snapshot', pid, '--sample', 0, ...words].map(
    String,
  );
  return spawn(program, rest, options);
}

/** Runs the built program beside the test, and gives its JSON answer. */
export async function snapshotBeside(pid, words, options) {
  const child = startSnapshot(pid, ['--json', ...words], options);
  const [out, err, [status]] = await Promise.all([child.stdout.toArray(), child.stderr.toArray(), once(child, 'exit')]);
  return { status, err: err.join(''), ...JSON.parse(out.join('') || '{}') };
}

/** Looks without yielding, since a pause is short. */
export function blockUntilPaused(pid, capture) {
  while (stateOf(pid) !== 't') if (stateOf(capture.pid) === 'Z') return false;
  return true;
}

export const tracerOf = (path) => Number(/^TracerPid:\s*(\d+)/m.exec(readFileSync(`/proc/${path}/status`, 'utf8'))[1]);

/** What was wrong with each of some snapshots of InRegister, by the JVM's own histogram. */
export function registerFaults({ jdk, flags }, count) {
  const isEpsilon = flags.includes('-XX:+UseEpsilonGC');
  return withCase(jdk, [...flags, ...(isEpsilon ? ['-Dgarbage=0'] : [])], 'InRegister', async (jvm) => {
    // Epsilon's histogram counts garbage too.
    const [expected] = isEpsilon ? [100_000] : histogramOf(jvm.jcmd('GC.class_histogram')).InRegister$Node;
    const image = jvm.path('image');
    const faults = [];
    for (let round = 0; round < count; round++) {
      const taken = await json('snapshot', jvm.pid, '-o', image, '--force');
      const live = await json('histo', image, '--live', '--no-index');
      const nodes = live.rows?.find((row) => row.class === 'InRegister$Node')?.instances;
      if (taken.status !== 0 || live.status !== 0 || nodes !== expected)
        faults.push(`${nodes} of ${expected} nodes. ${taken.err}${live.err}`);
    }
    return faults;
  });
}

/** Runs some pauses on a JVM that lives on signals, and says whether all its threads then go on, and how often they erred. */
export function afterPausesOfSignals({ jdk, flags }, pause) {
  return withCase(jdk, [...flags, '-XX:TieredStopAtLevel=1'], 'Signals', async (jvm) => {
    const report = async () => {
      jvm.child.stdin.write('\n');
      return JSON.parse((await jvm.until(/^done/)).log.at(-1));
    };
    const result = await pause(jvm);
    const before = await report();
    const hasGoneOn = ({ rounds }) => rounds.every((count, kind) => count > before.rounds[kind]);
    let after = before;
    for (const end = Date.now() + 30_000; !hasGoneOn(after) && Date.now() < end; await setTimeout(50))
      after = await report();
    return { ...result, goesOn: hasGoneOn(after), wrong: after.wrong };
  });
}

export const snapshotting = (count) => async (jvm) => {
  const failures = [];
  for (let round = 0; round < count; round++) {
    const { status, err } = await json('snapshot', jvm.pid, '-o', jvm.path('image'), '--force');
    // Eight collections in a row are bad luck, and the answer says so.
    if (status !== 0 && !err.includes('(in-collection)')) failures.push(err);
  }
  return { failures };
};

/** Kills coldspot at a random moment after it has stopped the first thread. */
export const killing = (count) => async (jvm) => {
  const folder = scratchFolder();
  let killedInPause = 0;
  for (let round = 0; round < count; round++) {
    const capture = startSnapshot(jvm.pid, ['-o', `${folder}/out`, '--force'], { stdio: 'ignore' });
    const ended = once(capture, 'exit');
    blockUntilPaused(jvm.pid, capture);
    for (const end = performance.now() + 100 * Math.random() ** 4; performance.now() < end; );
    if (tracerOf(jvm.pid) !== 0) killedInPause++;
    capture.kill('SIGKILL');
    await ended;
  }
  return { killedInPause, failures: readdirSync(folder).filter((name) => name !== 'out') };
};
