import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { open } from '../../agent/api/index.ts';
import { withCase } from '../support/cases.ts';
import { ask, cli, hex, json, rowsBy, VERSION_1 } from '../support/cli.ts';
import { expectMemoryAsJcmd, JEMALLOC } from '../support/footprint.ts';
import { collectorCases, jdksOf, sample } from '../support/jdks.ts';
import { residentBytes, withJvm } from '../support/jvm.ts';

const withSnapshotOf = (jdk, flags, command, use, options) =>
  withCase(
    jdk,
    flags,
    command,
    async (jvm) => {
      await ask('snapshot', jvm.pid, '-o', jvm.path('image'));
      return use(jvm.path('image'), jvm);
    },
    options,
  );
const by = (image, view) => ask('footprint', image, '--by', view);

test.each(sample(collectorCases(['G1'], jdksOf(21, 27))))("the figures are jcmd's: $title", expectMemoryAsJcmd);

describe.each(sample(jdksOf(8, 21, 27)))('on $name', (jdk) => {
  test('a pool of direct buffers', () =>
    withSnapshotOf(jdk, ['-XX:MaxDirectMemorySize=256m'], 'DirectBufferPool', async (image) => {
      expect((await by(image, 'buffers')).rows[0]).toMatchObject({
        owner: 'DirectBufferPool.pool',
        count: 200,
        bytes: 200 << 20,
      });
      const { summary, rows } = await ask('footprint', image);
      expect([summary.directBuffers, rows[0].category]).toEqual([200 << 20, 'malloc']);
      expect((await by(image, 'malloc')).rows[0]).toMatchObject({
        count: expect.closeTo(200, -2),
        heldBy: 'java.nio.DirectByteBuffer',
      });
    }));

  test('a leak of malloc, in a snapshot and in a core', () =>
    withSnapshotOf(jdk, [], 'MallocLeak', async (snapshot, jvm) => {
      const resident = residentBytes(jvm.pid);
      for (const image of [snapshot, await jvm.abort()]) {
        const [first] = (await by(image, 'malloc')).rows;
        expect(first).toMatchObject({ size: 1008, hint: expect.stringMatching(/^text: leaked request/) });
        expect(first.count - 200_000).toBeLessThan(50);
        expect(first.count).toBeGreaterThanOrEqual(200_000);
        expect((await ask('whatis', image, hex(Number(first.sample) + 99))).rows.at(-1)).toMatchObject({
          kind: 'malloc chunk',
          name: 'in use',
          address: first.sample,
        });
        const { summary, rows } = await ask('footprint', image);
        expect([rows[0].category, summary.residentIs.includes('estimated')]).toEqual(['malloc', image !== snapshot]);
        expect(Math.abs(summary.resident / resident - 1)).toBeLessThan(0.15);
      }
    }));

  test('Deflaters that were never ended', () =>
    withSnapshotOf(jdk, [], 'DeflaterLeak', async (image) => {
      const [first] = (await by(image, 'malloc')).rows;
      expect(first.heldBy).toBe('java.util.zip.Deflater');
      expect(first.bytes).toBeGreaterThan(800 * 128 * 1024);
    }));

  test('leaked loaders are one row that leads to why', () =>
    withSnapshotOf(jdk, [], 'LoaderLeak', async (image) => {
      const [first] = (await ask('loaders', image, '--group')).rows;
      expect(first).toMatchObject({ class: 'java.net.URLClassLoader', loaders: 300, live: 300, classes: 300 });
      expect(first.retained).toBeGreaterThan(300 * 500);
      expect((await cli(first.next.replace('IMAGE', image).split(' '))).out).toContain('threadLocals');
    }));

  test('buffers of every kind', () =>
    withSnapshotOf(jdk, [], 'NativeMemory buffers', async (image) => {
      const { rows, summary } = await by(image, 'buffers');
      expect(rows.filter(({ bytes }) => bytes > 1000)).toMatchObject([
        { owner: 'NativeMemory.CACHE.pages', kind: 'direct', count: 10, bytes: 1_000_000 },
        { owner: 'NativeMemory.file', kind: 'mapped', bytes: 500_000 },
        ...(jdk.major >= 22
          ? [
              { owner: 'NativeMemory.segment', kind: 'segment', count: 1, bytes: 300_000 },
              { owner: expect.stringMatching(/^NativeMemory.arena/), count: 4, bytes: 240_000 },
            ]
          : []),
        { owner: expect.stringContaining('unreachable'), count: 3 },
      ]);
      expect(summary.unreachable).toBe(210_000);
      const { value } = rowsBy(
        (await ask('object', image, rows.find(({ kind }) => kind === 'direct').sample)).rows,
        'field',
      ).address;
      expect((await ask('whatis', image, hex(Number(value) + 5))).rows.map(({ kind }) => kind)).toEqual([
        'mapping',
        'malloc chunk',
        'buffer',
      ]);
    }));

  test('free chunks between used ones', () =>
    withSnapshotOf(jdk, [], 'NativeMemory holes', async (image) => {
      const { rows, summary } = await by(image, 'malloc');
      expect(Math.abs(rowsBy(rows, 'size')[1008].count - 50_000)).toBeLessThan(100);
      expect(Math.abs(rowsBy(rows, 'size')[80].count - 50_000)).toBeLessThan(3000);
      expect(Math.max(...summary.arenas.map(({ free }) => free))).toBeGreaterThan(49_000 * 1008);
    }));
});

