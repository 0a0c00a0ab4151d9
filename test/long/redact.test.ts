// Redaction: no secret stays in the file, and the answers stay the same.

import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { withCase } from '../support/cases.ts';
import { ask, cli, DEMO, json, rowsBy, scratchFolder } from '../support/cli.ts';
import { collectorCases, jdksOf, sample } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';
import { finished } from '../support/running.ts';
import { expectSameAnswers, NUMBER, OF_A_VM, OF_ANY_IMAGE, secretsIn, TEXT, withSecrets } from '../support/secrets.ts';

async function redacted(image, ...options) {
  const path = `${scratchFolder()}/redacted`;
  await ask('redact', image, '-o', path, ...options);
  return path;
}

async function expectClean(image, commands) {
  const path = await redacted(image);
  expect(secretsIn(image).length).toBeGreaterThan(20);
  expect(secretsIn(path)).toEqual([]);
  await expectSameAnswers(image, path, commands);
  return path;
}

const valuesOf = async (...words) =>
  Object.fromEntries((await ask(...words)).rows.map(({ field, value }) => [field, value]));

test.each(sample(collectorCases()))('a snapshot of $title, with a thread that computes', ({ jdk, flags }) =>
  withSecrets(
    jdk,
    flags,
    async (jvm) => {
      await ask('snapshot', jvm.pid, '-o', jvm.path('image'));
      jvm.child.kill('SIGKILL');
      await expectClean(jvm.path('image'), [...OF_ANY_IMAGE, ...OF_A_VM]);
    },
    ' busy',
  ),
);

test.each(sample(collectorCases()))('the contents of large arrays take no room: $title', ({ jdk, flags }) =>
  withJvm(jdk, [...flags, '-Xmx256m'], async (jvm) => {
    const core = await (await jvm.run('ballast 30')).core();
    await ask('snapshot', core, '-o', jvm.path('whole'));
    const path = await redacted(core);
    expect(statSync(jvm.path('whole')).size - statSync(path).size).toBeGreaterThan(29 << 20);
    await expectSameAnswers(core, path, [['histo'], ['footprint']]);
  }),
);

test.each(collectorCases(['CMS'], jdksOf(8)))(
  '$title keeps its free chunks between objects that are smaller than a block',
  ({ jdk, flags }) =>
    withJvm(
      jdk,
      [...flags, '-Xmn2m', '-XX:MaxTenuringThreshold=0', '-XX:+ExplicitGCInvokesConcurrent'],
      async (jvm) => {
        const core = await (await jvm.run('populate', 'big 200000', 'gc')).core();
        await expectSameAnswers(core, await redacted(core), [['histo'], ['threads']]);
      },
    ),
);

describe.each(jdksOf(8, 17, 25))('on $name', (jdk) => {
  test("a kernel core, and the JVM's own heap dump", () =>
    withSecrets(jdk, ['-XX:+UseG1GC'], async (jvm) => {
      jvm.jcmd('GC.heap_dump', '-all', jvm.path('dump'));
      await expectClean(await jvm.restingCore(), [...OF_ANY_IMAGE, ...OF_A_VM]);
      await expectClean(jvm.path('dump'), OF_ANY_IMAGE);
    }));

  test('a crash keeps its cause and its frames', () =>
    withJvm(jdk, [], async (jvm) => {
      const core = await jvm.core('segv');
      await expectSameAnswers(core, await redacted(core), [['triage'], ['crash', '--mixed']]);
    }));
});

