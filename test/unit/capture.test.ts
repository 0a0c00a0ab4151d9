import { memfs } from 'memfs';
import { expect, test } from 'vitest';
import { seriesPaths } from '../../agent/export/snapshot/series.ts';
import { cpuQuotaOf, memoryLimitOf } from '../../agent/process/live/control-group.ts';
import { cli, program, scratchFolder, VERSION_1 } from '../support/cli.ts';

test.each([
  ['version 2, set on a parent', '0::/a/b', { 'a/memory.max': '4096\n', 'a/b/memory.max': 'max\n' }, 4096],
  ['version 2, the least', '0::/a/b', { 'a/memory.max': '8192', 'a/b/memory.max': '4096' }, 4096],
  ['version 1', '5:cpu:/\n4:memory:/a\n0::/', { 'memory/a/memory.limit_in_bytes': '4096' }, 4096],
  ['version 1, none', '4:memory:/', { 'memory/memory.limit_in_bytes': '9223372036854771712' }, undefined],
  ['a group outside ours', '0::/../other', { 'memory.max': '4096' }, undefined],
])('the memory limit: %s', (_, groups, files, expected) => {
  const { fs } = memfs({ '/proc/7/cgroup': `${groups}\n`, '/sys/fs/cgroup': files });
  expect(memoryLimitOf(7, fs)).toBe(expected);
});

test.each([
  ['version 2, the least', '0::/a/b', { 'a/cpu.max': '150000 100000\n', 'a/b/cpu.max': 'max 100000\n' }, 1.5],
  ['version 1', '5:cpu,cpuacct:/a', { 'cpu/a/cpu.cfs_quota_us': '300000\n', 'cpu/a/cpu.cfs_period_us': '100000\n' }, 3],
  ['version 1, none', '5:cpu:/', { 'cpu/cpu.cfs_quota_us': '-1\n', 'cpu/cpu.cfs_period_us': '100000\n' }, undefined],
])('the quota of cores: %s', (_, groups, files, expected) => {
  const { fs } = memfs({ '/proc/7/cgroup': `${groups}\n`, '/sys/fs/cgroup': files });
  expect(cpuQuotaOf(7, fs)).toBe(expected);
});

test.each([
  ['app.core.gz', 'app-01.core.gz'],
  ['a.b/app', 'a.b/app-01'],
  ['app.GZ', 'app-01.GZ'],
  ['app.2026.12.core', 'app.2026.12-01.core'],
  ['.core', '.core-01'],
])('a series named %s starts with %s', (path, first) => expect(seriesPaths(path, 12)[0]).toBe(first));

test('the options for a running JVM are refused for an image', async () => {
  const { err } = await cli(['snapshot', VERSION_1.after, '-o', `${scratchFolder()}/out`, '--no-stop']);
  expect(err).toMatch(/--no-stop is for a running JVM/);
});

test('reading an image starts no program but Node', () => {
  const spy = `import children from 'node:child_process';
    for (const name of ['spawn', 'spawnSync', 'exec', 'execSync', 'execFile', 'execFileSync']) {
      const original = children[name];
      children[name] = (...words) => { process._rawDebug(words[0]); return original(...words); };
    }`;
  const env = {
    XDG_CACHE_HOME: scratchFolder(),
    NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(spy)}`,
  };
  const { status, stderr } = program(['snapshot', VERSION_1.after, '-o', `${scratchFolder()}/out.gz`], { env });
  expect([status, new Set(stderr.trim().split('\n'))]).toEqual([0, new Set([process.execPath])]);
});
