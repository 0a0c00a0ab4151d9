import { execFileSync } from 'node:child_process';
import {
  copyFileSync,
  cpSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { heapOf } from '../../agent/api/index.ts';
import { encodeCoreHead } from '../../agent/formats/elf/core-writer.ts';
import { zgcGenerationMaps } from '../../agent/hotspot/gc/zgc/layout.ts';
import { makeSyscalls, WITH_SYSCALLS } from '../support/cases.ts';
import { ask, cli, json, program, rowsBy, scratchFolder } from '../support/cli.ts';
import { withVm } from '../support/damage.ts';
import { copyOf, dumpsLibjvm, jdks, jdksOf, RECENT, sample } from '../support/jdks.ts';
import { Jvm, withJvm } from '../support/jvm.ts';

const WITHOUT_FILE_PAGES = ['-XX:-DumpPrivateMappingsInCore', '-XX:-DumpSharedMappingsInCore'];
const libjvmOf = (core) => withVm(core, (vm) => vm.libjvm.path);
const capabilities = async (...words) => rowsBy((await ask('info', ...words)).rows, 'name');

async function expectWhole(core, ...options) {
  expect((await ask('symbol', core, 'java/lang/Object', 'größe', ...options)).summary.found).toBe(2);
  expect(rowsBy((await ask('histo', core, ...options)).rows, 'class').Workload$Node.instances).toBe(10_000);
}

/** Runs a copy of a JDK, and gives its core and the copy, which the test may then spoil. */
function withCoreOfCopy(jdk, flags, use) {
  const copy = copyOf(jdk, 'my jdk größe');
  return withJvm(
    copy,
    flags,
    async (jvm) => {
      try {
        await use(await (await jvm.run('populate')).core(), copy);
      } finally {
        rmSync(dirname(copy.home), { recursive: true });
      }
    },
    { launcher: ['/usr/bin/env', 'LC_ALL=C.UTF-8'] },
  );
}

test.each(sample(jdksOf(11, 17, 21, ...RECENT).filter(dumpsLibjvm)))(
  'the JDK is gone, and a default core of $name opens whole',
  (jdk) =>
    withCoreOfCopy(jdk, [], async (core, copy) => {
      const before = (await ask('symbols', core, '--stats')).rows;
      rmSync(copy.home, { recursive: true });
      await expectWhole(core);
      expect((await ask('symbols', core, '--stats')).rows).toEqual(before);
      expect((await capabilities(core))['libjvm symbols'].reason).toMatch(/stripped or gone/);
    }),
);

test.each(sample(jdksOf(8, 17, ...RECENT)))('a core of $name without file pages needs the very JDK', (jdk) =>
  withCoreOfCopy(jdk, jdk.major > 8 ? WITHOUT_FILE_PAGES : [], async (core, copy) => {
    await expectWhole(core);
    const libjvm = libjvmOf(core);
    const sysroot = join(dirname(copy.home), 'sysroot');
    const moved = join(sysroot, copy.home);
    mkdirSync(dirname(moved), { recursive: true });
    renameSync(copy.home, moved);
    const missing = await cli(['info', core]);
    expect(missing.status).toBe(2);
    for (const part of [libjvm, '--java-home', '--sysroot']) expect(missing.err).toContain(part);
    await expectWhole(core, '--java-home', moved);
    await expectWhole(core, '--sysroot', sysroot);

    const other = jdks.find(({ home, major }) => home !== jdk.home && major > 8);
    mkdirSync(dirname(libjvm), { recursive: true });
    copyFileSync(join(other.home, 'lib/server/libjvm.so'), libjvm);
    expect(await cli(['info', core])).toMatchObject({ status: 2, err: expect.stringContaining('is another build') });
  }),
);

test.each(jdksOf(17))('a library that was deleted while $name ran, and a link out of the sysroot', (jdk) => {
  const copy = copyOf(jdk);
  return withJvm(copy, WITHOUT_FILE_PAGES, async (jvm) => {
    await jvm.run('populate');
    rmSync(join(copy.home, 'lib/server/libjvm.so'));
    const core = await jvm.core();
    expect((await cli(['info', core])).err).toContain('libjvm.so (deleted)');
    await expectWhole(core, '--java-home', jdk.home);
    const sysroot = scratchFolder();
    mkdirSync(join(sysroot, dirname(copy.home)), { recursive: true });
    symlinkSync(jdk.home, join(sysroot, copy.home));
    expect((await cli(['info', core, '--sysroot', sysroot])).status).toBe(2);
  });
});

test.each(jdksOf(17))('a missing or different CDS archive is named, on $name', (jdk) =>
  withCoreOfCopy(jdk, [...WITHOUT_FILE_PAGES, '-XX:ArchiveRelocationMode=0'], async (core, copy) => {
    await expectWhole(core);
    const archive = join(copy.home, 'lib/server/classes.jsa');
    rmSync(archive);
    const partial = await json('symbol', core, 'java/lang/Object', 'größe');
    expect(partial).toMatchObject({
      status: 3,
      rows: [{ found: false }, { found: true }],
      problems: [{ kind: 'file-missing', message: expect.stringContaining(archive) }],
    });
    copyFileSync(archive.replace('classes', 'classes_nocoops'), archive);
    expect((await json('symbol', core, 'java/lang/Object')).err).toContain('is another build');
  }),
);

test.each(jdksOf(8, 21))('a stripped libjvm of $name is scanned, also after a rehash', (jdk) => {
  const copy = copyOf(jdk);
  const libjvm = join(copy.home, jdk.major > 8 ? 'lib/server/libjvm.so' : 'jre/lib/amd64/server/libjvm.so');
  const debugFile = join(scratchFolder(), 'debug');
  execFileSync('objcopy', ['--only-keep-debug', libjvm, debugFile]);
  execFileSync('strip', [libjvm]);
  return withJvm(copy, ['-XX:+UseG1GC'], async (jvm) => {
    const core = await (await jvm.run('populate', 'rehash')).core();
    await expectWhole(core);
    expect(await capabilities(core)).toMatchObject({
      'libjvm symbols': { available: false, reason: expect.stringContaining('are lost') },
      'coarsening counters': { available: false },
      'runtime symbol table': { source: jdk.major > 8 ? 'derived by a scan' : 'exported' },
    });
    // A debug file is trusted only through a build ID, which not every build has.
    copyFileSync(debugFile, libjvm.replace('.so', '.debuginfo'));
    const hasBuildId = execFileSync('readelf', ['-n', libjvm], { encoding: 'utf8' }).includes('Build ID');
    expect((await capabilities(core))['coarsening counters'].available).toBe(hasBuildId);
  });
});

test.each(sample(jdksOf(...RECENT)))('a filter that leaves out the heap, on $name', (jdk) =>
  withJvm(
    jdk,
    ['-XX:+UseZGC', ...WITHOUT_FILE_PAGES],
    async (jvm) => {
      const core = await (await jvm.run('populate')).core();
      await ask('symbol', core, 'größe');
      await ask('types', core);
      const answer = await json('histo', core);
      expect(answer).toMatchObject({ status: 3, rows: [] });
      expect(answer.err).toMatch(/bytes of the heap .* coredump_filter/);
    },
    { filter: '0x31' },
  ),
);

describe.each(jdksOf(21))('one core of $name', (jdk) => {
  let jvm;
  let core;
  beforeAll(async () => {
    jvm = await new Jvm(jdk, ['-XX:+UseSerialGC', '-Xms32m', '-Xmx32m']).run('populate');
    core = await jvm.core();
  });
  afterAll(() => jvm.dispose());

  test('truncated at 99%, 90%, 50% and 10%', async () => {
    const cut = jvm.path('cut');
    const { size } = statSync(core);
    const [{ start: heap }] = (await ask('regions', core)).rows;
    const libjvmEnd = withVm(
      core,
      ({ image, libjvm }) =>
        image.layout.segments.find(({ start }) => start >= libjvm.writableRanges.at(-1).end).offset,
    );
    cpSync(core, cut);
    for (const kept of [size - 4096, libjvmEnd, ...[0.99, 0.9, 0.5, 0.1].map((share) => Math.floor(size * share))].sort(
      (a, b) => b - a,
    )) {
      truncateSync(cut, kept);
      const histogram = await json('histo', cut);
      expect(histogram.status).toBe(3);
      expect(histogram.problems[0].message).toContain(`truncated: ${size - kept} of ${size} bytes`);
      if (kept >= libjvmEnd) expect(rowsBy(histogram.rows, 'class').Workload$Node.instances).toBe(10_000);
      else if (histogram.rows.length === 0) expect(histogram.err).toContain("the VM's own data");
      expect(await json('info', cut)).toMatchObject({ status: 3, summary: { pid: jvm.pid } });
      expect((await json('mem', cut, heap)).rows).toEqual((await ask('mem', core, heap)).rows);
    }
  });

  test.each([
    ['gzip', '-1'],
    ['zstd', '-1'],
    ['lz4', '-1'],
    ['xz', '-0'],
  ])('compressed with %s under any name', async (tool, level) => {
    const packed = jvm.path(`packed-${tool.length}${level}.bin`);
    execFileSync('sh', ['-c', '"$1" "$2" -c < "$3" > "$4"', 'sh', tool, level, core, packed]);
    expect(await ask('histo', packed)).toEqual(await ask('histo', core));
    const [entry] = (await ask('cache')).rows;
    expect(entry.bytes).toBeLessThan(0.95 * statSync(core).size);
    expect([statSync(entry.file).mode & 0o777, statSync(dirname(entry.file)).mode & 0o777]).toEqual([0o600, 0o700]);

    truncateSync(packed, Math.floor(statSync(packed).size / 2));
    expect((await json('info', packed)).err).toContain('the core is truncated');
    if (tool !== 'gzip')
      expect(
        program(['info', packed], { env: { XDG_CACHE_HOME: scratchFolder(), PATH: '/nonexistent' } }).stderr,
      ).toContain(`no "${tool}" program is installed`);
    const small = program(['info', packed], {
      env: { ...process.env, XDG_CACHE_HOME: scratchFolder(), COLDSPOT_CACHE_GIB: '0.001' },
    });
    expect([small.status, small.stderr]).toEqual([2, expect.stringContaining('COLDSPOT_CACHE_GIB')]);
    rmSync(packed);
  });

  test('batch goes on after a failed line, and exits with the worst status', async () => {
    const lines = '# a comment\r\nsymbol nothing/Here\r\n\r\nbogus\r\nstatics "Workload" --limit 1\r\n';
    const { status, out, err } = await cli(['batch', core, '--json'], lines);
    expect(
      out
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).rows.length),
    ).toEqual([1, 1]);
    expect([status, err]).toEqual([2, expect.stringContaining('"bogus" is not a command')]);
    expect((await cli(['batch', core], 'info\nsymbol nothing/Here\n')).status).toBe(1);
  });

  test('text from the image stays text', async () => {
    for (const format of ['table', 'csv', 'json', 'jsonl']) {
      const { out } = await cli(['statics', core, 'Workload', '--format', format]);
      expect(out).toContain('日本');
      expect(out.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
      if (format === 'csv') expect(out).toContain("hostile,java.lang.String,'=1+1");
    }
  });
});

