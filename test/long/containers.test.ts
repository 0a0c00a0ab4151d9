// coldspot inside a container's limits, where it must never get the JVM killed.

import { spawnSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withCase } from '../support/cases.ts';
import { ask, PROGRAM, rowsBy, scratchFolder } from '../support/cli.ts';
import { canMakeGroups, withGroup } from '../support/control-groups.ts';
import { jdksOf } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';
import { snapshotBeside } from '../support/pauses.ts';

const MIB = 2 ** 20;
const onTmpfs = (folder) => ['unshare', '-m', 'sh', '-c', 'mount -t tmpfs -o size=4g none "$0" && exec "$@"', folder];
const killsIn = (group) => Number(/^oom_kill (\d+)/m.exec(group.read('memory.oom_control'))[1]);

describe.runIf(canMakeGroups).each(jdksOf(21))('on $name', (jdk) => {
  /** A JVM that leaves about this much of its container free. */
  const withFullContainer = (freeMiB, use, flags = []) =>
    withGroup({ 'memory.limit_in_bytes': 2048 * MIB }, (group) =>
      withJvm(
        jdk,
        ['-Xmx500m', '-XX:+UseSerialGC', ...flags],
        async (jvm) => {
          await jvm.run('big 6000000');
          const used = Number(/^total_rss (\d+)/m.exec(group.read('memory.stat'))[1]);
          writeFileSync(join(group.folders.memory, 'memory.limit_in_bytes'), `${used + freeMiB * MIB}`);
          await use(jvm, group);
          await jvm.run('ping');
          expect(killsIn(group)).toBe(0);
        },
        group,
      ),
    );

  test('a copy that is larger than the free memory goes through the disk, and a graph that would not fit is refused', () =>
    withFullContainer(150, async (jvm, { launcher }) => {
      for (const name of ['image', 'image.gz'])
        expect(await snapshotBeside(jvm.pid, ['-o', jvm.path(name)], { launcher })).toMatchObject({
          status: 0,
          err: '',
        });
      const inside = (command) =>
        spawnSync(launcher[0], [...launcher.slice(1), process.execPath, PROGRAM, command, jvm.path('image')], {
          encoding: 'utf8',
        });
      expect(inside('histo')).toMatchObject({
        status: 0,
        stdout: expect.stringMatching(/ 1500000 .* Workload\$Node /),
      });
      expect(inside('retained')).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(/of memory.*container with more/),
      });
    }));

  test('a spool on a tmpfs that would not fit is refused before the pause', () =>
    withFullContainer(200, async (jvm, group) => {
      const folder = scratchFolder();
      const options = { launcher: [...group.launcher, ...onTmpfs(folder)], env: { ...process.env, TMPDIR: folder } };
      for (const [output, remedy] of [
        [`${folder}/out`, 'write to a disk'],
        ['-', 'set TMPDIR'],
      ])
        expect(await snapshotBeside(jvm.pid, ['-o', output], options)).toMatchObject({
          status: 2,
          err: expect.stringMatching(new RegExp(`is on a tmpfs.*MB of memory.*${remedy}`)),
        });
    }));

  test.each([20, 70])('a container with only %i MiB free is told so', (freeMiB) =>
    withFullContainer(freeMiB, async (jvm, { launcher }) => {
      const folder = scratchFolder();
      expect(await snapshotBeside(jvm.pid, ['-o', `${folder}/out`], { launcher })).toMatchObject({
        status: 2,
        err: expect.stringMatching(/of memory.*container/),
      });
      expect(readdirSync(folder)).toEqual([]);
    }),
  );

  test('a copy in a collection, which takes the whole heap, is refused if that does not fit on its tmpfs', () =>
    withFullContainer(
      850,
      async (jvm, group) => {
        jvm.stopAt(['GenMarkSweep::invoke_at_safepoint'], jvm.jcmdLine('GC.run'));
        const folder = scratchFolder();
        const answer = await snapshotBeside(jvm.pid, ['-o', `${folder}/out`], {
          launcher: [...group.launcher, ...onTmpfs(folder)],
        });
        jvm.child.kill('SIGCONT');
        expect(answer).toMatchObject({
          status: 2,
          err: expect.stringMatching(/is on a tmpfs, so the copy needs about \d{4} MB/),
        });
      },
      ['-Xms1200m', '-Xmx1200m', '-XX:+AlwaysPreTouch'],
    ));

  test("coldspot's own work is not taken for the JVM's throttling", () =>
    withGroup({ 'cpu.cfs_quota_us': 50_000 }, (group) =>
      withJvm(
        jdk,
        [],
        async (jvm) => {
          expect((await snapshotBeside(jvm.pid, ['-o', jvm.path('image'), '--sample', 2], group)).err).toBe('');
          const { rows } = await ask('process', jvm.path('image'), '--only', 'limits');
          expect(rowsBy(rows, 'name').throttledPercent.value).toBe('0');
        },
        group,
      ),
    ));

  test('with a quota of one core, a host of 64 gets no threads to copy or compress', () =>
    withJvm(jdk, ['-Xmx500m'], async (jvm) => {
      await jvm.run('ballast 100');
      const manyCores = `import os from 'node:os'; os.availableParallelism = () => 64;
        process.on('worker', () => process._rawDebug('thread'));`;
      const env = { ...process.env, NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(manyCores)}` };
      const threadsWith = async (launcher) =>
        (await snapshotBeside(jvm.pid, ['-o', jvm.path('out.gz'), '--force'], { launcher, env })).err.match(/thread/g)
          .length;
      expect(await threadsWith([])).toBeGreaterThan(8);
      // The one is the tracer.
      expect(await withGroup({ 'cpu.cfs_quota_us': 100_000 }, ({ launcher }) => threadsWith(launcher))).toBe(1);
    }));

  test("a sidecar records the JVM's limits and throttling, and not its own", () =>
    withGroup({ 'memory.limit_in_bytes': 4096 * MIB, 'cpu.cfs_quota_us': 30_000, 'pids.max': 300 }, (container) =>
      withGroup({ 'memory.limit_in_bytes': 256 * MIB }, (sidecar) =>
        withCase(
          jdk,
          [],
          'OpenFiles',
          async (jvm) => {
            // As in Docker, the sidecar has its own group at the top of its mount.
            const ownMount = [
              'unshare',
              '-m',
              'sh',
              '-c',
              'mount --bind "$0" /sys/fs/cgroup/memory && exec "$@"',
              sidecar.folders.memory,
            ];
            const launcher = [...sidecar.launcher, ...ownMount];
            expect((await snapshotBeside(jvm.pid, ['-o', jvm.path('image'), '--sample', 1], { launcher })).err).toBe(
              '',
            );
            const { rows } = await ask('process', jvm.path('image'), '--only', 'limits');
            const limits = Object.fromEntries(rows.map(({ name, value }) => [name, Number(value)]));
            expect(limits).toMatchObject({ memoryBytes: 4096 * MIB, cores: 0.3, tasks: 300 });
            expect(limits.throttledPercent).toBeGreaterThan(0);
          },
          container,
        ),
      ),
    ));
});
