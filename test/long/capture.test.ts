// What can happen to a JVM, and to its image, while it is copied.

import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { release } from 'node:os';
import { basename } from 'node:path';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { memoryLimitOf } from '../../agent/io/control-group.ts';
import { CASES, withCase } from '../support/cases.ts';
import { ask, cli, hex, json, scratchFolder } from '../support/cli.ts';
import { everyQuery } from '../support/every-query.ts';
import { collectorCases, jdksOf, sample } from '../support/jdks.ts';
import { Jvm, residentBytes, stateOf, withJvm } from '../support/jvm.ts';
import { withImage } from '../support/library.ts';
import { expectNoFalseAlarm } from '../support/not-paused.ts';
import { snapshotBeside, startSnapshot } from '../support/pauses.ts';
import { expectSameAsFull } from '../support/same-as-full.ts';
import { TmuxPane } from '../support/tmux.ts';

test.each(sample(collectorCases(undefined, jdksOf(8, 17, 25, 27))))(
  'a snapshot answers as a full one does: $title',
  expectSameAsFull,
);

test.each([
  ...collectorCases(['G1'], jdksOf(21)),
  ...sample(collectorCases(['Serial', 'Parallel', 'Shenandoah', 'ZGC', 'generational ZGC'], jdksOf(21))),
])('a copy of a running JVM raises no false alarm: $title', expectNoFalseAlarm);

test.each(sample(collectorCases(['ZGC', 'generational ZGC'], jdksOf(17, 25))))(
  'an untouched heap stays untouched: $title',
  ({ jdk, flags }) =>
    withCase(jdk, [...flags, '-Xms2g', '-Xmx2g'], 'Echo', async (jvm) => {
      await jvm.rest();
      const resident = residentBytes(jvm.pid);
      await ask('snapshot', jvm.pid, '-o', jvm.path('out'));
      expect(residentBytes(jvm.pid)).toBeLessThan(1.05 * resident);
    }),
);

describe.each(jdksOf(21))('two counters that are raised in turn, on $name', (jdk) => {
  let jvm;
  beforeAll(async () => {
    jvm = await new Jvm(jdk, ['-Xmx600m', '-XX:+UseG1GC'], { program: ['-cp', CASES, 'Lockstep'] }).until(/^ready/);
  });
  afterAll(() => jvm.dispose());
  const take = (name, ...words) => snapshotBeside(jvm.pid, ['-o', jvm.path(name), '--force', ...words]);
  const lead = (name) =>
    withImage(jvm.path(name), (vm) => {
      const { cells } = vm.class('Lockstep').statics;
      return Math.abs(Number(cells[0] - cells[cells.length - 1]));
    });

  test('SIGCONT does not end the pause', async () => {
    const timer = setInterval(() => jvm.child.kill('SIGCONT'), 5);
    expect(await take('first').finally(() => clearInterval(timer))).toMatchObject({ status: 0 });
    expect(lead('first')).toBeLessThanOrEqual(1);
  });

  test.each([[[]], [['--gzip']]])(
    '-o - %j streams the image, and puts the answer on standard error',
    async (options) => {
      const child = startSnapshot(jvm.pid, ['-o', '-', '--json', ...options]);
      const [out, err, [status]] = await Promise.all([
        child.stdout.toArray(),
        child.stderr.toArray(),
        once(child, 'exit'),
      ]);
      const bytes = Buffer.concat(out);
      expect([status, JSON.parse(err.join('')).summary]).toMatchObject([0, { file: '-', bytes: bytes.length }]);
      expect(bytes.toString('hex', 0, 2)).toBe(options.length > 0 ? '1f8b' : '7f45');
      writeFileSync(jvm.path('streamed'), bytes);
      expect(lead('streamed')).toBeLessThanOrEqual(1);
    },
  );

  test('-o - refuses a terminal, and fails if its reader goes', async () => {
    const pane = new TmuxPane(['snapshot', jvm.pid, '-o', '-'], 200, 24);
    try {
      expect(await pane.press([], /status \d/)).toMatch(/standard output is a terminal.*status 2/s);
    } finally {
      pane.close();
    }
    const mixed = startSnapshot(jvm.pid, ['-o', '-'], { launcher: ['sh', '-c', '"$@" 2>&1', 'sh'] });
    expect((await mixed.stdout.toArray()).join('')).toMatch(
      /^coldspot: standard error goes where standard output does/,
    );
    const child = startSnapshot(jvm.pid, ['-o', '-']);
    child.stdout.once('data', () => child.stdout.destroy());
    const [err, [status]] = await Promise.all([child.stderr.toArray(), once(child, 'exit')]);
    expect([status, err.join('')]).toEqual([2, expect.stringContaining('its reader has gone')]);
  });

  test('two snapshots at once are both whole', async () => {
    const answers = await Promise.all([take('first'), take('second')]);
    expect(answers).toMatchObject([{ status: 0 }, { status: 0 }]);
    expect(Math.max(lead('first'), lead('second'))).toBeLessThanOrEqual(1);
    expect(stateOf(jvm.pid)).not.toBe('t');
  });

  test('--max-pause resumes the JVM and writes nothing', async () => {
    const folder = scratchFolder();
    expect(await cli(['snapshot', jvm.pid, '-o', `${folder}/out`, '--max-pause', 5])).toMatchObject({
      status: 2,
      err: expect.stringMatching(/more than --max-pause 5 ms.*nothing was written/),
    });
    expect([readdirSync(folder), stateOf(jvm.pid)]).toEqual([[], expect.not.stringContaining('t')]);
    expect((await take('first', '--max-pause', '60000')).status).toBe(0);
  });

  test('a JVM that dies is said to have', async () => {
    const taking = take('last');
    while (stateOf(jvm.pid) !== 't') await setImmediate();
    jvm.child.kill('SIGKILL');
    expect(await taking).toMatchObject({ status: 2, err: expect.stringContaining('ended before it was copied') });
    expect(existsSync(jvm.path('last'))).toBe(false);
  });
});

