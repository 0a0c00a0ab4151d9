import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { histogram, openImage, retainedByClass, Task, verify, writeHprof } from '../../dist/index.js';
import { ask, cli, program, scratchFolder } from '../support/cli.ts';
import { overwrite } from '../support/damage.ts';
import { collectorCases, jdksOf, sample } from '../support/jdks.ts';
import { Jvm, withJvm } from '../support/jvm.ts';

const pause = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
const digestOf = (file) => createHash('sha1').update(readFileSync(file).subarray(31)).digest('hex');

/** The first thread reads slowly, and a helper ends as it is about to answer. */
const DYING_HELPER = `
const fs = require('node:fs');
const { isMainThread, MessagePort } = require('node:worker_threads');
const { readSync } = fs;
const { postMessage } = MessagePort.prototype;
if (isMainThread) fs.readSync = (...args) => {
  if (args[3] > 200000) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
  return readSync(...args);
};
else MessagePort.prototype.postMessage = function (message, ...rest) {
  return message?.result ? process.exit(1) : postMessage.call(this, message, ...rest);
};`;

/** Holds the first thread back until a helper has started, which in so small a heap it would otherwise leave no work. */
function opened(core, jobs) {
  const vm = openImage(core, { jobs, index: false });
  const { helpers } = vm.image.file;
  const task = new Task(() => jobs > 1 && pause(helpers.resultCount === 0 ? 400 : 2));
  return { vm, task, helpers };
}

function answers(core, jobs) {
  const { vm, task, helpers } = opened(core, jobs);
  const file = `${core}.hprof`;
  const named = ({ type, ...counts }) => ({ name: type.name, ...counts });
  const counts = histogram(vm, task);
  const { findings, checked, cards } = verify(vm, task);
  const found = {
    histogram: { ...counts, classes: counts.classes.map(named) },
    verify: [findings.listed, findings.notChecked, checked, cards?.counts, cards?.tracked],
    retained: retainedByClass(vm, task).map(named),
    hprof: [writeHprof(vm, { path: file, force: true }, task), digestOf(file)],
    problems: task.problems,
  };
  expect(helpers.resultCount > 0).toBe(jobs > 1);
  vm.close();
  return found;
}

test.each([
  ...sample(collectorCases(['G1', 'generational ZGC', 'Shenandoah'], jdksOf(21))),
  ...sample(collectorCases(['Parallel', 'CMS'], jdksOf(8))),
])('results and problems are the same for any number of threads: $title', ({ jdk, flags }) =>
  withJvm(jdk, [...flags, '-Xmx256m'], async (jvm) => {
    await jvm.run('populate', 'big 400000', 'ballast 5', 'gc', 'big 40000', 'dirty');
    const core = await jvm.core();
    const alone = answers(core, 1);
    expect(alone.problems).toEqual([]);
    expect(answers(core, 3)).toEqual(alone);

    const nodes = await ask('objects', core, '--class', 'java.lang.Long');
    expect(alone.histogram.classes.find(({ name }) => name === 'java.lang.Long').instances).toBe(nodes.rows.length);
    const [one, several] = [
      await ask('find', core, 'java.vm', '--jobs', 1),
      await ask('find', core, 'java.vm', '--jobs', 3),
    ];
    expect(several.rows).toEqual(one.rows);

    const stride = Math.floor(nodes.rows.length / 7);
    for (let index = stride; index < nodes.rows.length; index += stride)
      overwrite(core, Number(nodes.rows[index].address) + 8, Buffer.alloc(8, 0x5a));
    const damaged = answers(core, 1);
    expect(damaged.problems.map(({ kind }) => kind)).toContain('bad-header');
    expect(answers(core, 3)).toEqual(damaged);
  }),
);

describe.each(jdksOf(21))('on $name', (jdk) => {
  let jvm;
  let core;
  beforeAll(async () => {
    jvm = new Jvm(jdk, ['-XX:+UseSerialGC', '-Xmx256m']);
    core = await (await jvm.run('populate', 'big 1500000', 'gc')).core();
  });
  afterAll(() => jvm.dispose());

  test('a small heap gets no helper unless one is asked for', () => {
    const vm = openImage(core);
    const start = vi.spyOn(vm.image.file.helpers, 'start');
    histogram(vm, new Task());
    expect(start.mock.calls).toEqual([[0]]);
    vm.close();
  });

  test('the helpers end once the graph is read, and a later walk gets new ones', () => {
    const vm = openImage(core, { jobs: 2, index: false });
    const { helpers } = vm.image.file;
    const live = retainedByClass(vm, new Task()).find(({ type }) => type.name === 'Workload$Node');
    expect(helpers.pool.size).toBe(0);
    const before = helpers.resultCount;
    const { classes } = histogram(vm, new Task(() => pause(helpers.resultCount === before ? 400 : 2)));
    expect(classes.find(({ type }) => type === live.type).instances).toBe(live.instances);
    expect(helpers.resultCount).toBeGreaterThan(before);
    vm.close();
  });

  test('work that is cancelled can be asked for again', () => {
    const { vm, task } = opened(core, 2);
    const cancelling = new Task((_, done) => {
      if (done > 3) throw new Error('cancelled');
    });
    expect(() => histogram(vm, cancelling)).toThrow('cancelled');
    const alone = opened(core, 1);
    const counts = ({ classes }) => classes.map(({ type, bytes }) => [type.name, bytes]);
    expect(counts(histogram(vm, task))).toEqual(counts(histogram(alone.vm, alone.task)));
    for (const each of [vm, alone.vm]) each.close();
  });

  test('a helper that dies with a part in hand gives an error', () => {
    const preload = join(scratchFolder(), 'die.cjs');
    writeFileSync(preload, DYING_HELPER);
    const { status, stderr } = program(['histo', core, '--jobs', 2], {
      env: { ...process.env, NODE_OPTIONS: `--require ${preload}` },
      timeout: 60_000,
    });
    expect(stderr).toMatch(/a worker thread died.*--jobs 1/);
    expect(status).toBe(2);
  });

  test.each(['0', '1000', 'two'])('--jobs %s is refused', async (jobs) => {
    expect(await cli(['histo', core, '--jobs', jobs])).toMatchObject({ status: 2, err: expect.stringMatching(/jobs/) });
  });
});
