// `snapshot --when`, on JVMs that use more and more of something.

import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { withCase } from '../support/cases.ts';
import { ask, json, rowsBy, scratchFolder } from '../support/cli.ts';
import { canMakeGroups, withGroup } from '../support/control-groups.ts';
import { collectorCases, jdksOf, sample } from '../support/jdks.ts';
import { finished, rise, started, untilLooked } from '../support/running.ts';
import { snapshotOfCase } from '../support/triage.ts';

const MIB = 2 ** 20;
const when = (jvm, condition, ...more) => [
  'snapshot',
  jvm.pid,
  '--when',
  condition,
  '-o',
  jvm.path('image'),
  '--json',
  ...more,
];
const sizeIn = (trigger) => MIB * /at ([\d.]+) MiB$/.exec(trigger)[1];

/** The condition must not hold for so many looks, and must once the JVM has taken these steps. */
async function triggerAfter(jvm, condition, steps, looks = 5) {
  const watcher = started(when(jvm, condition, '--sample', 0));
  await untilLooked(watcher, looks);
  expect([watcher.child.exitCode, existsSync(jvm.path('image'))]).toEqual([null, false]);
  await rise(jvm, ...steps);
  const { status, err, summary } = await watcher.ended;
  expect([status, err]).toEqual([0, '']);
  return summary.trigger;
}

const COLLECTING = collectorCases().filter(({ collector }) => collector !== 'Epsilon');

test.each(sample(COLLECTING))(
  'heap is met by what is kept, and not by garbage, with $collector on $jdk.name',
  ({ jdk, flags }) =>
    withCase(jdk, [...flags, '-Xms256m', '-Xmx256m'], 'Rising', async (jvm) => {
      await rise(jvm, 'churn');
      const used = sizeIn(await triggerAfter(jvm, 'heap>40%', ['keep 55'], 40));
      expect(used).toBeGreaterThan(0.4 * 256 * MIB);
      const { summary } = await ask('histo', jvm.path('image'), '--live');
      expect(summary.bytes).toBeGreaterThan(0.4 * 256 * MIB);
    }),
);

describe.each(jdksOf(8, 25))('on $name', (jdk) => {
  test.each(['Serial', 'G1'])('garbage that reaches the old generation of %s does not meet heap', (collector) =>
    withCase(jdk, [`-XX:+Use${collector}GC`, '-Xms256m', '-Xmx256m', '-Xmn16m'], 'Rising', async (jvm) => {
      await rise(jvm, 'linger 10', 'churn');
      await triggerAfter(jvm, 'heap>40%', ['keep 50'], 50);
    }),
  );

  test('threads, and descriptors in percent of their limit', () =>
    withCase(
      jdk,
      [],
      'Rising',
      async (jvm) => {
        expect(await triggerAfter(jvm, ' Threads > 200 ', ['threads 200'])).toMatch(/^threads>200 at 2\d\d$/);
        const watcher = started([...when(jvm, 'cpu>95%', '--when', 'fds>90%', '--force')]);
        await untilLooked(watcher, 3);
        await rise(jvm, 'files 460');
        expect((await watcher.ended).summary.trigger).toMatch(/^fds>90% at 4[5-7]\d$/);
        expect((await ask('files', jvm.path('image'))).summary).toMatchObject({ limit: 500 });
      },
      { launcher: ['/usr/bin/prlimit', '--nofile=500'] },
    ));
});