describe.each(jdksOf(21))('on $name', (jdk) => {
  test('a chunk that was overrun is a finding, with its address', () =>
    withSnapshotOf(jdk, [], 'NativeMemory overrun', async (image, jvm) => {
      const block = Number(jvm.log.at(-1));
      const { status, problems } = await json('footprint', image, '--by', 'malloc');
      expect([status, problems]).toMatchObject([
        3,
        [{ kind: 'corrupt', address: hex(block + 50_000), message: expect.stringContaining(hex(block)) }],
      ]);
    }));

  test.each(['Parallel', 'Z', 'G1'])('no category takes the memory of its neighbours, with %sGC', (collector) =>
    withSnapshotOf(jdk, [`-XX:+Use${collector}GC`], 'NativeMemory neighbours', async (image) => {
      const sizes = rowsBy((await ask('footprint', image)).rows, 'category');
      expect(sizes.malloc.resident).toBeGreaterThan(90 << 20);
      expect(sizes.unknown.resident / (1 << 20)).toBeGreaterThan(29.9);
      expect(sizes['thread-stacks'].resident).toBeLessThan(5 << 20);
    }),
  );

  test('gcore, which calls all memory readable, gives the same committed sizes', () =>
    withSnapshotOf(jdk, [], 'Echo', async (image, jvm) => {
      const committed = async (path) => rowsBy((await ask('footprint', path)).rows, 'category').metaspace.committed;
      expect(await committed(jvm.gcore())).toBe(await committed(image));
    }));

  test('another malloc is named, and not walked', () => {
    return withSnapshotOf(
      jdk,
      [],
      'Echo',
      async (image) => {
        expect((await ask('footprint', image)).summary).toMatchObject({
          allocator: 'jemalloc',
          note: expect.any(String),
        });
        const { status, rows, err } = await json('footprint', image, '--by', 'malloc');
        expect([status, err, rows[0].category]).toEqual([3, expect.stringContaining('used jemalloc'), 'unknown']);
        expect((await cli(['footprint', image, '--by', 'nmt'])).err).toContain('-XX:NativeMemoryTracking=summary');
      },
      { launcher: ['/usr/bin/env', `LD_PRELOAD=${JEMALLOC}`] },
    );
  });

  test('a diff shows which kind of memory grew, and whatis knows metaspace', () =>
    withJvm(jdk, ['-XX:+UseSerialGC'], async (jvm) => {
      const [before, after] = ['before', 'after'].map((name) => jvm.path(name));
      await ask('snapshot', (await jvm.run('define 1')).pid, '-o', before);
      await ask('snapshot', (await jvm.run('define 2', 'define 3', 'ballast 30')).pid, '-o', after);
      const { rows } = await ask('diff', before, after, '--only', 'footprint,loaders');
      expect(rows[0]).toMatchObject({ section: 'footprint', name: 'java-heap', change: 'grown' });
      expect(rows[0].delta).toBeGreaterThan(29 << 20);
      expect(rows.find(({ section }) => section === 'loaders')).toMatchObject({ before: 1, after: 3, classesDelta: 2 });
      const [{ klass }] = (await ask('classes', after, 'Added2')).rows;
      const pool = rowsBy((await ask('print', after, 'InstanceKlass', klass)).rows, 'field')._constants.value;
      expect((await ask('whatis', after, pool)).rows.at(-1)).toMatchObject({
        kind: 'metaspace',
        name: expect.stringContaining('ClassFiles'),
      });
    }));
});

test.each(jdksOf(8, 21))('crash gives the size of the request that ran out of native memory, on $name', (jdk) =>
  withJvm(jdk, ['-XX:+UseSerialGC', '-Xms8m', '-Xmx600m', '-XX:+ShowMessageBoxOnError'], async (jvm) => {
    const data = 1024 * /VmData:\s*(\d+)/.exec(readFileSync(`/proc/${jvm.pid}/status`, 'utf8'))[1];
    execFileSync('prlimit', ['--pid', `${jvm.pid}`, `--data=${data + (20 << 20)}`]);
    jvm.child.stdin.write('ballast 300\n');
    // The JVM would end with no core. With that flag it waits instead.
    await jvm.until(/Do you want to debug/);
    const { summary } = await json('crash', await jvm.abort());
    const [, bytes] = /commit_memory\(\w+, (\d+)/.exec(jvm.log.join());
    expect(summary).toMatchObject({ reason: 'out of native memory', requestedBytes: Number(bytes) });
  }),
);

test('the library has the same', () => {
  const vm = open(VERSION_1.after);
  expect(vm.footprint.categories.find(({ category }) => category === 'java-heap').resident).toBeGreaterThan(1 << 20);
  expect(vm.footprint.malloc.sizes[0].count).toBeGreaterThan(0);
  expect(vm.loaders.find(({ name }) => name === 'app').object.$class.name).toMatch(/AppClassLoader/);
  expect(vm.properties.get('java.specification.version')).toBe('25');
  expect(vm.events.map(({ name }) => name)).toContain('Compilation events');
  vm.close();
});
