// The single executable, with no Node in reach: in a bare root, beside a container, and as a JVM's own hook.

import { spawnSync } from 'node:child_process';
import { closeSync, existsSync, openSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { withCase } from '../support/cases.ts';
import { ask, DEMO, json, scratchFolder } from '../support/cli.ts';
import { namesOf } from '../support/incidents.ts';
import { copyOf, jdksOf, ROOT } from '../support/jdks.ts';
import { childOf, Jvm, withJvm } from '../support/jvm.ts';
import { withMcp } from '../support/mcp.ts';
import { finished, rise } from '../support/running.ts';
import { asUser, besideProcess, buildBinary, contained, inBareRoot, NOBODY } from '../support/sandboxes.ts';
import { TmuxPane } from '../support/tmux.ts';

let binary;
beforeAll(() => {
  binary = buildBinary();
}, 300_000);

const TMP = ['--perms', '1777', '--tmpfs', '/tmp'];
/** Only this machine may have debug files. */
const withoutLines = (row) =>
  row.frames ? { ...row, top: undefined, applicationFrame: undefined, frames: namesOf(row.frames) } : row;
const WHOLE = { status: 0, err: '', complete: true };

test('the build replaces only an earlier build', () => {
  const other = join(scratchFolder(), 'notes');
  writeFileSync(other, 'mine');
  const { status, stderr } = spawnSync(process.execPath, ['scripts/build-binary.mjs', other], {
    cwd: ROOT,
    encoding: 'utf8',
  });
  expect([status, stderr, readFileSync(other, 'utf8')]).toEqual([
    2,
    expect.stringMatching(/not an earlier build/),
    'mine',
  ]);
});

describe('in a read-only root, as a user with no name and no home', () => {
  const launcherWith = (...mounts) =>
    inBareRoot(binary, ['--ro-bind', dirname(DEMO.after), '/images', ...TMP, ...mounts], asUser(NOBODY));

  test('it unpacks an image, and its threads and kernels give the answers of the package', async () => {
    for (const words of [
      ['retained', '--jobs', 2],
      ['histo', '--live'],
      ['threads', '--mixed'],
    ]) {
      const [command, ...rest] = words;
      const answer = await finished([command, '/images/after.core.gz', ...rest, '--json'], {
        launcher: launcherWith(),
      });
      const expected = await json(command, DEMO.after, ...rest);
      expect([answer.status, answer.rows.map(withoutLines)]).toEqual([
        expected.status,
        expected.rows.map(withoutLines),
      ]);
      expect(answer.rows.length).toBeGreaterThan(3);
    }
  });

  test('it disassembles, and serves an assistant', async () => {
    const { code } = (await ask('methods', DEMO.after, 'java.lang.String', 'hashCode')).rows[0];
    const answer = await finished(['disassemble', '/images/after.core.gz', code, '--json'], {
      launcher: launcherWith(),
    });
    expect(answer).toMatchObject({ ...WHOLE, rows: (await ask('disassemble', DEMO.after, code)).rows });
    const { rows } = await withMcp(['/images/after.core.gz'], (call) => call('histo'), launcherWith());
    expect(rows[0].class).toBe('Shop$Session');
  });

  test('it writes a report and a heap dump, and reads that', async () => {
    const folder = scratchFolder();
    spawnSync('chown', [`${NOBODY}`, folder]);
    const run = (...words) => finished([...words, '--json'], { launcher: launcherWith('--bind', folder, '/out') });
    await run('triage', '/images/after.core.gz', '--html', '/out/report.html');
    expect(readFileSync(join(folder, 'report.html'), 'utf8')).toContain('Shop.sessions');
    expect(await run('hprof', '/images/after.core.gz', '-o', '/out/heap.hprof.gz')).toMatchObject(WHOLE);
    expect((await run('histo', '/out/heap.hprof.gz', '--jobs', 2)).rows.map((row) => row.class)).toContain(
      'Shop$Session',
    );
    expect(readdirSync(folder)).toEqual(['heap.hprof.gz', 'report.html']);
  });

  test('the inspector runs', async () => {
    const pane = new TmuxPane(['/images/after.core.gz'], 120, 40, {}, launcherWith());
    try {
      await pane.press([], /Shop\.sessions/);
      await pane.press([':histo', 'Enter'], /instances[\s\S]*62,000 .*Shop\$Session/i);
      await pane.press(['C-c'], /status 0/);
    } finally {
      pane.close();
    }
  });
});

test('it removes a half-written file for a process that is killed', () => {
  const path = join(scratchFolder(), 'half');
  writeFileSync(path, '');
  spawnSync(binary, ['--as-remover', path], { input: '' });
  expect(existsSync(path)).toBe(false);
});

describe.each(jdksOf(8, 17, 25))('a JVM of $name that is PID 1 of a container, as another user', (outside) => {
  const { jdk, options } = contained(outside);
  async function withContained(program, use) {
    const jvm = await new Jvm(jdk, [], options(...program)).until(/^ready/);
    const pid = childOf(jvm.pid);
    try {
      await use(pid, jvm);
    } finally {
      process.kill(pid, 'SIGKILL');
      await jvm.dispose();
    }
  }
  const LEAST_ROOT = ['--bounding-set=-all,+sys_ptrace,+dac_read_search'];
  const sidecar = (pid, user, mounts = []) => ({
    launcher: [...besideProcess(pid), ...inBareRoot(binary, mounts, user)],
  });

  test('is listed, and copied from the host and from a sidecar', () =>
    withContained(['Rising', 'a-secret'], async (pid, jvm) => {
      await rise(jvm, 'keep 10');
      expect(existsSync('/inside')).toBe(false);
      const host = { launcher: inBareRoot(binary, [], LEAST_ROOT) };
      const listed = (await finished(['ps', '--json'], host)).rows.find((row) => row.pid === pid);
      expect(listed).toMatchObject({ user: `${NOBODY}`, main: 'Rising', innerPid: 1, readable: true });
      expect(listed.resident).toBeGreaterThan(20e6);
      const stranger = sidecar(pid, asUser(NOBODY + 1), TMP);
      expect((await finished(['ps', '--json'], stranger)).rows).toMatchObject([
        { pid: 1, main: 'Rising', readable: false },
      ]);
      expect((await finished(['triage', '--pid'], stranger)).err).toMatch(/belongs to user 54321/);
      for (const [operands, place] of [
        [[pid], host],
        [[], sidecar(pid, ['--bounding-set=-all,+sys_ptrace,+dac_override'])],
        [[1], sidecar(pid, asUser(NOBODY), TMP)],
      ]) {
        const image = join(scratchFolder(), 'image.gz');
        const fd = openSync(image, 'w');
        const { status, err } = await finished(['snapshot', ...operands, '-o', '-', '--gzip', '--sample', 0], {
          ...place,
          stdio: ['ignore', fd, 'pipe'],
        });
        closeSync(fd);
        expect([status, err]).toEqual([0, expect.stringMatching(/pauseMs/)]);
        expect((await ask('retained', image)).summary.liveBytes).toBeGreaterThan(12e6);
        expect(JSON.stringify((await ask('threads', image, 'main', '--mixed')).rows)).toContain('JavaCalls::call');
        expect((await ask('files', image)).summary.open).toBeGreaterThan(2);
      }
    }));

  test('is examined by triage --pid, with no folder to write in', () =>
    withContained(['Starved'], async (pid) => {
      const answer = await finished(['triage', '--pid', 1, '--json'], sidecar(pid, LEAST_ROOT));
      expect(answer).toMatchObject({ ...WHOLE, summary: { pid: 1, snapshots: [{ file: null }] } });
      expect(answer.rows[0].kind).toBe('deadlock');
    }));
});

/** Debian's libjvm is stripped, as this copy's is. */
function stripped(jdk) {
  const copy = copyOf(jdk);
  spawnSync('sh', [
    '-c',
    'strip --remove-section=.gnu_debuglink -o "$0.new" "$0" && mv "$0.new" "$0"',
    join(copy.home, 'lib/server/libjvm.so'),
  ]);
  return copy;
}

const HOOKED = [
  ...jdksOf(8, 11, 17, 21, 27).map((jdk) => [jdk.name, () => jdk]),
  ...jdksOf(17).map((jdk) => ['17, stripped', () => stripped(jdk)]),
];

describe.each(HOOKED)('as a hook of %s', (_, jdkOf) => {
  const hook = (option) => `-XX:${option}=${binary} snapshot %p -o image`;

  test.each([
    ['fill', /^Thread "main" threw OutOfMemoryError \(Java heap space\) in Rising\.fillHeap .*Rising\.kept/],
    ['huge', /^Thread "main" threw OutOfMemoryError \(Requested array size exceeds VM limit\) in Rising\.main/],
  ])('OnOutOfMemoryError, for %s', (step, finding) =>
    withCase(jdkOf(), [hook('OnOutOfMemoryError')], 'Rising', async (jvm) => {
      await rise(jvm, 'threads 30');
      jvm.child.stdin.write(`${step}\n`);
      await jvm.exited;
      const { rows } = await ask('triage', jvm.path('image'));
      expect(rows[0]).toMatchObject({
        kind: 'out-of-memory',
        severity: 'high',
        finding: expect.stringMatching(finding),
      });
      expect(rows.slice(1).filter(({ severity, kind }) => severity !== 'low' && !kind.startsWith('heap-'))).toEqual([]);
    }),
  );

  test('OnError', () =>
    withJvm(jdkOf(), [hook('OnError')], async (jvm) => {
      await jvm.core('segv');
      const { rows } = await ask('triage', jvm.path('image'));
      expect(rows[0]).toMatchObject({
        kind: 'crash',
        finding: expect.stringMatching(/SIGSEGV at address \w+ in thread "main"/),
      });
    }));
});
