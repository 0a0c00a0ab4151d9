import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { openImage, Task, writeHprof } from '../../agent/api/index.ts';
import { ask, cli } from '../support/cli.ts';
import { VISUALVM_READER } from '../support/hprof.ts';
import { collectorCases, jdks, jdksOf, RECENT, REQUIRED_MAJORS, ROOT, sample } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';

function readWithVisualVm(file) {
  const words = [
    '-Dstdout.encoding=UTF-8',
    '-XX:TieredStopAtLevel=1',
    '-cp',
    VISUALVM_READER,
    join(ROOT, 'test/support/ReadHprof.java'),
    file,
  ];
  const lines = execFileSync(jdks.at(-1).tool('java'), words, { encoding: 'utf8' }).trim().split('\n');
  return Object.fromEntries(lines.map((line) => line.split('\t')));
}

describe.runIf(process.env.CI === 'true' || existsSync(VISUALVM_READER))("VisualVM's reader", () => {
  test.each(jdksOf(17))("opens a redacted copy of the JVM's own dump, with the same counts: $name", (jdk) =>
    withJvm(jdk, [], async (jvm) => {
      await jvm.run('populate', 'threads', 'dirty');
      jvm.jcmd('GC.heap_dump', jvm.path('dump'));
      await ask('redact', jvm.path('dump'), '-o', jvm.path('redacted'));
      const [whole, redacted] = ['dump', 'redacted'].map((name) => readWithVisualVm(jvm.path(name)));
      const counts = (read) => Object.entries(read).filter(([key]) => key.startsWith('count '));
      expect(counts(redacted)).toEqual(counts(whole));
      expect(counts(whole).length).toBeGreaterThan(100);
      expect([whole.s, redacted.s]).toEqual(['-300', '0']);
    }),
  );

  test.each(
    sample([
      ...collectorCases(['G1'], jdksOf(...REQUIRED_MAJORS)),
      ...collectorCases(['generational ZGC'], jdksOf(...RECENT)),
      ...jdksOf(...RECENT).map((jdk) => ({
        jdk,
        flags: ['-XX:+UseSerialGC', '-XX:+UseCompactObjectHeaders'],
        title: 'compact headers',
      })),
    ]),
  )('agrees on counts, values and roots: $title', ({ jdk, flags }) =>
    withJvm(jdk, flags, async (jvm) => {
      const core = await (
        await jvm.run('populate', 'threads', ...(jdk.major >= 21 ? ['virtual'] : []), 'gc', 'dirty')
      ).core();
      const file = jvm.path('heap.hprof');
      const { summary } = await ask('hprof', core, '-o', file);
      const histogram = await ask('histo', core);
      expect(summary.objects).toBe(histogram.summary.instances);
      const read = readWithVisualVm(file);
      // JDK 20 names its filler arrays with no bracket, and a dump has them as int[].
      for (const row of histogram.rows.filter(
        ({ class: name }) => /^[^[/;]+$/.test(name) && name !== 'java.lang.Class',
      ))
        expect(read[`count ${row.class}`], row.class).toBe(`${row.instances}`);
      expect(Object.entries(read).filter(([key]) => key.startsWith('count Workload$$Lambda'))).toMatchObject([
        [expect.any(String), '1'],
      ]);
      expect(read).toMatchObject({
        'count byte[]': `${histogram.rows.find((row) => row.class === '[B').instances}`,
        'count Workload$Holder[]': '1',
        ...{
          b: '-7',
          s: '-300',
          c: 'é',
          z: 'true',
          i: '-123456',
          j: '9007199254740993',
          f: '1.5',
          d: '-2.25',
          boxed: '42',
        },
        text: jdk.major === 8 ? '[p, l, a, i, n]' : '[112, 108, 97, 105, 110]',
        humongous: '400000 -5',
        wide: 'Workload$Young',
        local: 'Workload.main Workload.java',
        reachable: 'true',
      });
    }),
  );

  test.each(jdksOf(21))('reads a dump without garbage, and one whose longest array was cut', (jdk) =>
    withJvm(jdk, ['-XX:+UseSerialGC'], async (jvm) => {
      const core = await (await jvm.run('populate', 'dirty', 'weak')).core();
      await ask('hprof', core, '--live', '-o', jvm.path('live'));
      expect(readWithVisualVm(jvm.path('live'))).toMatchObject({
        // That of the soft reference.
        'count Workload$OnlyWeak': '1',
        'count Workload$Node': '10000',
      });

      const [vm, task] = [openImage(core), new Task()];
      expect(writeHprof(vm, { path: jvm.path('cut') }, task, { longestRecord: 3_000_025 }).cutArrays).toBe(1);
      vm.close();
      expect(task.problems).toMatchObject([
        { kind: 'array-cut', message: expect.stringContaining('from 400000 to 375000') },
      ]);
      expect(readWithVisualVm(jvm.path('cut'))).toMatchObject({
        humongous: '375000 0',
        'count Workload$Node': '10000',
      });
    }),
  );
});

test.each(jdksOf(21))('a dump is private, gzipped on request, and replaces nothing unasked', (jdk) =>
  withJvm(jdk, ['-XX:+UseSerialGC'], async (jvm) => {
    const core = await jvm.core();
    const [plain, packed] = ['heap', 'heap.gz'].map((name) => jvm.path(name));
    for (const file of [plain, packed]) await ask('hprof', core, '-o', file);
    // The header ends with the time of writing.
    expect(gunzipSync(readFileSync(packed)).subarray(31).equals(readFileSync(plain).subarray(31))).toBe(true);
    expect(statSync(plain).mode & 0o777).toBe(0o600);
    expect(await cli(['hprof', core, '-o', plain])).toMatchObject({
      status: 2,
      err: expect.stringContaining('--force'),
    });
    expect(await cli(['hprof', core, '-o', core, '--force'])).toMatchObject({
      status: 2,
      err: expect.stringContaining('the image being read'),
    });
  }),
);
