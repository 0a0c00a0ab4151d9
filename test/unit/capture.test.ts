import { spawnSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { memfs } from 'memfs';
import { expect, test } from 'vitest';
import { traceObstacle } from '../../agent/capture/process/permissions.ts';
import { oldestLiveThreadOf, threadIdsOf } from '../../agent/capture/process/proc-status.ts';
import { parseResidentSizes } from '../../agent/capture/process/resident-sizes.ts';
import { seriesPaths } from '../../agent/capture/series.ts';
import { decodeSnapshotNotes, encodeSnapshotNotes } from '../../agent/formats/elf/snapshot-notes.ts';
import { cpuQuotaOf, memoryGroupsOf, memoryLimitOf, throttlingOf } from '../../agent/io/control-group.ts';
import { ask, cli, json, program, scratchFolder, VERSION_1, VERSION_2 } from '../support/cli.ts';
import { ROOT } from '../support/jdks.ts';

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

test("a sidecar does not take the top of its own mount for the JVM's group", () => {
  const { fs } = memfs({
    '/proc/7/cgroup': '4:memory:/docker/jvm\n',
    '/sys/fs/cgroup/memory/memory.limit_in_bytes': '256',
    '/proc/7/root/sys/fs/cgroup/memory/memory.limit_in_bytes': '4096',
  });
  expect(memoryLimitOf(7, fs)).toBe(4096);
});

test('in version 2, the cache of files counts as free, and a tmpfs does not; throttling is in microseconds', () => {
  const files = {
    'memory.max': '1000\n',
    'memory.current': '900\n',
    'memory.stat': 'anon 500\nfile 400\nshmem 100\ninactive_file 200\nactive_file 100\n',
    'cpu.max': '50000 100000\n',
    'cpu.stat': 'usage_usec 9\nnr_periods 40\nnr_throttled 30\nthrottled_usec 2500\n',
  };
  const { fs } = memfs({ '/proc/7/cgroup': '0::/\n', '/sys/fs/cgroup': files });
  expect(memoryGroupsOf(7, fs).map((group) => group.freeBytes())).toEqual([400]);
  expect(throttlingOf(7, fs)).toEqual({ periods: 40, throttledPeriods: 30, throttledMs: 2.5 });
});

const status = ({ uid = 1000, gid = 1000, capabilities = 0, seccomp = 0 }) =>
  `Uid:\t${`${uid}\t`.repeat(4)}\nGid:\t${`${gid}\t`.repeat(4)}\nCapPrm:\t${capabilities}\nCapEff:\t${capabilities}\nSeccomp:\t${seccomp}\n`;

test.each([
  [{}, { uid: 7 }, 0, /belongs to user 7; run as that user, or run as root/],
  [{}, { gid: 7 }, 0, /belongs to group 7/],
  [{}, {}, 1, /ptrace_scope is 1/],
  [{ capabilities: 80000 }, {}, 3, /ptrace_scope is 3.*everyone/],
  [{}, { capabilities: 400 }, 0, /capabilities that we lack/],
  [{}, {}, 0, /not dumpable/],
  [{ capabilities: 80000, seccomp: 2 }, { uid: 7 }, 1, /^our seccomp profile/],
  [{ capabilities: 80000 }, { uid: 7 }, 1, /^we have CAP_SYS_PTRACE, so AppArmor/],
])('what keeps %j from tracing %j, with ptrace_scope %i', (own, other, scope, expected) =>
  expect(traceObstacle({ ownStatus: status(own), otherStatus: status(other), scope })).toMatch(expected),
);

test('without koffi, images are read and written, and a capture says what it needs', () => {
  const folder = scratchFolder();
  for (const name of ['dist', 'package.json']) cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  const env = { ...process.env, NODE_PATH: '' };
  const bare = (...words) =>
    spawnSync(process.execPath, [join(folder, 'dist/coldspot.cjs'), ...words], { encoding: 'utf8', env });
  expect(bare('snapshot', VERSION_2, '-o', join(folder, 'out.gz'))).toMatchObject({ status: 0, stderr: '' });
  expect(bare('snapshot', `${process.pid}`, '-o', join(folder, 'never'))).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/needs the package koffi.*optional dependencies/),
  });
});