/** Even a resting JVM gives memory back to the kernel, as it empties its pool of arena chunks every five seconds. */
const withoutFootprint = (rows) => rows.filter(({ section }) => section !== 'footprint');

describe.each(jdksOf(21))('a resting $name', (jdk) => {
  let jvm;
  beforeAll(async () => {
    jvm = await new Jvm(jdk, ['-XX:+UseG1GC', '-XX:+AlwaysPreTouch']).run('populate', 'threads');
  });
  afterAll(() => jvm.dispose());

  test('unused heap is left out, and never reads as zeros', async () => {
    await ask('snapshot', jvm.pid, '-o', jvm.path('lean'));
    await ask('snapshot', jvm.pid, '-o', jvm.path('full'), '--full');
    const { end } = (await ask('regions', jvm.path('lean'))).rows.find(({ name }) => name.startsWith('free'));
    const unused = hex(Number(end) - 4096);
    expect(await json('mem', jvm.path('lean'), unused)).toMatchObject({
      status: 3,
      err: expect.stringContaining('--full'),
    });
    await ask('mem', jvm.path('full'), unused);
    expect((await cli(['object', jvm.path('lean'), unused])).err).toMatch(/no object is at/);
    expect((await ask('whatis', jvm.path('lean'), unused)).rows).toEqual(
      (await ask('whatis', jvm.path('full'), unused)).rows,
    );
  });

  test('every answer says what an image that was not paused means for it', async () => {
    const [paused, running, again] = ['paused', 'running', 'again'].map((name) => jvm.path(name));
    await ask('snapshot', jvm.pid, '-o', paused);
    await ask('snapshot', jvm.pid, '-o', running, '--no-stop');
    await ask('snapshot', running, '-o', again);
    for (const [name, ...rest] of await everyQuery(paused)) {
      const { summary, problems, err } = await json(name, again, ...rest);
      expect(summary?.notPaused ?? err, name).toMatch(/^the JVM ran while it was copied: ./);
      expect(
        problems.filter(({ message }) => message !== summary.notPaused),
        name,
      ).toEqual([]);
    }
    expect((await json('histo', running)).rows).toEqual((await ask('histo', paused)).rows);
    const diff = await json('diff', paused, running);
    expect(withoutFootprint(diff.rows)).toEqual([]);
    expect(diff).toMatchObject({
      status: 3,
      summary: { notPaused: expect.stringContaining(running) },
    });
    expect((await cli(['symbol', running, 'no such symbol'])).status).toBe(1);
    expect((await cli(['statics', running, 'NoSuchClass'])).status).toBe(2);
    expect(withImage(running, (vm) => vm.problems)).toMatchObject([{ kind: 'not-paused' }]);
  });

  test('a series is numbered, and is refused whole if one of its names is taken', async () => {
    const folder = scratchFolder();
    const words = ['snapshot', jvm.pid, '-o', `${folder}/app.core.gz`, '--count', 2, '--every', '1.5'];
    writeFileSync(`${folder}/app-2.core.gz`, 'precious');
    expect((await cli(words)).err).toMatch(/app-2.core.gz already exists/);
    expect(readdirSync(folder)).toEqual(['app-2.core.gz']);
    const { rows, summary } = await ask(...words, '--force');
    expect(rows.map(({ file }) => basename(file))).toEqual(['app-1.core.gz', 'app-2.core.gz']);
    expect(summary.pauseMs).toBe(Math.max(rows[0].pauseMs, rows[1].pauseMs));
    expect((await ask('info', rows[1].file)).summary.takenAt).toBe(rows[1].takenAt);
    expect(withoutFootprint((await ask('diff', rows[0].file, rows[1].file)).rows)).toEqual([]);
  });

  test.each([
    [['--count', 3], /both --count N and --every/],
    [['--every', 3], /both --count N and --every/],
    [['--count', 0, '--every', 1], /from 1 to/],
    [['--count', 2, '--every', '5m'], /takes seconds/],
    [['--sample', 'long'], /--sample takes seconds/],
    [['--count', 2, '--every', 1, '-o', '-'], /a file for each snapshot/],
    [['--max-pause', 0], /use --no-stop/],
    [['--max-pause', '1s'], /whole number/],
  ])('%j is refused', async (options, message) => {
    expect(await cli(['snapshot', jvm.pid, '-o', jvm.path('never'), ...options])).toMatchObject({
      status: 2,
      err: expect.stringMatching(message),
    });
  });

  test('a series whose JVM ends keeps what it has', async () => {
    const taking = snapshotBeside(jvm.pid, ['-o', jvm.path('cut'), '--count', 10, '--every', 600]);
    await expect.poll(() => existsSync(jvm.path('cut-01')), { timeout: 60_000 }).toBe(true);
    await setTimeout(500);
    jvm.child.kill('SIGKILL');
    expect(await taking).toMatchObject({
      status: 3,
      summary: { count: 1 },
      err: expect.stringMatching(/only 1 of 10.*ended/),
    });
  });
});