describe.each(jdksOf(25))('on $name', (jdk) => {
  test('--redact writes no secret, in a snapshot or in a dump, and what is made of those is marked too', () =>
    withSecrets(jdk, [], async (jvm) => {
      const folder = scratchFolder();
      const { summary } = await ask('snapshot', jvm.pid, '-o', `${folder}/image`, '--redact');
      expect(summary.stillHas.join()).toMatch(/constants of class files/);
      await ask('hprof', await jvm.restingCore(), '-o', `${folder}/dump`, '--redact');
      await ask('hprof', `${folder}/image`, '-o', `${folder}/image-dump`);
      await ask('snapshot', `${folder}/image`, '-o', `${folder}/image-again`);
      for (const path of readdirSync(folder).map((name) => `${folder}/${name}`)) {
        expect(secretsIn(path)).toEqual([]);
        expect(await valuesOf('statics', path, 'Secrets')).toMatchObject({
          master: '<redacted>',
          isRunning: '<redacted>',
        });
        expect((await ask('histo', path)).summary.redacted).toBe(true);
        expect((await ask('pools', path)).rows).toContainEqual(expect.objectContaining({ busy: 2, queued: 3 }));
      }
    }));

  test('a lost value shows as redacted, and --keep lets values through', () =>
    withSecrets(jdk, [], async (jvm) => {
      jvm.jcmd('GC.heap_dump', jvm.path('dump'));
      for (const image of [await jvm.restingCore(), jvm.path('dump')]) {
        const first = rowsBy((await ask('statics', image, 'Secrets')).rows, 'field').first.address;
        const [lost, number] = ['<redacted>', `${NUMBER}`];
        const plain = await redacted(image);
        expect(await valuesOf('object', plain, first)).toEqual({
          password: lost,
          city: lost,
          pin: lost,
          code: lost,
          visits: lost,
          failures: lost,
          boxed: lost,
        });
        for (const words of [
          ['find', plain, TEXT],
          ['waste', plain],
          ['redact', plain, '-o', jvm.path('again')],
        ])
          expect(await cli(words)).toMatchObject({ status: 2, err: expect.stringMatching(/is redacted/) });
        expect(await json('objects', plain, '--class', 'Secrets$Account', '--where', 'o.failures === 0')).toMatchObject(
          {
            err: expect.stringMatching(/is redacted/),
          },
        );

        const some = await redacted(image, '--keep', 'Secrets$Account.city', '--keep', 'Secrets$Account.failures');
        expect(await valuesOf('object', some, first)).toMatchObject({
          password: lost,
          city: 'Haven',
          visits: lost,
          failures: 0,
        });
        expect(secretsIn(some)).toEqual([]);
        const numbers = await redacted(image, '--keep-numbers');
        expect(await valuesOf('object', numbers, first)).toMatchObject({
          password: lost,
          pin: number,
          boxed: number,
          failures: 0,
        });
        expect(secretsIn(numbers).filter((form) => !form.includes(' half'))).toEqual([]);
        expect(await valuesOf('object', await redacted(image, '--keep', 'Secrets$Account'), first)).toMatchObject({
          password: TEXT,
          boxed: number,
        });
        expect((await cli(['redact', image, '-o', jvm.path('none'), '--keep', 'Secrets.pasword'])).err).toMatch(
          /has no field "pasword"/,
        );
      }
    }));

  test('the evidence in a report or a ticket has no secret', () =>
    withSecrets(jdk, ['-Xms24m', '-Xmx24m'], async (jvm) => {
      const image = jvm.path('image');
      await ask('snapshot', jvm.pid, '-o', image, '--sample', 1);
      const { out } = await cli(['triage', image, '--html', jvm.path('page'), '--format', 'markdown']);
      expect(out).toMatch(/The path from a root[\s\S]*Secrets\.accounts/);
      writeFileSync(jvm.path('ticket'), out);
      expect(['page', 'ticket'].flatMap((name) => secretsIn(jvm.path(name)))).toEqual([]);
    }));

  test('a mistyped --keep is refused before the wait', () =>
    withSecrets(jdk, [], async (jvm) => {
      const words = [
        'snapshot',
        jvm.pid,
        '-o',
        jvm.path('image'),
        '--when',
        'threads>999',
        '--redact',
        '--keep',
        'Secret',
      ];
      expect(await finished(words)).toMatchObject({ status: 2, err: expect.stringMatching(/no such class is loaded/) });
    }));

  test('what is outside the heap shows as redacted too', () =>
    withSecrets(jdk, [], async (jvm) => {
      const image = await redacted(await jvm.restingCore());
      const texts = async (...words) => JSON.stringify((await ask(...words)).rows);
      for (const section of ['arguments', 'properties', 'environment'])
        expect(await texts('process', image, '--only', section)).toContain('<redacted>');
      expect(await texts('events', image)).toContain('<redacted>');
      expect(await texts('flags', image, 'HeapDumpPath')).toContain('<redacted>');
      expect((await cli(['threads', image, 'main', '--locals'])).out).toMatch(/number.*redacted/);
      expect((await ask('symbol', image, 'Secrets')).rows).toHaveLength(1);
    }));

  test.each(['Starved', 'PoolLeak', 'Deflaters', 'TempBuffers', 'ProxyClasses', 'Backlog'])(
    '%s keeps its findings',
    (name) =>
      withCase(jdk, [], name, async (jvm) => {
        await ask('snapshot', jvm.pid, '-o', jvm.path('image'), '--sample', 1);
        jvm.child.kill('SIGKILL');
        await expectSameAnswers(jvm.path('image'), await redacted(jvm.path('image')), [
          ['triage'],
          ['pools'],
          ['threads'],
        ]);
      }),
  );
});

test('the demo keeps its findings, those between its two images too', async () => {
  const findings = async (...images) => (await ask('triage', ...images)).rows.map(({ finding }) => finding);
  expect(await findings(await redacted(DEMO.before), await redacted(DEMO.after))).toEqual(
    await findings(DEMO.before, DEMO.after),
  );
});
