import { execFileSync } from 'node:child_process';
import { closeSync, existsSync, openSync, readdirSync, readFileSync, rmSync, writeFileSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { diffImages, histogram, openImage, Task } from '../../agent/api/index.ts';
import { sourcesOfUnreached } from '../../agent/graph/sources.ts';
import { QUERIES } from '../../src/queries/index.ts';
import { ask, cli, hex, json, rowsBy } from '../support/cli.ts';
import { ROOT } from '../support/jdks.ts';
import { END, fileOf, inMemory, plainParts, record, segment, shopDump, u, whole } from '../support/synthetic-dump.ts';

const countsOf = ({ rows }) => Object.fromEntries(rows.map((row) => [row.class, [row.instances, row.bytes]]));

/** Checks the sizes, the graph and the values of a dump from `shopDump`. */
async function expectShop(file, { count = 3, arraySize = 24, answer = ask } = {}) {
  expect(countsOf(await answer('histo', file))).toMatchObject({
    Shop$Node: [count, 24 * count],
    '[B': [count, arraySize * count],
  });
  expect((await answer('retained', file, '0x10000')).summary).toMatchObject({
    path: 'Shop.first',
    retained: count * (24 + arraySize),
  });
  const { rows } = await answer('objects', file, '--class', 'Shop$Node', '--select', 'o.number + o.data[2]');
  expect(rows.map((row) => row['o.number + o.data[2]']).sort((a, b) => a - b)).toEqual(
    Array.from({ length: count }, (_, index) => index + 99),
  );
}

async function truncated(...words) {
  const answer = await json(...words);
  expect([answer.status, answer.problems.map(({ kind }) => kind)]).toEqual([3, ['truncated']]);
  return answer;
}

/** As HotSpot's -gz writes it. */
function asMembers(bytes, size, level = 1) {
  const members = [];
  for (let at = 0; at < bytes.length; at += size) members.push(gzipSync(bytes.subarray(at, at + size), { level }));
  const [first] = members;
  first[3] = 0x10;
  return [
    Buffer.concat([first.subarray(0, 10), Buffer.from(`HPROF BLOCKSIZE=${size}\0`), first.subarray(10)]),
    ...members.slice(1),
  ];
}

describe('dumps as they come', () => {
  test('ids of 8 bytes, and of 4', async () => {
    await expectShop(fileOf(plainParts(shopDump())));
    await expectShop(fileOf(plainParts(shopDump({ idSize: 4 }))), { arraySize: 16 });
  });

  test("ids above 2^53, as AIX's are", () =>
    expectShop(fileOf(plainParts(shopDump({ high: 0x0a00_0000_0000_0000n })))));

  test('records in any order, over many windows', async () => {
    const count = 9000;
    const { header, names, classes, objects } = shopDump({ count });
    const shuffled = objects.map(
      (_, index) => objects[index < 20 ? index : 20 + ((index * 7919) % (objects.length - 20))],
    );
    await expectShop(
      fileOf(header, segment(shuffled.slice(5000)), names, segment(shuffled.slice(0, 5000), classes), END),
      { count },
    );
  });

  test('a reference to an id that has no record is no damage', async () => {
    const dump = shopDump();
    const { rows } = await ask('object', fileOf(plainParts(dump)), hex(dump.nodeAt(2)));
    expect(rowsBy(rows, 'field').next).toMatchObject({
      value: `<the dump lacks ${hex(dump.nodeAt(3))}>`,
      address: hex(dump.nodeAt(3)),
    });
  });

  test.each(['gzip', 'zstd', 'xz'])('compressed with %s, and nothing is written beside it', async (program) => {
    const file = fileOf(execFileSync(program, ['-c'], { input: whole(plainParts(shopDump())) }));
    await expectShop(file);
    expect((await ask('info', file)).summary.format).toContain(`${program}, unpacked`);
    expect(readdirSync(dirname(file))).toEqual(['heap.hprof']);
  });

  test('gzip members are read in place, even if an array holds what looks like one', async () => {
    const dump = shopDump({ count: 300 });
    const inner = Buffer.concat([u(4, 0), Buffer.from([9, 0, 0, 0]), gzipSync('a member'), Buffer.alloc(100)]).subarray(
      0,
      64,
    );
    const withInner = { ...dump, objects: [[dump.arrayHeader(0x8000, 16), inner], ...dump.objects] };
    for (const each of [dump, withInner]) {
      const file = fileOf(asMembers(whole(plainParts(each)), 4096, 0));
      await expectShop(file, { count: 300 });
      expect((await ask('info', file)).summary.format).toContain('read in place');
    }
  });

  test('a damaged member costs only the objects near it', async () => {
    const { header, names, classes, objects } = shopDump({ count: 600 });
    const segments = Array.from({ length: 30 }, (_, index) => segment(objects.slice(40 * index, 40 * index + 40)));
    const members = asMembers(whole([header, names, segment(classes), segments, END]), 2048);
    members[8][members[8].length - 6] ^= 1;
    const answer = await json('histo', fileOf(members));
    expect(answer).toMatchObject({
      status: 3,
      problems: expect.arrayContaining([expect.objectContaining({ kind: 'corrupt' })]),
    });
    expect(countsOf(answer).Shop$Node[0]).toSatisfy((count) => count >= 500 && count < 600);
  });

  test('the parts of a parallel dump are read with it, and what was half merged counts once', async () => {
    const { header, names, classes, objects } = shopDump();
    const [second, third] = [segment(objects.slice(0, 4)), segment(objects.slice(4))];
    const file = fileOf(header, names, segment(classes), second.subarray(0, 100));
    writeFileSync(`${file}.p1`, second);
    writeFileSync(`${file}.p2`, third);
    for (const path of [file, `${file}.p1`]) await expectShop(path, { answer: truncated });
    rmSync(file);
    expect(await cli(['histo', `${file}.p1`])).toMatchObject({
      status: 2,
      err: expect.stringContaining('beside the main file'),
    });
  });

  test('of two dumps in one file, the last is read unless another is named', async () => {
    const [first, second] = [shopDump(), shopDump({ count: 5 })];
    const joined = fileOf(plainParts(first), plainParts(second));
    for (const file of [joined, fileOf(plainParts(first), segment(second.classes, second.objects), END)]) {
      await expectShop(file, { count: 5 });
      await expectShop(`${file}#1`);
      expect((await ask('histo', file)).summary.dump).toMatch(/^2 of the 2 .* #N/);
    }
    expect((await cli(['triage', joined])).err).toMatch(/this is dump 2 of the 2/);
    expect(rowsBy((await ask('diff', `${joined}#1`, `${joined}#2`)).rows, 'name').Shop$Node.delta).toBe(2);
    for (const number of [0, 3])
      expect(await cli(['histo', `${joined}#${number}`])).toMatchObject({
        status: 2,
        err: expect.stringContaining('it has 2 heap dumps'),
      });
  });

  test('parts are read even if the JVM died before it wrote the names of the classes', async () => {
    const { header, names, classes, objects, nodeAt } = shopDump();
    const file = fileOf(header, names[0]);
    const array = [u(1, 0x22), u(8, 0x20000), u(4, 1), u(4, 1), u(8, 0x1420), u(8, nodeAt(0))];
    writeFileSync(`${file}.p0`, whole([segment(classes), segment(objects, array)]));
    const answer = await json('histo', file);
    expect(answer.problems.map(({ kind }) => kind)).toEqual(['truncated', 'truncated']);
    expect(countsOf(answer)).toMatchObject({ 'unnamed-class-0x1318': [3, 72], '[Lunnamed-class-0x1420;': [1, 24] });
  });

  test("jhsdb's dump, which has no roots for stacks, makes liveness partial", async () => {
    const { header, names, classes, objects, nodeAt } = shopDump();
    const threadRoot = [u(1, 0x08), u(8, nodeAt(9)), u(4, 1), u(4, 1)];
    const file = fileOf(header, names, segment(classes, objects, threadRoot), END);
    expect((await json('histo', file)).status).toBe(0);
    expect(await json('retained', file)).toMatchObject({
      status: 3,
      problems: [{ message: expect.stringContaining('no roots for stacks') }],
    });
  });

  test('a segment whose length was never filled in goes on to the end of the file', async () => {
    const { header, names, classes, objects } = shopDump();
    await expectShop(fileOf(header, names, record(0x1c), classes, objects), { answer: truncated });
  });

  /** The int[] has only zeros, which take no room on the disk. */
  function withHugeArray(length, write) {
    const dump = shopDump();
    const array = dump.arrayHeader(0x1_0000_0000, length);
    const [before, after] = write(dump, array.length + 4 * length);
    const file = fileOf(before, array);
    const fd = openSync(file, 'r+');
    writeSync(fd, whole(after), 0, undefined, whole(before).length + array.length + 4 * length);
    closeSync(fd);
    return file;
  }

  test('an array that the JVM cut is named, and makes the answer partial', async () => {
    const length = Math.floor((2 ** 32 - 1 - 18) / 4);
    const file = withHugeArray(length, (dump, size) => [
      [plainParts(dump).slice(0, -1), u(1, 0x1c), u(4, 0), u(4, size)],
      [END],
    ]);
    const answer = await json('histo', file);
    expect(answer).toMatchObject({
      status: 3,
      problems: [{ message: expect.stringContaining('cut the [I at 0x100000000 to 1,073,741,819') }],
    });
    expect(countsOf(answer)['[I']).toEqual([1, 2 ** 32]);
  });

  test('a length that overflowed is repaired', async () => {
    const file = withHugeArray(2 ** 30 - 10, ({ header, names, classes, objects }, size) => [
      [header, names, u(1, 0x0c), u(4, 0), u(4, size + whole([classes, objects]).length), classes],
      objects,
    ]);
    await expectShop(file);
  });

  test.each([
    ['Android', () => plainParts(shopDump({ idSize: 4, version: '1.0.3' }))],
    ['Android', () => plainParts(shopDump({ idSize: 4, objectFields: [['shadow$_klass_', 'L']] }))],
    ['OpenJ9', () => Buffer.from('\0\x12portable heap dump\0\0\0\x06')],
    ['format=b', () => Buffer.from('JAVA PROFILE 1.0.1, created Tue Dec 29 10:00:00 2026\n')],
    ['heap=dump', () => [shopDump({ version: '1.0.1' }).header, shopDump().names]],
    [
      'binary mode',
      () => Buffer.from(whole(plainParts(shopDump())).toString('latin1').replace('\0', '\r\n'), 'latin1'),
    ],
  ])('what is not read is refused by name: %s', async (name, parts) => {
    expect(await cli(['histo', fileOf(parts())])).toMatchObject({ status: 2, err: expect.stringContaining(name) });
  });
});

describe('bad input', () => {
  const dump = shopDump({ count: 6 });

  test('after damage in a segment, the later objects are read', async () => {
    const objects = dump.objects.with(3, [Buffer.alloc(21, 0xee)]);
    const answer = await json('histo', fileOf(plainParts({ ...dump, objects })));
    expect(answer).toMatchObject({ status: 3, summary: { unparsedBytes: 21 }, problems: [{ kind: 'corrupt' }] });
    expect(countsOf(answer)).toMatchObject({ Shop$Node: [6, 144], '[B': [5, 120] });
  });

  test('what has lost its holder stays live, under the fewest roots', () => {
    // 0 and 1 are a cycle that 2 holds, 3 and 4 a cycle that nothing holds and that holds 5, and 6 is reached.
    const edges = [[1], [0], [1], [4], [3, 5], [], [], [6]];
    const firstEdge = Uint32Array.from([...edges.keys(), 8], (node) => edges.slice(0, node).flat().length);
    const graph = { root: 7, firstEdge, targets: Int32Array.from(edges.flat()) };
    expect([...sourcesOfUnreached(graph, Int32Array.of(-1, -1, -1, -1, -1, -1, 7, 7))]).toEqual([2, 3]);
  });
});

test('each command that needs the VM refuses a dump in one line', async () => {
  const file = fileOf(plainParts(shopDump()));
  const operands = {
    whatis: ['0x10000'],
    mem: ['0x10000'],
    print: ['Universe'],
    interned: ['a'],
    symbol: ['a'],
    methods: ['Shop'],
  };
  const output = ['-o', `${file}.out`];
  const refusing = QUERIES.filter(({ needs }) => needs === 'vm').map(({ name }) => name);
  expect(refusing.length).toBeGreaterThan(15);
  for (const name of [...refusing, 'footprint']) {
    const rest = { ...operands, hprof: output, snapshot: output, extract: ['Shop', ...output] }[name] ?? [];
    expect(await cli([name, file, ...rest]), name).toEqual({
      status: 2,
      out: '',
      err: expect.stringMatching(/^a heap dump lacks .*"coldspot snapshot PID.*\n$/),
    });
  }
});

test('the library reads a dump, and says what that lacks', () => {
  const vm = inMemory(whole(plainParts(shopDump())));
  expect(vm.isHeapDump).toBe(true);
  expect(vm.class('Shop').statics.first.next.$via).toBe('Shop.first.next');
  for (const step of [
    () => vm.flag('UseG1GC'),
    () => vm.raw.memory,
    () => vm.class('Shop').methods,
    () => vm.footprint.categories,
  ])
    expect(step).toThrow(/a heap dump lacks/);
  expect(vm.problems).toEqual([]);
  const later = openImage(fileOf(plainParts(shopDump({ count: 4 }))));
  expect(histogram(later, new Task()).classes.find(({ type }) => type.name === 'Shop$Node').instances).toBe(4);
  expect(diffImages(vm.raw, later, new Task(), { only: ['holders'] }).changes[0]).toMatchObject({ ownDelta: 48 });
  for (const image of [vm, later]) image.close();
});

/** Eclipse Memory Analyzer's test dumps, from plugins/org.eclipse.mat.tests/dumps in eclipse-mat/mat. */
const PUBLIC = process.env.COLDSPOT_PUBLIC_DUMPS ?? join(ROOT, '../shared/hprof');

describe.runIf(existsSync(PUBLIC))(
  "Eclipse MAT's test dumps (skipped unless COLDSPOT_PUBLIC_DUMPS names their folder)",
  () => {
    test.each([
      ['openjdk_jdk11_04_x64.hprof.gz', 8, 1912, 129_433, 8566, 48_038],
      ['oracle_jdk8_05_x64.hprof', 8, 603, 7920, 1752, 4965],
      ['sun_jdk6_30_x64_compressedOops.hprof', 8, 376, 1453, 434, 2088],
      ['sun_jdk6_30_x64_nocompressedOops.hprof', 8, 376, 1453, 434, 2088],
      ['sun_jdk5_64bit.hprof', 8, 411, 1036, 454, 1963],
      ['sun_jdk6_32bit.hprof', 4, 1281, 8664, 2431, 3822],
      ['oracle_jdk7_21_hprofagent.hprof', 4, 856, 3698, 961, 1782],
    ])('%s has its records, and each command reads it', async (name, idSize, ...counts) => {
      const files = (name.includes('agent') ? ['#1', '#2'] : ['']).map((choice) => join(PUBLIC, name + choice));
      const summaries = await Promise.all(files.map(async (file) => (await ask('info', file)).summary));
      expect(summaries[0].idSize).toBe(idSize);
      const kinds = ['classes', 'instances', 'objectArrays', 'primitiveArrays'];
      expect(kinds.map((kind) => summaries.reduce((sum, summary) => sum + summary[kind], 0))).toEqual(counts);
      for (const [command, ...rest] of [
        ['triage'],
        ['retained', '--limit', 30],
        ['threads', '--locals'],
        ['loaders'],
        ['waste'],
        ['process'],
      ])
        await ask(command, files.at(-1), ...rest);
    });

    test.each(['compressedOops', 'nocompressedOops'])(
      "with %s, instances have the sizes of jmap's histogram",
      async (layout) => {
        const path = join(PUBLIC, `sun_jdk6_30_x64_${layout}`);
        const lines = [...readFileSync(`${path}.notes.txt`, 'utf8').matchAll(/^ *\d+: +(\d+) +(\d+) +([a-z]\S+)/gm)];
        const ours = rowsBy((await ask('classes', `${path}.hprof`)).rows, 'class');
        expect(lines.length).toBeGreaterThan(100);
        expect(lines.map(([, , , name]) => [name, ours[name].instanceBytes])).toEqual(
          lines.map(([, count, bytes, name]) => [name, bytes / count]),
        );
      },
    );

    test.each([
      ['sun_jdk5_64bit.hprof', 376],
      ['sun_jdk6_32bit.hprof', 224],
    ])('in %s, R retains %i bytes', async (name, bytes) => {
      const { rows } = await ask('retained', join(PUBLIC, name), '--by-class');
      expect(rows.find((row) => row.class.endsWith('DominatorTestData$R')).retained).toBe(bytes);
    });
  },
);