test.each(jdksOf(17))(
  'a JVM that is always collecting cannot be copied as it runs, and the image says so, on $name',
  (jdk) =>
    withJvm(jdk, ['-XX:+UseSerialGC'], async (jvm) => {
      await jvm.run('chain 200000', 'collect-forever');
      const torn = expect.objectContaining({ kind: 'torn', message: expect.stringContaining('moved objects') });
      expect(await json('snapshot', jvm.pid, '-o', jvm.path('out'), '--no-stop')).toMatchObject({
        status: 3,
        summary: { attempts: 8 },
        problems: [torn],
      });
      expect((await json('flags', jvm.path('out'))).problems).toContainEqual(torn);
    }),
);

const hasGuardRegions = release().localeCompare('6.13', 'en', { numeric: true }) >= 0;

test.runIf(hasGuardRegions).each(jdksOf(21))('a guard page is left out, and its neighbours are kept, on $name', (jdk) =>
  withCase(jdk, [], 'OddMappings guard', async (jvm) => {
    const guard = Number(jvm.log.at(-1));
    await ask('snapshot', jvm.pid, '-o', jvm.path('out'));
    withImage(jvm.path('out'), ({ raw: { memory } }) => {
      expect([memory.u8(guard - 1), memory.u8(guard + 4096)]).toEqual([0x5a, 0x5a]);
      expect(() => memory.u8(guard)).toThrow(/is not in the image/);
    });
  }),
);

test.each(jdksOf(8, 25))(
  'libjvm may be split by mprotect, and version 2 keeps what native frames need, on $name',
  (jdk) =>
    withCase(jdk, [], 'OddMappings split', async (jvm) => {
      expect(jvm.log.at(-1)).toBe('0');
      const start = Date.now();
      await ask('snapshot', jvm.pid, '-o', jvm.path('out'));
      await ask('verify', jvm.path('out'));
      const { summary } = await ask('info', jvm.path('out'));
      expect(Date.parse(summary.takenAt)).toBeGreaterThanOrEqual(start);
      expect(summary.residentBytes / residentBytes(jvm.pid)).toBeCloseTo(1, 1);
      expect([summary.paused, summary.memoryLimit]).toEqual([true, memoryLimitOf(jvm.pid)]);
      withImage(jvm.path('out'), ({ raw: { image, memory } }) => {
        const mapped = (pattern) => image.layout.mappings.find(({ path }) => pattern.test(path));
        expect(memory.bytes(mapped(/hsperfdata/).start, 4).toString('hex')).toBe('cafec0c0');
        for (const pattern of [/libOddMappings/, /libjvm/, /libc[.-]/]) {
          const { path, start: base } = mapped(pattern);
          const sections = spawnSync('readelf', ['-SW', path], { encoding: 'utf8' }).stdout;
          const [address, offset, size] = /\.eh_frame +\S+ +(\w+) (\w+) (\w+)/
            .exec(sections)
            .slice(1)
            .map((text) => Number(`0x${text}`));
          expect(
            memory.bytes(base + address, size).equals(readFileSync(path).subarray(offset, offset + size)),
            path,
          ).toBe(true);
        }
        expect(image.snapshot.symbols.get(mapped(/libOddMappings/).path).names.includes('fill_pages')).toBe(true);
      });
    }),
);