test('a snapshot that was taken with SIGSTOP is whole, but for what a running thread could hold', async () => {
  for (const command of ['info', 'histo', 'threads', 'verify', 'classes']) await ask(command, VERSION_2);
  const output = `${scratchFolder()}/dump`;
  for (const [command, ...rest] of [['histo', '--live'], ['retained'], ['triage'], ['hprof', '--live', '-o', output]])
    expect(await json(command, VERSION_2, ...rest), command).toMatchObject({
      status: 3,
      problems: [{ kind: 'registers-missing' }],
    });
});

test('a batch cannot stream a file among its answers', async () => {
  expect(await cli(['batch', VERSION_2], 'hprof -o -')).toMatchObject({
    status: 2,
    err: expect.stringContaining("give a file's name"),
  });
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

test('a pool can be closed at any moment of its start', () => {
  const program = `import { WorkerPool } from './agent/io/worker-pool.ts'; import { TRACE } from './agent/capture/process/tracer.ts';
    import { sleep } from './agent/base/waiting.ts';
    for (let delay = 0; delay < 60; delay += 2) { const pool = new WorkerPool(TRACE, 1); sleep(delay); pool.close(); }`;
  const { outputFiles } = buildSync({
    stdin: { contents: program, resolveDir: ROOT },
    bundle: true,
    platform: 'node',
    format: 'esm',
    write: false,
  });
  const run = spawnSync(process.execPath, ['--input-type=module'], {
    input: outputFiles[0].text,
    cwd: ROOT,
    encoding: 'utf8',
  });
  expect(run).toMatchObject({ status: 0, stderr: '' });
});

test("a process's first thread is listed first, whatever the ids of the others", () => {
  const last = Math.max(...threadIdsOf(process.pid));
  expect([threadIdsOf(last)[0], oldestLiveThreadOf(last)]).toEqual([last, last]);
});

test("the views of ZGC's heap are each as resident as all of them together", () => {
  const mapping = (start, offset, name, resident, share) =>
    `${start}000-${start}fff rw-s ${offset} 00:01 7 ${name}\nRss: ${resident} kB\nPss: ${share} kB\nPss_Dirty: 1 kB\nSwap: 0 kB\n`;
  const heap = '/memfd:java_heap (deleted)';
  const smaps = [
    mapping(4, '00000000', heap, 60, 50),
    mapping(5, '00200000', heap, 8, 8),
    mapping(8, '00000000', heap, 40, 30),
    mapping('a', '00000000', '/lib/libc.so.6', 20, 2),
  ].join('');
  expect(parseResidentSizes(smaps).map(({ resident }) => resident / 1024)).toEqual([80, 8, 80, 20]);
});

test('a mapping that the kernel lists again, after it has grown or merged, counts once', () => {
  const mapping = (start, end, resident) =>
    `${start}000-${end}000 rw-p 00000000 00:00 0 \nRss: ${resident} kB\nPss: ${resident} kB\nSwap: 0 kB\n`;
  const listed = [
    [1, 2, 4],
    [2, 3, 4],
    [3, 4, 4],
    [2, 5, 12],
    [5, 8, 0],
    [7, 9, 8],
  ];
  const sizes = parseResidentSizes(listed.map((each) => mapping(...each)).join(''));
  expect(sizes.map(({ start, end, resident }) => [start / 4096, end / 4096, resident / 1024])).toEqual([
    [1, 2, 4],
    [2, 5, 12],
    [5, 7, 0],
    [7, 9, 8],
  ]);
});

test('a snapshot that has a mapping twice gives it once', () => {
  const [short, grown] = [8192, 12_288].map((end) => ({ start: 4096, end, resident: end - 4096, swapped: 0 }));
  const capture = { takenAt: 1, wasRunning: false, residentSizes: [short, grown] };
  expect(
    decodeSnapshotNotes(encodeSnapshotNotes({ symbols: [], problems: [], capture })).capture.residentSizes,
  ).toEqual([grown]);
});