test.each(jdksOf(17))('more than 65,535 segments, and a library split by mprotect, on $name', (jdk) =>
  withJvm(
    jdk,
    WITHOUT_FILE_PAGES,
    async (jvm) => {
      await jvm.run('populate');
      const strings = readFileSync(`/proc/${jvm.pid}/maps`, 'utf8').match(/^\w+(?=-\w+ r--p .*libjvm\.so$)/gm)[1];
      await makeSyscalls(jvm, [['mprotect', Number(`0x${strings}`) + 0x10000, 0x3000, 5]]);
      const core = await jvm.core();
      await expectWhole(core);
      // The kernel's default limit on mappings is just below 65,535, so the extra segments are added afterwards.
      const many = jvm.path('many');
      withVm(
        core,
        ({
          image: {
            core: { cpu, notes, segments },
          },
        }) => {
          const extra = Array.from({ length: 70_000 }, (_, i) => ({
            flags: 0,
            offset: 0,
            address: 2 ** 40 + 8192 * i,
            fileSize: 0,
            memorySize: 4096,
          }));
          writeFileSync(many, encodeCoreHead(cpu, notes, [...segments, ...extra]));
        },
      );
      execFileSync('sh', ['-c', 'cat "$1" >> "$2"', 'sh', core, many]);
      expect(execFileSync('readelf', ['-h', many], { encoding: 'utf8' })).toMatch(/program headers: +65535 \(70\d+\)/);
      expect(await ask('histo', many)).toEqual(await ask('histo', core));
    },
    WITH_SYSCALLS,
  ),
);

