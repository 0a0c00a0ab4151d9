// The index of the object graph in the cache.

import { createHash } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { objectGraph, openImage, retainedByClass, Task } from '../../dist/index.js';
import { ask, json, program, scratchFolder } from '../support/cli.ts';
import { overwrite } from '../support/damage.ts';
import { jdksOf } from '../support/jdks.ts';
import { Jvm } from '../support/jvm.ts';

describe.each(jdksOf(21))('on $name', (jdk) => {
  let jvm;
  let core;
  let folder;
  let questions;
  let expected;
  const indexes = () => (existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : []);
  const graphFile = () => indexes().find((name) => name.endsWith('.graph.sealed.index'));
  const answers = async (...options) => {
    const all = [];
    for (const [name, ...rest] of questions) all.push(await json(name, core, ...rest, '--limit', 200, ...options));
    return all;
  };
  /** What the library does to answer. */
  const work = (options) => {
    const labels = new Set();
    const vm = openImage(core, options);
    retainedByClass(vm, new Task((label) => labels.add(label)));
    vm.close();
    return [...labels];
  };

  beforeAll(async () => {
    jvm = new Jvm(jdk, ['-XX:+UseG1GC', '-Xmx256m']);
    core = await (await jvm.run('populate', 'big 1200000', 'gc', 'dirty')).core();
    const [{ address }] = (await ask('objects', core, '--class', 'Workload$Node', '--limit', 1)).rows;
    const [top] = (await ask('retained', core, '--limit', 1, '--no-index')).rows;
    const garbage = (await ask('objects', core, '--class', 'java.lang.String')).rows.at(-1);
    questions = [
      ['retained'],
      ['retained', top.address],
      ['retained', '--by-class'],
      ['why', address],
      ['why', garbage.address],
      ['histo', '--live'],
      ['loaders'],
    ];
    expected = await answers('--no-index');
  });
  beforeEach(() => {
    vi.stubEnv('XDG_CACHE_HOME', scratchFolder());
    folder = join(process.env.XDG_CACHE_HOME, 'coldspot');
  });
  afterEach(() => vi.unstubAllEnvs());
  afterAll(() => jvm.dispose());

  test('the second time gives the same without a walk, from files that only their owner can read', async () => {
    expect(await answers()).toEqual(expected);
    expect(await answers()).toEqual(expected);
    expect([folder, ...indexes()].map((path) => statSync(path).mode & 0o077)).toEqual(
      Array(indexes().length + 1).fill(0),
    );
    expect((await ask('cache')).rows.map(({ file }) => file).sort()).toEqual(indexes().sort());
    await ask('cache', '--clear');
    expect(indexes()).toEqual([]);
    expect(work()).toContain('Reading references');
    expect(work()).toEqual([]);
  });

  test('--no-index neither writes one nor reads one', () => {
    work({ index: false });
    expect(indexes()).toEqual([]);
    work();
    expect(work({ index: false })).toContain('Reading references');
  });

  test('a path is read from a small part of it', async () => {
    await json(questions[3][0], core, questions[3][1]);
    const bytesRead = () => Number(/rchar: (\d+)/.exec(readFileSync('/proc/self/io', 'utf8'))[1]);
    const vm = openImage(core);
    const graph = objectGraph(vm, new Task());
    const before = bytesRead();
    expect(graph.isLive(Number(questions[3][1]))).toBe(true);
    expect(bytesRead() - before).toBeLessThan(statSync(graphFile()).size / 20);
    vm.close();
  });

  test("the library's arrays are whole", () => {
    const arraysOf = () => {
      const vm = openImage(core);
      const graph = objectGraph(vm, new Task());
      const { firstEdge, targets, previous, root } = graph;
      const classIds = Int32Array.from({ length: root }, (_, node) => graph.classIdOf(node));
      const arrays = [firstEdge, targets.subarray(0, firstEdge.at(-1)), classIds, previous];
      const named = Array.from(graph.targetsOf(root), (node) => graph.rootAt(node));
      expect(named.some(({ kind, thread }) => kind === 'stack' && thread > 0)).toBe(true);
      vm.close();
      return [named, arrays.map((array) => createHash('sha1').update(array).digest('hex'))];
    };
    expect(arraysOf()).toEqual(arraysOf());
  });

  test.each([
    [
      'flipped bits',
      (bytes) => bytes.map((byte, index) => (index % 50_000 === 7 && index < 0.9 * bytes.length ? byte ^ 1 : byte)),
    ],
    ['a lost end', (bytes) => bytes.subarray(0, bytes.length >> 1)],
    ['nothing in it', () => ''],
  ])('one with %s is made again', async (_, damage) => {
    await answers();
    for (const file of indexes()) writeFileSync(file, damage(readFileSync(file)));
    expect(await answers()).toEqual(expected);
    // Had the damaged file stayed, reading all of it would walk the heap again.
    const written = statSync(graphFile()).ino;
    expect(await answers()).toEqual(expected);
    expect(statSync(graphFile()).ino).toBe(written);
  });

  test('one that others could have written is not trusted', () => {
    work();
    chmodSync(graphFile(), 0o666);
    expect(work()).toContain('Reading references');
  });

  test('a cache that is too small or cannot be written only costs time', async () => {
    vi.stubEnv('COLDSPOT_CACHE_GIB', '0.01');
    expect(await json('retained', core, '--limit', 200)).toEqual(expected[0]);
    expect(indexes().reduce((sum, file) => sum + statSync(file).size, 0)).toBeLessThan(0.01 * 2 ** 30);
    vi.stubEnv('COLDSPOT_CACHE_GIB', '');
    vi.stubEnv('XDG_CACHE_HOME', '/proc/no-cache');
    expect(await json('retained', core, '--limit', 200)).toEqual(expected[0]);
  });

  test('a graph that will not fit in memory is refused with the figure', () => {
    const preload = join(scratchFolder(), 'small.cjs');
    // coldspot leaves 32 MiB to others.
    writeFileSync(preload, "require('node:os').freemem = () => 2 ** 25 + 1e7;");
    const { status, stderr } = program(['retained', core], {
      env: { ...process.env, NODE_OPTIONS: `--require ${preload}` },
    });
    expect(stderr).toMatch(/the graph of 12\d{5} objects needs at least 3\d MB of memory, and 10 MB are available/);
    expect(status).toBe(2);
  });

  test('an image that has changed gets a new one, which keeps its problems', async () => {
    await json('histo', core, '--live');
    overwrite(core, Number(questions[3][1]) + 8, Buffer.alloc(4, 0x5a));
    const damaged = await json('histo', core, '--live');
    expect(damaged.problems.map(({ kind }) => kind)).toContain('bad-header');
    expect(await json('histo', core, '--live')).toEqual(damaged);
  });
});
