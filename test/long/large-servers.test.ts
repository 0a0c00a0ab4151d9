import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { withCase } from '../support/cases.ts';
import { ask, PROGRAM, rowsBy } from '../support/cli.ts';
import { withVm } from '../support/damage.ts';
import { jdks, jdksOf, sample } from '../support/jdks.ts';

// With paths of 700 bytes, this many pass the 4 MiB at which Linux leaves its list of files out of a core.
const FILES = 7000;

test.each([...new Set([...jdksOf(8), ...sample(jdks)])])('a JVM that maps thousands of files, on $name', (jdk) =>
  withCase(jdk, [], `ManyMappings ${FILES}`, async (jvm) => {
    const buffersIn = async (image) =>
      rowsBy((await ask('footprint', image, '--by', 'buffers')).rows, 'owner')['ManyMappings.KEPT'].count;
    const snapshot = jvm.path('snapshot');
    const limited = ['--nofile=128', process.execPath, PROGRAM, 'snapshot', `${jvm.pid}`, '-o', snapshot];
    expect(spawnSync('prlimit', limited, { encoding: 'utf8' })).toMatchObject({ status: 0, stderr: '' });
    expect(await buffersIn(snapshot)).toBe(FILES);

    const core = await jvm.restingCore();
    expect(withVm(core, ({ image }) => image.listsFiles)).toBe(false);
    expect(await buffersIn(core)).toBe(FILES);
    expect((await ask('triage', core)).rows).toEqual([]);
    const framesIn = async (image) => (await ask('threads', image, 'main', '--mixed')).rows[0].frames;
    expect((await framesIn(core)).map((frame) => frame.method ?? frame.function)).toEqual(
      expect.arrayContaining(['main', 'JavaMain']),
    );
    const categories = rowsBy((await ask('footprint', core)).rows, 'category');
    expect(categories.files.committed).toBeGreaterThan(4096 * FILES);
    expect(categories.unknown.resident).toBeLessThan(4 << 20);
    await ask('snapshot', core, '-o', jvm.path('shrunk'));
    expect(await framesIn(jvm.path('shrunk'))).toEqual(await framesIn(core));
  }),
);