describe.each(jdksOf(21))('on $name', (jdk) => {
  test('a percentage of the heap leaves out the survivor spaces, which Parallel cannot fill', () =>
    withCase(
      jdk,
      ['-XX:+UseParallelGC', '-XX:-UseAdaptiveSizePolicy', '-Xmn48m', '-XX:SurvivorRatio=1'],
      'Rising',
      async (jvm) => {
        // The old generation and eden are 96 MiB, three quarters of the heap.
        const watcher = started(when(jvm, 'heap>85% or threads>999'));
        await untilLooked(watcher, 3);
        await rise(jvm, 'keep 74', 'churn');
        expect(sizeIn((await watcher.ended).summary.trigger) / MIB).toBeGreaterThan(0.85 * 96);
      },
    ));

  test('cpu goes with a series, whose snapshots name the thread', () =>
    withCase(jdk, [], 'Rising', async (jvm) => {
      const watcher = started(when(jvm, 'cpu>20%', '--count', 2, '--every', 1));
      await untilLooked(watcher, 25);
      expect(readdirSync(jvm.folder).filter((name) => name.startsWith('image'))).toEqual([]);
      await rise(jvm, 'spin');
      const { rows } = await watcher.ended;
      expect(rows.map(({ trigger }) => trigger)).toEqual(Array(2).fill(expect.stringMatching(/^cpu>20% at \d+%$/)));
      const threads = rowsBy((await json('threads', rows[1].file)).rows, 'name');
      expect(threads.spinner.cpuPercent).toBeGreaterThan(10);
    }));

  test('waiting never stops a thread, and ends clearly with the JVM', () =>
    withCase(jdk, [], 'Rising', async (jvm) => {
      await jvm.untilIdle();
      // The launcher's thread only waits for the end, so a stop would be its only context switch.
      const switches = () => /^voluntary_ctxt.*/m.exec(readFileSync(`/proc/${jvm.pid}/status`, 'utf8'))[0];
      const before = switches();
      const watcher = started(when(jvm, 'heap>90%,rss>4g,cpu>99%,threads>999,fds>99%'));
      await untilLooked(watcher, 5);
      expect(switches()).toBe(before);
      jvm.child.kill('SIGKILL');
      expect(await watcher.ended).toMatchObject({
        status: 2,
        err: expect.stringMatching(/ended before heap>90% or .* held, so nothing was written/),
      });
      expect(existsSync(jvm.path('image'))).toBe(false);
    }));

  test('what cannot be measured, can never hold or cannot be written is refused at once', () =>
    withCase(jdk, ['-XX:+UseEpsilonGC'], 'Rising', async (jvm) => {
      for (const [words, cause] of [
        [when(jvm, 'heap>80%'), /Epsilon never collects/],
        [when(jvm, 'fds>100%'), /can never hold/],
        [when(jvm, 'cpu>100000%'), /can never hold/],
        [['snapshot', jvm.pid, '--when', 'threads>999', '-o', '/no/such/folder/image'], /folder does not exist/],
      ])
        expect(await finished(words)).toMatchObject({ status: 2, err: expect.stringMatching(cause) });
    }));

  test("ZGC's three views of its heap count once", () =>
    withCase(jdk, ['-XX:+UseZGC', '-Xmx256m'], 'Rising', async (jvm) => {
      await rise(jvm, 'keep 60', 'linger 5', 'churn');
      const counted = () => 1024 * /RssShmem:\s*(\d+)/.exec(readFileSync(`/proc/${jvm.pid}/status`, 'utf8'))[1];
      await expect.poll(counted, { timeout: 60_000 }).toBeGreaterThan(400 * MIB);
      const { resident } = (await ask('ps')).rows.find(({ pid }) => pid === jvm.pid);
      expect(resident).toBeGreaterThan(200 * MIB);
      expect(resident).toBeLessThan(390 * MIB);
    }));
});

describe.runIf(canMakeGroups).each(jdksOf(11, 25))('in a container, on $name', (jdk) => {
  const withRisingIn = (limit, use) =>
    withGroup({ 'memory.limit_in_bytes': limit }, (group) =>
      withCase(jdk, ['-XX:+UseSerialGC'], 'Rising', (jvm) => use(jvm, group), group),
    );

  test('a leak of native memory is caught before the limit, and triage names it', () =>
    withRisingIn(512 * MIB, async (jvm) => {
      const image = `${scratchFolder()}/image`;
      const watcher = started(['snapshot', jvm.pid, '--when', 'rss>70%', '-o', image, '--json']);
      await untilLooked(watcher, 3);
      await rise(jvm, 'native');
      const { summary } = await watcher.ended;
      expect(sizeIn(summary.trigger)).toBeGreaterThan(0.699 * 512 * MIB);
      const [first] = (await ask('triage', image)).rows;
      expect(first).toMatchObject({
        kind: 'native-memory',
        finding: expect.stringMatching(/Deflater.*Rising\.kept/),
      });
    }));

  test('a container that a leak has filled is one finding, which names the leak', () =>
    withRisingIn(1024 * MIB, async (jvm, group) => {
      await rise(jvm, 'deflaters 1500');
      await jvm.untilIdle();
      // This also has the few megabytes that were written in mapped files, which triage leaves out.
      const own = 1024 * /RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${jvm.pid}/status`, 'utf8'))[1];
      writeFileSync(`${group.folders.memory}/memory.limit_in_bytes`, `${Math.round(own / 0.93)}`);
      const { rows } = await ask('triage', await snapshotOfCase(jvm));
      expect(rows).toMatchObject([
        {
          kind: 'native-memory',
          finding: expect.stringMatching(/Deflater.*Rising\.kept.* The container's memory is (8[6-9]|9[0-4])% full/),
        },
      ]);
    }));
});
