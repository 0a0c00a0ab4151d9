// `ps` and `triage --pid`.

import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CASES, withCase } from '../support/cases.ts';
import { ask, json, scratchFolder } from '../support/cli.ts';
import { jdksOf } from '../support/jdks.ts';
import { Jvm, residentBytes } from '../support/jvm.ts';
import { finished, rise, started } from '../support/running.ts';

/** A folder that is the program's working folder, home, cache and place for temporary files. */
function alone() {
  const cwd = scratchFolder();
  return { cwd, env: { HOME: cwd, TMPDIR: cwd, XDG_CACHE_HOME: cwd } };
}

describe.each(jdksOf(11, 25))('on $name', (jdk) => {
  test('ps names the class that a file of arguments has, and none of the arguments; several JVMs are listed', async () => {
    const file = join(scratchFolder(), 'options');
    writeFileSync(file, `-cp ${CASES} Rising`);
    const jvm = await new Jvm(jdk, [], { program: [`@${file}`, 'a-secret'] }).until(/^ready/);
    await withCase(jdk, [], 'Rising', async (other) => {
      await jvm.untilIdle();
      const row = (await ask('ps')).rows.find(({ pid }) => pid === jvm.pid);
      expect(row).toMatchObject({ main: 'Rising', innerPid: null, readable: true });
      expect(row.resident / residentBytes(jvm.pid)).toBeCloseTo(1, 1);
      const { status, err } = await json('snapshot', '-o', other.path('image'));
      expect([status, err]).toEqual([2, expect.stringContaining(`${jvm.pid} (Rising, of `)]);
    }).finally(() => jvm.dispose());
  });

  test('a second snapshot shows what grows, and nothing is left behind', () =>
    withCase(jdk, ['-Xmx256m'], 'Rising', async (jvm) => {
      await rise(jvm, 'keep 20', 'native');
      const place = alone();
      const { status, out } = await finished(['triage', '--pid', jvm.pid, '--all'], place);
      expect(status).toBe(0);
      expect(out).toMatch(new RegExp(`coldspot diff jvm-${jvm.pid}.core jvm-${jvm.pid}-later.core --only footprint`));
      expect(out).toMatch(/was paused for \d+ and \d+ ms. Nothing was kept/);
      expect(readdirSync(place.cwd)).toEqual([]);
    }));

  test('-o keeps the snapshots, and overwrites nothing', () =>
    withCase(jdk, [], 'Rising', async (jvm) => {
      const words = [
        'triage',
        '--pid',
        jvm.pid,
        '--every',
        1,
        '-o',
        jvm.path('app.core.gz'),
        '--html',
        jvm.path('app.html'),
      ];
      const { summary, rows } = await ask(...words);
      const files = summary.snapshots.map(({ file }) => file);
      expect(files).toEqual([jvm.path('app.core.gz'), jvm.path('app-later.core.gz')]);
      expect(rows).toEqual((await ask('triage', ...files)).rows);
      expect(readFileSync(jvm.path('app.html'), 'utf8')).toContain('app-later.core.gz');
      expect(await json(...words.slice(0, -2))).toMatchObject({
        status: 2,
        err: expect.stringMatching(/already exists/),
      });
    }));

  test('a kill leaves nothing behind', () =>
    withCase(jdk, [], 'Rising', async (jvm) => {
      const place = alone();
      const { child, ended } = started(['triage', '--pid', jvm.pid, '--every', 60], place);
      const written = () => Number(/^wchar: (\d+)/m.exec(readFileSync(`/proc/${child.pid}/io`, 'utf8'))[1]);
      await expect.poll(written, { timeout: 60_000 }).toBeGreaterThan(5e6);
      child.kill('SIGKILL');
      await ended;
      expect(readdirSync(place.cwd)).toEqual([]);
      await rise(jvm, 'ping');
    }));
});