test.each(sample(jdksOf(...RECENT)))('a TLAB in pages that $name never wrote, and Linux left out, is no gap', (jdk) =>
  withJvm(jdk, ['-XX:+UseG1GC', '-Xmx1500m'], async (jvm) => {
    const core = await (await jvm.run('populate', 'big 2000000', 'gc', 'dirty')).core();
    expect((await capabilities(core))['heap contents'].available).toBe(true);
    expect((await ask('verify', core)).summary.objects).toBeGreaterThan(2_000_000);
  }),
);

test.each(sample(jdksOf(...RECENT)))(
  "ZGC's forwarding maps, which $name never wrote and Linux left out, are empty",
  (jdk) =>
    // ZGC first collects when a tenth of the heap is used.
    withJvm(
      jdk,
      ['-XX:+UseZGC', '-Xmx2g'],
      async (jvm) => {
        await ask('snapshot', (await jvm.run('populate')).pid, '-o', jvm.path('live'));
        // A map is dumped anyway when it happens to be merged with a mapping next to it.
        const MADV_DONTDUMP = 16;
        const maps = withVm(jvm.path('live'), zgcGenerationMaps);
        await makeSyscalls(
          jvm,
          maps.map((map) => ['madvise', map - (map % 4096), 4096, MADV_DONTDUMP]),
        );
        const core = await jvm.core();
        expect(withVm(core, heapOf).collections).toBe(0);
        expect((await json('mem', core, `0x${maps[0].toString(16)}`)).problems).toMatchObject([{ kind: 'not-dumped' }]);
        await expectWhole(core);
        await ask('snapshot', core, '-o', jvm.path('shrunk'));
        await expectWhole(jvm.path('shrunk'));
      },
      WITH_SYSCALLS,
    ),
);
